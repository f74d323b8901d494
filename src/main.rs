fn main() -> std::process::ExitCode {
    dtui::cli::main()
}
