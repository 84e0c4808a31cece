//! `up` at the hub and `join` on a host, with real panes, and a login in the environment.

use std::fs;

use super::security::guarded_server;
use super::{BRISK, Machine};
use crate::fixture::{OP, Ran, Swarm, available, eventually};

/// It does one task for each line that it is sent, and ends when `~/die` exists.
const AGENT: &str = r#"
env >> ~/seen
while printf '> '; read -r line; do
    test -e ~/die && { rm ~/die; echo Farewell; exit 1; }
    task=$(ready_for_next.sh | sed -n 's/^TASK_NAME: //p')
    test -z "$task" || { echo "$SWARMFORGE_WORKER" >> "$task" && git add -A && git commit -qm "Do $task" && swarm_handoff.sh --next; } >> ~/said 2>&1
    clear
done
"#;
const SETTINGS: &str = "notify = 'env >> ~/seen'\n[land]\nauto = true\n[worktree]\nsetup = 'env >> ~/seen'\n\
                        [[check]]\nname = 'tests'\nrun = 'env >> ~/seen'\n[role.'*']\nsession = 'task'\n\
                        [agent.scripted]\ncommand = ['sh', '-c', 'exec sh ~/agent.sh']\nprompt = '>'\nbusy = '^Working'\n";

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn agents_on_a_host_are_woken_and_restarted_and_never_see_the_login() {
    let Some((server, url)) = guarded_server().filter(|_| available("tmux")) else { return };
    let sockets = tempfile::tempdir_in("/tmp").unwrap();
    let with_login = |machine: &Machine, user: &str, password: &str, command: &str| -> Ran {
        fs::write(machine.home().join("agent.sh"), AGENT).unwrap();
        let places =
            format!("TMUX_TMPDIR={} SWARMFORGE_NATS_CA={}/ca.pem", sockets.path().display(), server.dir().display());
        let login =
            format!("SWARMFORGE_NATS_URL={url} SWARMFORGE_NATS_USER={user} SWARMFORGE_NATS_PASSWORD={password}");
        machine.sh(OP, &format!("{places} {login} swarmctl {command}")).lacks(password)
    };
    let hub = Machine::new(Swarm::repo());
    hub.write(OP, "roles.tsv", "role\tagent\tworkers\na\tscripted\t0\nb\tscripted\t1\n");
    hub.settings(&format!("branches = 'task'\n{SETTINGS}{BRISK}"));
    hub.sh(OP, "swarmctl init && git add -A && git commit -qm Swarm").ok();
    with_login(&hub, "hub", "password-of-the-hub", "up --detach").ok().prints("It is connected to the server.");
    let host = hub.clone_repository();
    let join = "join --name big --workers a=2";
    with_login(&host, "big", "password-of-big", join)
        .ok()
        .prints("a@big (scripted): ready")
        .prints("a_2@big (scripted)");
    with_login(&host, "big", "password-of-big", "restart a_2@big").ok();

    let tasks = ["one", "two", "three"];
    for task in tasks {
        hub.makes(task);
    }
    for task in tasks {
        hub.reaches(task, "landed");
        assert!(hub.read(OP, task).ends_with("@big\nb\n"), "{}", hub.read(OP, task));
    }

    with_login(&host, "big", "password-of-big", "join --workers a=1").ok();
    host.sh(OP, "touch ~/die").ok();
    hub.makes("last");
    let dead = hub.shows("dead");
    assert!(dead["role"] == "a@big" && dead["summary"].to_string().contains("swarmctl attach a@big` on big"), "{dead}");
    hub.sh(OP, dead["commands"][0].as_str().unwrap()).ok();
    hub.reaches("last", "landed");
    eventually("the item goes", || hub.attention().is_empty());

    for machine in [&hub, &host] {
        machine.sh(OP, "grep -c SWARMFORGE_WORKER ~/seen").ok();
        machine.sh(OP, "tmux -S \"$(cat .swarmforge/tmux-socket)\" show-environment -g >> ~/seen").ok();
        assert_eq!(machine.sh(OP, "grep -rl password-of . ~").out, "");
    }
    with_login(&host, "big", "password-of-big", "leave").ok();
    host.sh(OP, "tmux -S \"$(cat .swarmforge/tmux-socket)\" list-panes").exits(1);
}
