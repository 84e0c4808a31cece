//! An action on what has changed since the page showed it.

use super::{Dashboard, add_by_hand, hold_the_check, let_the_check_go, visit};
use crate::fixture::{OP, Swarm, eventually};

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_newer_commit_than_the_reviewed_one_does_not_land() {
    let swarm = Swarm::with_queue("");
    swarm.finish("login", "one.txt", "1\n");
    let Some((_dashboard, browser)) = visit(&swarm, "/task", "login") else { return };
    swarm.ctl("task reopen login --comment More").ok();
    swarm.works("a", "login", "two.txt");
    swarm.passes("b", "login");
    browser.sees("#outdated", "login has changed since you saw it: it was at ");
    browser.lists(".file .path", &["one.txt"]);
    browser.click("#decision .good");
    browser.sees("#notices", "login has changed since you saw it");
    assert_eq!((swarm.state("login").as_str(), swarm.check_runs().len()), ("finished", 0));

    browser.click("#file-0 .added .number:not(:empty)");
    browser.keys("Why one?");
    browser.click("#outdated a");
    browser.lists(".file .path", &["two.txt"]);
    browser.lists("#outdated", &[]);
    assert_eq!(browser.value("document.querySelector('#decision textarea').value"), "one.txt: line 1: Why one?");
    browser.replace("#decision textarea", "");
    browser.click("#decision .good");
    browser.sees("#title .state", "landed");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_commit_that_comes_while_the_checks_run_does_not_land_and_a_reviewed_one_does() {
    let swarm = Swarm::with_queue("");
    swarm.finish("login", "one.txt", "1\n");
    let dashboard = Dashboard::start(&swarm);
    let review = || dashboard.page("/task", "login");
    hold_the_check(&swarm);
    dashboard.send(&dashboard.form(&review(), "land"), &[]).is(200);
    eventually("it is being tested", || swarm.state("login") == "landing");
    add_by_hand(&swarm, "login", "unseen.txt");
    let_the_check_go(&swarm);
    dashboard.after_runs().says("login has changed since you saw it").says("not landed: login");
    assert!(swarm.state("login") == "finished" && !swarm.has(OP, "one.txt"));

    add_by_hand(&swarm, "login", "seen.txt");
    assert_eq!(review().files(), ["one.txt", "seen.txt", "unseen.txt"]);
    dashboard.send(&dashboard.form(&review(), "land"), &[]).is(200);
    dashboard.after_runs().says("Landed login");
}

#[test]
fn no_decision_takes_in_a_commit_that_was_added_by_hand_since() {
    let swarm = Swarm::with_queue("approve = ['a']\n");
    swarm.start("a", "login");
    swarm.commit("a", "one.txt", "1\n").ok();
    swarm.hand_on("a").ok();
    let dashboard = Dashboard::start(&swarm);
    let are_refused = |forms: &[(&str, &str)], path| {
        let forms: Vec<_> =
            forms.iter().map(|(page, verb)| dashboard.form(&dashboard.page(page, "login"), verb)).collect();
        add_by_hand(&swarm, "login", path);
        let before = swarm.ctl("log --json").ok().out;
        for form in &forms {
            let words = if form.address.contains("/do/re") { "My words" } else { "" };
            dashboard.send(form, &[("text", words)]).is(409).says("login has changed since you saw it").says(words);
        }
        assert_eq!(swarm.ctl("log --json").ok().out, before);
    };
    are_refused(
        &[("/message", "approve"), ("/message", "retry"), ("/task", "approve"), ("/task", "cancel")],
        "two.txt",
    );
    dashboard.send(&dashboard.form(&dashboard.page("/task", "login"), "approve"), &[]).is(200).says("Approved");
    swarm.passes("b", "login");
    are_refused(&[("/task", "land"), ("/task", "reopen"), ("/landing", "land")], "three.txt");
}

#[test]
fn with_role_branches_nothing_lands_on_another_branch_than_the_one_shown() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    swarm.pass("b", "a", "login");
    let dashboard = Dashboard::start(&swarm);
    let land = dashboard.form(&dashboard.page("/task", "login"), "land");
    swarm.git(OP, "switch -qc experiment");
    dashboard.send(&land, &[]).is(409).says("it would land on 'experiment' now, and not on 'main'");
    swarm.git(OP, "switch -q main");
    dashboard.send(&land, &[]).is(200).says("Landed login");
}

#[test]
fn an_edit_overwrites_no_other_and_a_start_skips_no_new_wait() {
    let swarm = Swarm::with_queue("");
    swarm.ctl("task new first --park && swarmctl task new login --park --text Old").ok();
    let dashboard = Dashboard::start(&swarm);
    let [edit, start] = ["edit", "start"].map(|verb| dashboard.form(&dashboard.page("/task", "login"), verb));
    swarm.ctl("task set login --text Theirs --after first").ok();
    dashboard.send(&edit, &[("text", "Mine")]).is(409).says("has been edited since you opened this form").says("Mine");
    dashboard.send(&start, &[]).is(409).says("it waits for first now");
    swarm.ctl("task show login").prints("Theirs").prints("waiting for first");
}

