fn main() -> std::process::ExitCode {
    loadsmith::cli::main()
}
