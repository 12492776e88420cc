fn main() -> std::process::ExitCode {
    forsooth::cli::main()
}
