//! With any other method nothing is pushed or fetched, and `gh` runs only for `--issue`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::forge::Forge;
use super::{BY_PULL_REQUEST, proposed};
use crate::fixture::{OP, Swarm, available};
use crate::task_branches::{CHECK, TASK_BRANCHES};

/// Notes each git command that would talk to a remote in `~/git-calls`.
const GIT: &str = r#"#!/bin/sh
case " $* " in *" push "* | *" fetch "* | *" pull "* | *" ls-remote --heads "*) echo "$*" >> "$HOME/git-calls";; esac
PATH=$(echo "$PATH" | sed "s|$HOME/tools:||g") exec git "$@"
"#;

const COMMANDS: [&str; 14] = [
    "init",
    "doctor --fix",
    "status",
    "attention",
    "sync",
    "task list",
    "task show one",
    "task diff one",
    "usage",
    "log",
    "land --dry-run",
    "land",
    "land one",
    "uninstall",
];

fn watch(swarm: &Swarm) {
    let file = swarm.home().join("tools/git");
    fs::write(&file, GIT).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    swarm.sh(OP, ": > ~/git-calls; : > ~/gh-calls").ok();
}

/// The calls of git that talk to a remote, and those of gh.
fn calls(swarm: &Swarm) -> [usize; 2] {
    ["git-calls", "gh-calls"].map(|name| fs::read_to_string(swarm.home().join(name)).unwrap().lines().count())
}

fn calls_in_a_day(settings: &str) -> [usize; 2] {
    let swarm = Swarm::with(&["a"], &format!("notify = 'true'\n{settings}"));
    swarm.sh(OP, "git add -A && git commit -qm Prompts").ok();
    let forge = Forge::behind(&swarm);
    forge.issue(7, "ann", "One", "");
    watch(&swarm);
    swarm.ctl("task new one --issue 7").ok();
    assert_eq!((calls(&swarm), forge.requests()), ([0, 1], vec!["GET issues/7".into()]));
    watch(&swarm);

    let work = |task| {
        swarm.claims("a", task);
        swarm.commit("a", "work", &swarm.head("a")).ok();
        swarm.done("a").ok();
    };
    work("one");
    swarm.ctl("task reopen one --comment Again").ok();
    work("one");
    swarm.ctl("task new two --park && swarmctl task start two && swarmctl task cancel two").ok();
    swarm.round_in(2);
    for command in COMMANDS {
        swarm.ctl(command).ok();
        if command == "land one" {
            swarm.ctl("task revert one");
        }
    }
    calls(&swarm)
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn no_command_pushes_fetches_or_calls_gh() {
    if !available("gh") {
        return;
    }
    for settings in [
        "",
        BY_PULL_REQUEST,
        TASK_BRANCHES,
        "branches = 'task'\n[land]\nmethod = 'squash'\nauto = true\nremote = 'origin'\n",
    ] {
        assert_eq!(calls_in_a_day(settings), [0, 0], "{settings}");
    }
    let [git, gh] = calls_in_a_day(&format!("{TASK_BRANCHES}{BY_PULL_REQUEST}"));
    assert!(git > 0 && gh > 0, "the watch sees nothing");
}

#[test]
fn that_holds_for_pull_requests_that_are_left_from_before() {
    let Some((swarm, _forge)) = proposed() else { return };
    swarm.finish("two", "two", "x");
    swarm.ctl("land").ok();
    swarm.settings(&format!("{TASK_BRANCHES}{CHECK}"));
    watch(&swarm);
    swarm.ctl("status").ok().prints("They are not followed");
    swarm.round_in(5);
    swarm.ctl("task cancel two").ok().prints("Pull request #2 is still open");
    swarm.ctl("land").ok().prints("Landed one");
    swarm.ctl("task show one").ok().prints("#1 was open when GitHub was last asked");
    assert_eq!(calls(&swarm), [0, 0]);
}
