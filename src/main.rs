fn main() -> std::process::ExitCode {
    mcp_lockstep::cli::main()
}
