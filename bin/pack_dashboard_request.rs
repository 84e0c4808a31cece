fn main() -> std::process::ExitCode {
    swarm_handoff::pack_dashboard_request()
}
