fn main() -> std::process::ExitCode {
    swarm_handoff::swarmctl()
}