#[test]
fn with_role_branches_nothing_comes_back_that_the_branch_has_dropped_since() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.sh(OP, "git add -A && git commit -qm Prompts").ok();
    swarm.commit(OP, "dropped.txt", "x").ok();
    swarm.ctl("sync").ok();
    swarm.sh("a", "ready_for_next && done_with_current").ok();
    swarm.sh("b", "ready_for_next && done_with_current").ok();
    swarm.finish("login", "one.txt", "1\n");
    swarm.deliver();
    let dashboard = Dashboard::start(&swarm);
    let review = || dashboard.page("/task", "login");
    assert_eq!(review().files(), ["one.txt", "tasks/login.md"]);
    let land = dashboard.form(&review(), "land");
    swarm.git(OP, "reset -q --hard HEAD^");
    dashboard.send(&land, &[]).is(409).says("it would bring back commits that 'main' has dropped");

    assert_eq!(review().files(), ["dropped.txt", "one.txt", "tasks/login.md"]);
    let land = dashboard.form(&review(), "land");
    swarm.commit(OP, "later.txt", "x").ok();
    dashboard.send(&land, &[]).is(200).says("Landed login");
    review().says("only its handoffs keep their diffs").lacks("0 files").lacks("No file changed");
}

#[test]
fn an_item_starts_no_card_that_waits_for_more_than_it_said() {
    let swarm = Swarm::with_queue("");
    swarm.ctl("task new first --park && swarmctl task new second --park && swarmctl task new login --after first --after second").ok();
    swarm.ctl("task cancel first").ok();
    let dashboard = Dashboard::start(&swarm);
    let start = || dashboard.form(&dashboard.page("/attention", ""), "start");
    let early = start();
    swarm.ctl("task cancel second").ok();
    dashboard.send(&early, &[]).is(409).says("That item has changed since you saw it: login waits for");
    dashboard.send(&start(), &[]).is(200).says("Started login");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_page_that_was_open_before_its_task_gets_the_diff_with_the_decision() {
    let swarm = Swarm::with_queue("");
    let Some((_dashboard, browser)) = visit(&swarm, "/task", "login") else { return };
    swarm.finish("login", "one.txt", "1\n");
    browser.sees("#decision", "Land");
    browser.until("document.getElementById('seen') !== null");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_subtask_that_changes_while_it_waits_for_its_turn_stays_out_of_its_parent() {
    let swarm = Swarm::with_queue("");
    swarm.finish("slow", "slow.txt", "x");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["part"]);
    swarm.hand_on("a").ok();
    swarm.claims("b", "part");
    swarm.commit("b", "part.txt", "x").ok();
    swarm.git(OP, "branch -f swarm/part $(git commit-tree -m Other main^{tree})");
    swarm.hand_on("b").ok();
    swarm.sh(OP, swarm.item("landing_failed").summary.split('`').nth(1).unwrap()).ok();
    let dashboard = Dashboard::start(&swarm);
    hold_the_check(&swarm);
    dashboard.send(&dashboard.form(&dashboard.page("/task", "slow"), "land"), &[]).is(200);
    eventually("it is being tested", || swarm.state("slow") == "landing");
    dashboard.send(&dashboard.form(&dashboard.page("/task", "part"), "land"), &[]).is(200);
    eventually("it waits", || dashboard.page("/landing", "").text().contains("Another landing is under way"));
    let added = "$(git commit-tree -p swarm/part -m 'By hand' swarm/part^{tree})";
    swarm.git(OP, &format!("branch -f swarm/part {added}"));
    let_the_check_go(&swarm);
    dashboard.after_runs().says("part has changed since you saw it");
    assert_eq!(swarm.card("whole")["subtasks"]["done"], 0);
}

#[test]
fn with_role_branches_nothing_comes_along_that_was_sent_back_since() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.finish("first", "first.txt", "x");
    swarm.sh("a", "ready_for_next && done_with_current").ok();
    swarm.finish("second", "second.txt", "x");
    let dashboard = Dashboard::start(&swarm);
    let review = || dashboard.page("/task", "second");
    dashboard.send(&dashboard.form(&review(), "deliver"), &[]).is(200);
    let land = dashboard.form(&review().says("first, which is finished"), "land");
    swarm.ctl("task reopen first --comment Wrong").ok();
    dashboard.send(&land, &[]).is(409).says("it brings along work on first, which is no longer finished");
    assert!(!swarm.has(OP, "first.txt"));
    dashboard
        .send(&dashboard.form(&review().says("first, which is unfinished"), "land"), &[])
        .is(200)
        .says("Landed second");
}
