//! The landing queue's page, and landing in the background.

use super::{Dashboard, hold_the_check, let_the_check_go, visit};
use crate::fixture::{OP, Swarm, eventually};

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_queue_shows_what_is_tested_what_waits_and_what_went_back() {
    let swarm = Swarm::with_queue("[land]\nbatch = 1\n");
    swarm.finish("good", "good.txt", "good\n");
    swarm.finish("broken", "bad", "bad\n");
    let Some((dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.keys("l");
    browser.lists("#waiting h3", &["good", "broken"]);
    browser.click("#waiting .good");
    browser.sees("#sheet", "Land 2 tasks on main? good broken");

    // One that finishes while the sheet is open is not among those that it names.
    swarm.finish("late", "late.txt", "late\n");
    browser.lists("#waiting h3", &["good", "broken", "late"]);
    hold_the_check(&swarm);
    browser.click("#sheet .good");
    browser.lists("#testing h3", &["good"]);
    browser.lists("#waiting .state", &["in the queue", "finished"]);
    browser.sees(".log", "Running the check 'tests'");
    dashboard
        .press("new", &[("name", "meanwhile"), ("park", "on")])
        .says("Created meanwhile")
        .says("good being tested");

    let_the_check_go(&swarm);
    browser.lists("#landed h3", &["good"]);
    browser.sees("#turned-away", "It fails on top of main, which passes without it.");
    browser.sees("#turned-away pre", "bad is here");
    browser.sees(".log", "not landed: broken");
    assert_eq!(["good", "broken", "late"].map(|task| swarm.state(task)), ["landed", "queued", "finished"]);

    swarm.claims("a", "broken");
    swarm.sh("a", "git rm -q bad && git commit -qm Mend && swarm_handoff --next").ok();
    browser.lists("#turned-away pre", &[]);
    browser.sees("#turned-away", "It fails on top of main");
    browser.keys("b");
    browser.sees(".run", "failed Landing good, broken");
    browser.click(".run button");
    browser.lists(".run", &[]);
}

#[test]
fn ctrl_c_ends_a_landing_with_its_check_and_loses_nothing() {
    let swarm = Swarm::with_queue("");
    swarm.finish("good", "good.txt", "good\n");
    swarm.during_the_check("echo $$ > ~/pid; while test -d ~; do sleep 0.05; done");
    let mut dashboard = Dashboard::start(&swarm);
    dashboard.press("land", &[]).says("Landing good in the background.");
    eventually("the check runs", || swarm.sh(OP, "test -s ~/pid").code == Some(0));
    assert!(dashboard.interrupt().success());
    eventually("the check has ended", || !swarm.sh(OP, "ps -o stat= -p $(cat ~/pid)").out.starts_with(['R', 'S']));
    assert_eq!(swarm.state("good"), "finished");
    swarm.ctl("land").ok().prints("Landed good");
}

/// More than the board keeps, so some of them are in its archive.
#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_role_branches_every_count_is_of_all_that_would_land() {
    let swarm = Swarm::with(&["a", "b"], "");
    let send = |to: &str| {
        format!("printf 'type: git_handoff\\nto: {to}\\npriority: 50\\ntask: t%s\\n' $n > tmp/d && swarm_handoff tmp/d")
    };
    let in_a = format!("ready_for_next && git add -A && git commit -qm Work && {}", send("b"));
    let in_b = format!("ready_for_next && {}", send("a"));
    let one = format!(
        "swarmctl task new t$n && cd .worktrees/a && {in_a} && cd ../b && {in_b} && cd ../a && ready_for_next && done_with_current"
    );
    swarm
        .sh(OP, &format!("mkdir -p .worktrees/a/tmp .worktrees/b/tmp; for n in $(seq 104); do ({one}) || exit; done"))
        .ok();
    swarm.ctl("status").prints("Finished and not landed: t1, t2, ").prints("t104");
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.lists(".chip", &["104 tasks to land"]);
    browser.sees("[data-lane=done] .node", "104 tasks to land");
    browser.click("[data-lane=done] .node .good");
    browser.sees("#sheet", "Land 104 tasks on main?");
    browser.click("#sheet .good");
    browser.sees("#attention", "Nothing needs you");
    assert_eq!(swarm.events("landed").len(), 104);
}

#[test]
fn a_landed_task_is_as_old_as_its_landing() {
    let swarm = Swarm::with_queue("");
    swarm.finish("first", "first.txt", "x");
    swarm.finish("second", "second.txt", "x");
    swarm.let_hours_pass(2);
    swarm.ctl("land second").ok();
    swarm.let_hours_pass(5);
    swarm.ctl("land first").ok();
    swarm.let_hours_pass(1);
    Dashboard::start(&swarm).page("/landing", "").says("first landed 1h0m second landed 6h0m");
}
