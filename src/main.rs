fn main() -> std::process::ExitCode {
    forsooth::cli::main(forsooth::front::Languages::shipped())
}
