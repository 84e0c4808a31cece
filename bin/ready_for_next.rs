fn main() -> std::process::ExitCode {
    swarm_handoff::ready_for_next()
}
