//! Every command that an Attention item offers works exactly as printed, and does no more than it says.

use super::{Bystanders, KINDS, variants};
use crate::fixture::{OP, Swarm, available};
use crate::pull_requests::BY_PULL_REQUEST;
use crate::pull_requests::forge::Forge;
use crate::task_branches::TASK_BRANCHES;

/// The kinds that need panes, which `live::remedies` has.
const LIVE: [&str; 7] = ["dead", "dead_daemon", "dialog", "limited", "missed_restart", "missed_wake", "stray_pane"];
/// The kinds that need a server, which `hosts::attention` has.
const HOSTS: [&str; 5] = ["host_trouble", "late_result", "lost_server", "no_worker", "silent_host"];
/// Commands that only show something, and leave the item.
const LOOKS: [&str; 2] = ["swarmctl show ", "swarmctl log "];
const HIERARCHY: &str = "flow = 'hierarchy'\n[role.a]\norchestrator = true\n[role.b]\ndelegates_to = []\n";
const TESTS: &str = "[[check]]\nname = 'tests'\nroles = []\nrun = '! test -e bad'\n";
const BUDGET: &str = "[budget]\ntask_tokens = 10\n";
const ROLE_BRANCHES: &[&str] = &[""];
const TASKS: &[&str] = &[TASK_BRANCHES];

/// It begins with a holding the task t, for which it has committed `t.txt`.
struct Case {
    kind: &'static str,
    branches: &'static [&'static str],
    settings: &'static str,
    provoke: fn(&Swarm),
    /// Words of the summary that ask for something by hand before the commands, and the line that does it.
    first: Option<(&'static str, &'static str)>,
}

const fn case(kind: &'static str, settings: &'static str, provoke: fn(&Swarm)) -> Case {
    Case { kind, branches: &KINDS, settings, provoke, first: None }
}

impl Case {
    const fn with(self, branches: &'static [&'static str]) -> Self {
        Self { branches, ..self }
    }

    const fn after(self, words: &'static str, line: &'static str) -> Self {
        Self { first: Some((words, line)), ..self }
    }
}

fn run(swarm: &Swarm, who: &str, line: &str) {
    swarm.sh(who, line).ok();
}

fn overspend(swarm: &Swarm) {
    let talk = swarm.converse("a", "1");
    talk.spend([11, 0, 0]);
    talk.tool();
}

fn to_b(swarm: &Swarm) {
    swarm.hand_on("a").ok();
    swarm.claims("b", "t");
}

fn finished(swarm: &Swarm) {
    to_b(swarm);
    swarm.hand_on("b").ok();
    swarm.claims("c", "t");
    swarm.hand_on("c").ok();
    swarm.deliver();
}

/// The task has a pull request.
fn proposed(swarm: &Swarm) -> Forge {
    finished(swarm);
    swarm.ctl("land").ok();
    Forge::of(swarm)
}

fn looping(swarm: &Swarm) {
    for _ in 0..2 {
        to_b(swarm);
        run(swarm, "b", "swarm_handoff --to a --status fail --reason no");
        swarm.claims("a", "t");
    }
    swarm.hand_on("a").ok();
}

fn failed_at_the_top(swarm: &Swarm) {
    to_b(swarm);
    run(swarm, "b", "swarm_handoff --to a --status fail --reason no");
    run(swarm, "a", "ready_for_next && done_with_current");
}

fn failed_merge(swarm: &Swarm) {
    swarm.hand_on("a").ok();
    swarm.sh("b", "lock=$(git rev-parse --git-path index.lock); touch $lock; ready_for_next").exits(1);
}

fn breach(swarm: &Swarm) {
    to_b(swarm);
    swarm.sneak("a", "src/lib.rs", "behind the hooks' back");
    swarm.hand_on("b").ok();
    swarm.claims("a", "t");
}

