//! Children, locks and input that could make a command hang.

use std::process::Stdio;

use super::{KINDS, Owned, both};
use crate::fixture::{OP, Swarm, eventually};

#[test]
fn a_setup_that_hangs_is_ended_at_its_time_limit() {
    for kind in KINDS {
        let swarm = Swarm::repo().chain(kind);
        swarm.settings(&format!("{kind}[worktree]\nsetup = 'echo $$ > ~/pid; exec sleep 600'\nsetup_timeout = '1s'"));
        swarm.ctl("init").exits(1).warns("timed out");
        swarm.sh(OP, "kill -0 $(cat ~/pid)").exits(1);
    }
}

#[test]
fn a_setup_that_is_added_later_is_reported_and_runs_as_the_role() {
    for kind in KINDS {
        let swarm = Swarm::repo().chain(kind);
        let setup = "[worktree]\nsetup = 'echo $SWARMFORGE_ROLE $PORT > tmp/ready'";
        swarm.settings(&format!("{kind}{setup}\n[role.b]\nenv = {{ PORT = '8002' }}"));
        swarm.ctl("doctor").exits(1).prints("`setup` has not run in the worktree of b");
        swarm.ctl("doctor --fix").ok();
        assert_eq!([swarm.read("a", "tmp/ready"), swarm.read("b", "tmp/ready")], ["a\n", "b 8002\n"]);
        swarm.ctl("doctor").ok();
    }
}

#[test]
fn nobody_waits_for_a_server_that_a_hook_leaves_running() {
    for swarm in both("") {
        // It holds git's output open until the test's folder is gone.
        swarm.hook("post-merge", "(while [ -d ~ ]; do sleep 0.2; done) & echo $! > ~/server");
        swarm.diverge("t", "echo a > a.txt", "echo b > b.txt");
        swarm.claims("b", "t");
        swarm.sh(OP, "kill -0 $(cat ~/server)").ok();
        swarm.finish_and_land();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_suspended_holder_of_the_lock_is_named_and_status_does_not_wait_for_it() {
    for swarm in both("") {
        swarm.ctl("task new t").ok();
        let mut holder = swarm.command(OP, "flock");
        holder.args(["--no-fork", ".swarmforge/lock", "sh", "-c", "touch ~/held; kill -STOP $$"]);
        let holder = Owned(holder.spawn().unwrap());
        eventually("the lock is held", || swarm.home().join("held").exists());
        let named = format!("(pid {})", holder.0.id());

        let mut helper = swarm.command("a", "sh");
        let mut helper =
            Owned(helper.args(["-c", "exec ready_for_next 2> ~/said"]).stdout(Stdio::null()).spawn().unwrap());
        let said = || std::fs::read_to_string(swarm.home().join("said")).unwrap_or_default();
        eventually("the helper says whom it waits for", || said().contains(&named));
        let item = swarm.item("broken");
        assert!(item.summary.contains(&named), "{item:?}");
        swarm.run_steps(&item.commands);
        assert!(helper.0.wait().unwrap().success());
        assert!(swarm.attention().is_empty());
    }
}

#[test]
fn a_pipe_that_nobody_writes_to_is_refused() {
    for swarm in both("") {
        swarm.start("a", "t");
        swarm.sh("a", "mkfifo tmp/pipe && timeout 60 swarm_handoff tmp/pipe").exits(2).warns("is a pipe");
        for line in ["swarm_handoff --next --brief", "pack_dashboard_request clarify", "swarmctl task new u --file"] {
            swarm.sh("a", &format!("timeout 60 {line} tmp/pipe")).exits(1).warns("holds no text");
        }
        swarm.sh("a", "(sleep 0.3; echo Slowly) | swarm_handoff --next --brief /dev/stdin").ok();
        swarm.claims("b", "t").prints("Slowly");
    }
}

#[test]
fn more_globs_than_can_be_matched_are_refused() {
    let swarm = Swarm::abc("");
    let globs: String = (0..50_000).map(|n| format!("'*{n}*/**',")).collect();
    swarm.settings(&format!("[role.a]\nwrites = [{globs}]"));
    swarm.sh(OP, "ulimit -v 2000000; swarmctl doctor").exits(1).prints("may have 5000 globs");
}

#[test]
fn a_transaction_flushes_the_disk_three_times_however_many_files_it_has() {
    let swarm = Swarm::abc("");
    let flushes = |line: &str| swarm.sh(OP, &format!("SWARMFORGE_LOG=1 {line}")).ok().err.matches(" flush ").count();
    assert_eq!(flushes("swarmctl anchor add Fact"), 3);
    assert_eq!(flushes("swarmctl task new t --text Work"), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn an_amended_merge_is_known_for_one_where_no_process_can_be_seen() {
    let swarm = Swarm::with(&["a", "b"], "[role.b]\nwrites = ['docs/']");
    let blind = "unshare -rm sh -c 'mount -t tmpfs none /proc && exec \"$@\"' sh";
    if swarm.sh(OP, &format!("{blind} true")).code != Some(0) {
        assert!(std::env::var_os("CI").is_none(), "unshare is missing or forbidden");
        return eprintln!("skipped: this user may not make a mount namespace");
    }
    swarm.sh("b", "echo other > src/lib.rs && SWARMFORGE_ROLE=operator git commit -qam Other").ok();
    swarm.diverge("t", "echo a > src/lib.rs", "echo b > docs/guide.md");
    swarm.next("b").exits(1).warns("MERGE_CONFLICT");
    swarm.sh("b", "echo both > src/lib.rs && git commit -qa --no-edit --date 2026-01-01T00:00:00Z").ok();
    // Whoever has resolved a conflict may correct that, and may not change the file otherwise.
    swarm.sh("b", &format!("echo better > src/lib.rs && {blind} git commit -qam More")).blocked("writes");
    swarm.sh("b", &format!("{blind} git commit -qa --amend --no-edit")).ok();
}

#[test]
#[cfg(target_os = "linux")]
fn a_setup_can_ask_the_operator_who_runs_init_in_a_terminal() {
    let swarm = Swarm::with(&["a"], "");
    swarm.settings("[worktree]\nsetup = 'read word < /dev/tty && echo $word > tmp/answer'\nsetup_timeout = '20s'");
    swarm.sh(OP, "echo secret | script -qec 'swarmctl init' /dev/null").ok();
    assert_eq!(swarm.read("a", "tmp/answer"), "secret\n");
}
