//! The page of one handoff: a review, an earlier one, a delegation or a return.

use super::{APPROVE_A, Dashboard, visit};
use crate::fixture::Swarm;

#[test]
fn a_review_after_a_cancelled_task_and_a_send_back_has_all_that_the_recipient_gets() {
    let swarm = Swarm::abc(APPROVE_A);
    swarm.start("a", "dropped");
    swarm.commit("a", "dropped.txt", "unwanted\n").ok();
    swarm.send("a", "b", "dropped").ok();
    swarm.ctl("task cancel dropped").ok();
    swarm.start("a", "aside");
    swarm.commit("a", "aside.txt", "not yet with b\n").ok();
    swarm.send_with("a", "c", "aside", "--force 'b is busy'").ok();
    swarm.ctl("approve aside").ok();
    swarm.start("a", "login");
    swarm.commit("a", "first.txt", "one\ntwo\n").ok();
    swarm.send("a", "b", "login").ok();
    swarm.ctl("retry login --comment 'first.txt: line 2: Make it three'").ok();
    swarm.next("a").ok();
    swarm.commit("a", "first.txt", "one\nthree\n").ok();
    swarm.send("a", "b", "login").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/message", "login") else { return };
    browser.lists(".file .path", &["first.txt"]);
    browser.lists(".removed + tr .earlier .prose", &["Make it three"]);
    browser.sees("#changes", "login brings along work on aside, which is unfinished");
    browser.click(".tabs a:not([aria-current])");
    let files = ["aside.txt", "first.txt", "tasks/aside.md", "tasks/login.md"];
    browser.lists(".file .path", &files);
    swarm.ctl("show login").prints("+++ b/aside.txt").prints("sent it back: first.txt: line 2");

    let before = swarm.head("b");
    browser.click("#decision .good");
    browser.sees("#notices", "Approved");
    swarm.next("b").ok();
    assert_eq!(swarm.git("b", &format!("diff --name-only {before}")), files.join("\n"));
}

#[test]
fn a_batch_names_all_its_tasks() {
    let swarm = Swarm::with(&["a", "b batch", "c"], "approve = ['b']\n");
    for task in ["one", "two"] {
        swarm.start("a", task);
        swarm.commit("a", &format!("{task}.txt"), task).ok();
        swarm.send("a", "b", task).ok();
    }
    swarm.next("b").ok().prints("COUNT: 2");
    swarm.send("b", "c", "one").ok();
    let Some((_dashboard, browser)) = visit(&swarm, "/", "") else { return };
    browser.lists(".item .meta a", &["b", "one", "two"]);
    browser.lists(".card .state", &["needs you", "needs you"]);
    browser.click(".item a.primary");
    browser.lists("h1", &["one, two"]);
    browser.sees("#decision", "This is one handoff for one, two");
    browser.lists("[id^=task-text]", &["Task one Do one", "Task two Do two"]);
    swarm.ctl("show two").prints("Do one").prints("Do two");
}

#[test]
fn a_delegation_opens_on_its_brief_and_each_return_shows_the_failed_check() {
    let check = "[[check]]\nname = 'unit'\nroles = ['low']\nrun = 'echo \"<i>expected 3, got 4</i>\"; exit 1'\n";
    let swarm = Swarm::with(&["top", "mid", "low"], &format!("flow = 'hierarchy'\n{check}"));
    swarm.start("top", "login");
    swarm.write("top", "tmp/brief", "Mind the sessions.\n\nAnd the tokens.");
    swarm.send_with("top", "mid", "login", "--brief tmp/brief --scope 'src/' --scope '*.txt'").ok();
    swarm.next("mid").ok();
    let Some((dashboard, browser)) = visit(&swarm, "/message", "login") else { return };
    browser.lists("#content > :first-child", &["Brief Mind the sessions. And the tokens. Scope src/ *.txt"]);

    swarm.send("mid", "low", "login").ok();
    swarm.next("low").ok();
    swarm.commit("low", "src/login.rs", "wrong\n").ok();
    swarm.send("low", "mid", "login").warns("expected 3");
    for (from, to) in [("low", "mid"), ("mid", "top")] {
        swarm.send_with(from, to, "login", "--status fail --reason 'The tests fail'").ok();
        swarm.next(to).ok();
        dashboard.browse(&browser, "/message", "login");
        browser.sees(".check [open]", "unit: fail");
        browser.lists(".check [open] pre", &["<i>expected 3, got 4</i>"]);
        assert!(!browser.texts("#checks")[0].to_lowercase().contains("no check"));
        swarm.ctl("show login").prints("| <i>expected 3, got 4</i>");
    }
}

#[test]
fn an_earlier_handoff_has_its_own_overrides_and_what_its_recipient_got() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.commit("a", "first.txt", "1\n").ok();
    swarm.send_with("a", "c", "login", "--force 'the first time'").ok();
    swarm.next("c").ok();
    swarm.send_with("c", "a", "login", "--status fail --reason Again --force 'straight back'").ok();
    swarm.next("a").ok();
    swarm.commit("a", "second.txt", "2\n").ok();
    swarm.send_with("a", "c", "login", "--force 'the second time'").ok();
    swarm.next("c").ok();
    let Some((dashboard, browser)) = visit(&swarm, "/task", "login") else { return };
    let handoffs = dashboard.page("/task", "login").addresses("/message");
    let expected =
        [(0, "the first time", &["first.txt", "tasks/login.md"][..]), (2, "the second time", &["second.txt"])];
    for (index, reason, files) in expected {
        browser.open(&format!("{}{}", dashboard.origin, handoffs[index]));
        let overrides = browser.texts("#overrides li");
        assert!(overrides.len() == 1 && overrides[0].contains(reason), "{overrides:?}");
        browser.lists(".file .path", files);
    }
}

#[test]
fn a_failure_has_one_way_to_its_review_whether_it_is_held_or_has_ended() {
    let held = Swarm::abc("");
    held.start("a", "login");
    held.send_with("a", "b", "login", "--status fail --reason 'No database'").ok();
    let ended = Swarm::with(&["top", "below"], "flow = 'hierarchy'\n");
    ended.start("top", "login");
    ended.pass("top", "below", "login");
    ended.send_with("below", "top", "login", "--status fail --reason 'No database'").ok();
    ended.next("top").ok();
    ended.done("top").ok();
    for swarm in [held, ended] {
        swarm.waiting("failed_task");
        assert_eq!(Dashboard::start(&swarm).page("/attention", "").body.matches(">Review</a>").count(), 1);
    }
}
