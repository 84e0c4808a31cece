fn main() -> std::process::ExitCode {
    swarm_handoff::swarm_hook()
}
