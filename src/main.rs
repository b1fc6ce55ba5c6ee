fn main() -> std::process::ExitCode {
    loadsmith::program::stand_in::run().unwrap_or_else(loadsmith::cli::main)
}
