//! The project from which the fixture of a new format version is written.

use super::ROLES;
use crate::fixture::{OP, Swarm};

const SETTINGS: &str = "branches = 'task'
approve = ['a']
[worktree]
setup = 'true'
[role.'*']
deny_commands = ['git push']
[[check]]
name = 'tests'
roles = []
run = 'test ! -e bad'
";

/// The limits are a century, so that a fixture reads the same at any age.
pub const NO_TIME_LIMITS: &str = "[timing]
stalled_after = '876000h'
resumed_after = '876000h'
stale_after = '876000h'
critical_after = '876000h'
";

/// Takes a new task through the first roles. Each adds a file, and a adds `extra` too.
fn pass(swarm: &Swarm, task: &str, roles: usize, extra: Option<&str>) {
    swarm.ctl(&format!("task new {task} --text 'Do {task}' --title 'Title of {task}' --approved --priority 10")).ok();
    for role in &ROLES[..roles] {
        swarm.claims(role, task);
        if let (Some(extra), &"a") = (extra, role) {
            swarm.write(role, extra, task);
        }
        swarm.commit(role, &format!("{task}-{role}.txt"), task).ok();
        swarm.hand_on(role).ok();
    }
    swarm.deliver();
}

/// A project with task branches, and tasks in every state.
pub fn project() -> Swarm {
    let swarm = Swarm::with(&ROLES, &format!("{SETTINGS}{NO_TIME_LIMITS}"));
    swarm.sh(OP, "git add -A && git commit -qm Prompts").ok();
    for task in ["landed", "reverted", "cancelled", "finished", "reopened", "blocked"] {
        pass(&swarm, task, 4, None);
    }
    pass(&swarm, "red", 4, Some("bad"));
    swarm.ctl("task cancel cancelled").ok();
    swarm.ctl("land landed reverted").ok();
    swarm.ctl("task revert reverted").ok();
    swarm.sh(OP, "git switch -q swarm/finished").ok();
    swarm.commit(OP, "by-hand.txt", "x").ok();
    swarm.git(OP, "switch -q main");

    swarm.write("b", "unsaved.txt", "unsaved");
    pass(&swarm, "delivered", 2, None);
    pass(&swarm, "claimed", 1, None);
    swarm.claims("b", "claimed");
    swarm.commit("b", "claimed-b.txt", "under way").ok();
    swarm.start("a", "held");
    swarm.commit("a", "held-a.txt", "held").ok();
    swarm.hand_on("a").ok().prints("HELD");

    swarm.ctl("task reopen reopened --comment 'Once more' --to c").ok();
    swarm.ctl("land red").exits(1);
    swarm.write(OP, "blocked-a.txt", "in the way");
    swarm.ctl("land blocked").exits(1);
    swarm.ctl("sync").ok();
    swarm.ctl("task new new --text 'Do new' --priority 60").ok();

    // A send that is killed just after its record.
    swarm.write("d", "tmp/draft", "type: note\nto: c\nmessage: cut short\n");
    for write in 1.. {
        assert_eq!(swarm.sh("d", &format!("SWARMFORGE_TEST_CRASH_AT={write} exec swarm_handoff tmp/draft")).code, None);
        if !swarm.read(OP, ".swarmforge/state/transactions/running").starts_with("finished") {
            break;
        }
    }
    swarm
}
