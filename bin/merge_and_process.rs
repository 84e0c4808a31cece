fn main() -> std::process::ExitCode {
    swarm_handoff::merge_and_process()
}