const CASES: &[Case] = &[
    case("approval", "approve = ['a']\n", |swarm| drop(swarm.hand_on("a").ok())),
    case("loop", "", looping),
    case("failed_task", "", |swarm| run(swarm, "a", "swarm_handoff --next --status partial --reason half")),
    case("failed_task", HIERARCHY, failed_at_the_top),
    case("question", "", |swarm| run(swarm, "a", "echo Which? > tmp/q && pack_dashboard_request clarify tmp/q")),
    case("failed_mail", "", |swarm| run(swarm, OP, "swarmctl skip t")),
    case("failed_merge", "", failed_merge).with(ROLE_BRANCHES).after("index", "rm .git/worktrees/b/index.lock"),
    case("failed_merge", "", failed_merge)
        .with(TASKS)
        .after("index", "rm .git/worktrees/b/index.lock && cd .worktrees/b && ready_for_next"),
    case("waiting", "", |swarm| {
        run(swarm, OP, "swarmctl task new u --park && swarmctl task new v --after u && swarmctl task cancel u");
    }),
    case("stalled", "", |swarm| swarm.let_hours_pass(1)),
    case("stranded", "", |swarm| {
        to_b(swarm);
        swarm.write(OP, "roles.tsv", "role\na\nc\n");
    }),
    case("leftover", "", |swarm| run(swarm, OP, "swarmctl task cancel t")).with(ROLE_BRANCHES),
    case("unfinished_landing", "", |swarm| {
        finished(swarm);
        swarm.commit(OP, "t.txt", "the operator's").ok();
        swarm.ctl("land").exits(1);
    })
    .with(ROLE_BRANCHES)
    .after("Resolve and `git add` t.txt", "echo both > t.txt && git add t.txt"),
    case("to_land", "", finished).with(TASKS),
    case("red_trunk", TESTS, |swarm| {
        finished(swarm);
        swarm.commit(OP, "bad", "x").ok();
        swarm.ctl("land").exits(1);
    })
    .with(TASKS)
    .after("fails by itself", "git rm -q bad && git commit -qm Mend"),
    case("no_trunk", "", |swarm| run(swarm, OP, "git branch -m main other"))
        .with(TASKS)
        .after("'main' does not exist", "git branch main"),
    case("landing_blocked", "", |swarm| {
        finished(swarm);
        swarm.sh(OP, "echo mine > t.txt && swarmctl land").exits(1);
    })
    .with(TASKS)
    .after("local files are in the way", "rm t.txt"),
    case("landing_failed", "", |swarm| {
        finished(swarm);
        swarm.hook("commit-msg", "test -e ~/content");
        swarm.ctl("land").exits(1);
    })
    .with(TASKS)
    .after("cannot land", "touch ~/content"),
    case("left_trunk", "", |swarm| {
        finished(swarm);
        run(swarm, OP, "swarmctl land && git reset -q --hard HEAD^");
    })
    .with(TASKS),
    case("pull_request_closed", BY_PULL_REQUEST, |swarm| {
        proposed(swarm).pull(1, |pull| pull.is_closed = true);
        swarm.ctl("land").exits(1);
    })
    .with(TASKS),
    case("pull_request_stuck", BY_PULL_REQUEST, |swarm| {
        proposed(swarm).check(1, "build", Some("cancelled"));
        swarm.ctl("land").ok();
    })
    .with(TASKS),
    case("landing_blocked", BY_PULL_REQUEST, |swarm| {
        finished(swarm);
        swarm.hook("pre-push", "test -e ~/content");
        swarm.ctl("land").exits(1);
    })
    .with(TASKS)
    .after("was rejected", "touch ~/content"),
    case("stale", "", |swarm| swarm.let_hours_pass(49)),
    case("stale", "", |swarm| swarm.let_hours_pass(200)),
    case("settings", "", |swarm| run(swarm, OP, "echo 'level = 7' >> .swarmforge/config.toml"))
        .after("config.toml is invalid", "git checkout .swarmforge/config.toml"),
    case("budget", BUDGET, overspend),
    case("budget", "[budget]\nday_tokens = 10\n", overspend),
    case("budget", BUDGET, |swarm| {
        overspend(swarm);
        swarm.hand_on("a").ok();
    }),
    case("unmeasured", BUDGET, |swarm| drop(swarm.converse("a", "never written").stop())),
    case("broken", "", |swarm| run(swarm, "a", "git clean -fdxq")),
    case("breach", HIERARCHY, breach).with(ROLE_BRANCHES),
    case("hotfix", HIERARCHY, |swarm| {
        to_b(swarm);
        swarm.let_hours_pass(1);
        run(swarm, "a", "swarmctl hotfix --reason urgent src/lib.rs");
    })
    .with(ROLE_BRANCHES),
];

/// Runs the command with this index, and returns how many the item has.
fn follow(case: &Case, branches: &str, index: usize) -> usize {
    let swarm = Swarm::abc(&format!("{branches}{}", case.settings));
    if case.settings == BY_PULL_REQUEST {
        if !available("gh") {
            return 0;
        }
        Forge::behind(&swarm);
    }
    swarm.start("a", "t");
    swarm.commit("a", "t.txt", "t").ok();
    (case.provoke)(&swarm);
    let bystanders = Bystanders::of(&swarm);
    swarm.ctl("task new other --priority 90").ok();
    let item = swarm.item(case.kind);
    if let Some((words, line)) = case.first {
        assert!(item.summary.contains(words), "{item:#?}");
        swarm.sh(OP, line).ok();
    }

    let command = &item.commands[index];
    swarm.sh(OP, command).ok();
    let is_left = swarm.items(case.kind).iter().any(|left| left.id == item.id);
    assert_eq!(is_left, LOOKS.iter().any(|look| command.starts_with(look)), "`{command}` for {item:#?}");
    bystanders.assert_untouched(&swarm, command);
    assert_eq!(swarm.lane("other"), "a");
    assert!(!swarm.git(OP, "log --all --format=%h -- t.txt").is_empty(), "`{command}` has lost the work");
    item.commands.len()
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn each_command_of_each_item_leads_out() {
    for (case, branches) in CASES.iter().flat_map(|case| case.branches.iter().map(move |branches| (case, branches))) {
        for index in 1..follow(case, branches, 0) {
            follow(case, branches, index);
        }
    }
}

#[test]
fn each_kind_of_item_has_a_case() {
    let mut kinds = variants(include_str!("../../../src/views/item.rs"), "_");
    kinds.retain(|kind| {
        !LIVE.contains(&kind.as_str()) && !HOSTS.contains(&kind.as_str()) && CASES.iter().all(|case| case.kind != kind)
    });
    assert!(kinds.is_empty(), "{kinds:?}");
}
