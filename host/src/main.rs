fn main() -> std::process::ExitCode {
    toolbay::cli::main()
}
