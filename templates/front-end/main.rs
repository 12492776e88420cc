//! Forsooth's command line, with one more language.

use forsooth::front::Languages;

fn main() -> std::process::ExitCode {
    forsooth::cli::main(Languages::shipped().with({{ library }}::front_end()))
}
