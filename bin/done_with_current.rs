fn main() -> std::process::ExitCode {
    swarm_handoff::done_with_current()
}
