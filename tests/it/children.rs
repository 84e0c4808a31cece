//! The processes that our programs start: none outlives a signal, and the trace names them.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::{OP, Swarm, eventually};

/// A check that notes its own process and its child's, and runs until `$HOME/go` exists.
const CHECK: &str = r#"
[[check]]
name = "slow"
run = 'until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.1; done & echo $$ $! > ~/new; mv ~/new ~/pids; wait'
"#;

fn ready_to_send(settings: &str) -> Swarm {
    let swarm = Swarm::abc(settings);
    swarm.start("a", "t");
    swarm.commit("a", "a.txt", "a").ok();
    swarm.write("a", "tmp/draft", "type: git_handoff\nto: b\npriority: 50\ntask: t\n");
    swarm
}

/// Starts a shell line, and returns once its check is running, with the check's processes.
fn during_a_check(swarm: &Swarm, line: &str) -> (Child, Vec<String>) {
    let helper = swarm.command("a", "sh").args(["-c", line]).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let file = swarm.home().join("pids");
    eventually("the check runs", || file.exists());
    let pids = std::fs::read_to_string(&file).unwrap().split_whitespace().map(String::from).collect();
    std::fs::remove_file(file).unwrap();
    (helper.unwrap(), pids)
}

fn is_alive(swarm: &Swarm, pid: &str) -> bool {
    let state = swarm.sh(OP, &format!("ps -o stat= -p {pid}")).out;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

#[test]
fn a_signal_during_a_check_ends_the_check_and_what_it_started() {
    let swarm = ready_to_send(CHECK);
    for line in ["exec swarm_handoff tmp/draft", "exec swarmctl verify"] {
        for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
            // A shell's background job inherits an ignored SIGINT, and the tests may be run as one.
            if swarm.sh(OP, &format!("kill -{} $$", signal.as_raw())).code.is_some() {
                continue;
            }
            let (mut helper, pids) = during_a_check(&swarm, line);
            assert!(pids.len() == 2 && pids.iter().all(|pid| is_alive(&swarm, pid)), "{pids:?}");
            kill_process(Pid::from_child(&helper), signal).unwrap();
            assert_eq!(helper.wait().unwrap().signal(), Some(signal.as_raw()), "{line}");
            eventually("the check has ended", || !pids.iter().any(|pid| is_alive(&swarm, pid)));
        }
    }
    assert!(swarm.events("check").is_empty(), "an interrupted check has neither passed nor failed");
    assert!(swarm.mail("a", "outbox").is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let swarm = ready_to_send(CHECK);
    let (mut helper, _) = during_a_check(&swarm, "trap '' HUP; exec swarmctl verify");
    kill_process(Pid::from_child(&helper), Signal::HUP).unwrap();
    std::fs::write(swarm.home().join("go"), "").unwrap();
    assert!(helper.wait().unwrap().success());
}

#[test]
fn the_trace_names_each_child_and_is_silent_unless_asked_for() {
    let swarm = ready_to_send("[[check]]\nname = 'fails'\nrun = 'exit 3'");
    swarm.sh("a", "swarmctl verify").lacks("command=");
    swarm.sh("a", "SWARMFORGE_LOG= swarmctl verify").lacks("command=");
    let traced = swarm.sh("a", "SWARMFORGE_LOG=1 swarmctl verify");
    let folder = swarm.dir("a").display().to_string();
    for (command, status) in [("command=\"git -C ", "exit status: 0"), ("-c 'exit 3'", "exit status: 3")] {
        let parts = [command, &folder, "duration=", status];
        assert!(traced.err.lines().any(|line| parts.iter().all(|part| line.contains(part))), "{traced:?}");
    }
    assert!(!traced.out.contains("command="));
}

#[test]
fn the_users_hooks_run_wherever_git_finds_their_folder() {
    for (variables, file) in [
        ("GIT_CONFIG_NOSYSTEM=0 GIT_CONFIG_SYSTEM=~/system", "~/system"),
        ("GIT_CONFIG_GLOBAL=~/global", "~/global"),
        ("XDG_CONFIG_HOME=~/xdg", "~/xdg/git/config"),
        ("", "~/.config/git/config"),
        ("", "~/.gitconfig"),
    ] {
        let swarm = Swarm::with(&["a"], "");
        swarm.sh(OP, "mkdir ~/hooks; echo 'touch ~/ran' > ~/hooks/pre-commit; chmod +x ~/hooks/*").ok();
        swarm.sh(OP, &format!("mkdir -p $(dirname {file}); git config -f {file} core.hooksPath ~/hooks")).ok();
        let commit = "git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m Work";
        swarm.sh("a", &format!("{variables} {commit}")).ok();
        assert!(swarm.home().join("ran").exists(), "{file}");
    }
}

#[test]
fn the_recorded_system_configuration_is_the_one_that_git_names_and_is_read() {
    let swarm = Swarm::with(&["a"], "");
    let named = swarm.sh(OP, "env -u GIT_CONFIG_NOSYSTEM git var GIT_CONFIG_SYSTEM").out;
    let mut record: serde_json::Value = serde_json::from_str(&swarm.read(OP, ".git/swarmforge/install.json")).unwrap();
    // Nothing is recorded for a git that cannot say, or that is behind a wrapper.
    let Some(system) = record.get_mut("system_config") else { return };
    assert_eq!(system["file"], named.trim());

    system["file"] = swarm.home().join("system").to_str().into();
    swarm.write(OP, ".git/swarmforge/install.json", record.to_string());
    swarm.sh("a", "SWARMFORGE_LOG=1 swarm_hook pre-push").ok().lacks("git is asked");
    swarm.sh(OP, "git config -f ~/system core.hooksPath ~/hooks").ok();
    swarm.sh("a", "SWARMFORGE_LOG=1 swarm_hook pre-push").ok().warns("git is asked");
}

#[test]
fn hooks_that_only_the_git_on_path_knows_of_still_run() {
    let swarm = Swarm::abc("");
    // This stands in for a git that was built for another prefix, whose system configuration lies there.
    let git = swarm.sh(OP, "command -v git").ok().out;
    let setup = format!(
        r#"mkdir -p ~/prefix/bin ~/prefix/hooks; cd ~/prefix
        git config --file gitconfig core.hooksPath ~/prefix/hooks
        printf '#!/bin/sh\ntouch ~/ran\n' > hooks/pre-commit
        printf '#!/bin/sh\nGIT_CONFIG_NOSYSTEM=0 GIT_CONFIG_SYSTEM=~/prefix/gitconfig exec {} "$@"\n' > bin/git
        chmod +x bin/git hooks/pre-commit"#,
        git.trim()
    );
    swarm.sh(OP, &setup).ok();
    swarm.sh("a", "PATH=~/prefix/bin:$PATH swarm_hook pre-commit").ok();
    assert!(swarm.home().join("ran").exists());
    swarm.sh("a", "PATH=~/prefix/bin:$PATH ready_for_next").ok().warns("are mended");
}
