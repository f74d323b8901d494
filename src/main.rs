fn main() -> std::process::ExitCode {
    dtui::cli::main(std::env::args_os().collect())
}
