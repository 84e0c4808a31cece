//! What the forms do, also when the page that holds them is out of date.

use super::{Dashboard, Paned, ask, with_approval};
use crate::fixture::{OP, Swarm, eventually};

#[test]
fn a_stale_decision_changes_nothing_and_says_so() {
    let swarm = with_approval();
    let dashboard = Dashboard::start(&swarm);
    let review = dashboard.page("/message", &swarm.waiting("approval"));
    let (approve, retry) = (review.address("/do/approve"), review.address("/do/retry"));
    dashboard.submit(&approve, &[]).is(200).says("Approved: login goes from a to b.");
    dashboard.submit(&approve, &[]).is(409).says("That approval item is already settled: it is queued now.");
    // The message is b's by now, and b must not get what was meant for a.
    swarm.next("b").ok();
    dashboard.submit(&retry, &[("text", "Too late")]).is(409).says("Nothing was changed").says("Too late");
    swarm.next("b").ok().lacks("Too late");
    assert_eq!((swarm.events("approved").len(), swarm.events("retried").len()), (1, 0));

    ask(&swarm, "b", "Which?");
    let (answer, cancel) =
        (dashboard.board().address("/do/answer"), dashboard.form(&dashboard.board(), "cancel").address);
    dashboard
        .submit(&answer, &[("text", " ")])
        .is(409)
        .says("The answer is empty. Write it in the box")
        .lacks("swarmctl");
    dashboard.submit(&answer, &[("text", "This one")]).is(200).says("b reads it next");
    dashboard.submit(&answer, &[("text", "That one")]).is(409).says("already settled");
    swarm.next("b").prints("ANSWER: This one").lacks("That one");
    dashboard.submit(&cancel, &[]).is(200).says("Cancelled login.").says("is saved as refs/");
    dashboard.submit(&cancel, &[]).is(409).says("no longer on the board");
    dashboard.page("/task", "login").is(200).says("login cancelled").says("operator cancelled it");
}

#[test]
fn comments_reach_the_agent_on_retry_and_are_never_dropped() {
    let swarm = with_approval();
    let dashboard = Dashboard::start(&swarm);
    let review = dashboard.page("/message", &swarm.waiting("approval"));
    let comments = [("text", "Nearly"), ("file:src/lib.rs", "Spell it\r\nout"), ("file:tasks/login.md", "")];
    dashboard
        .submit(&review.address("/do/approve"), &comments)
        .is(409)
        .says("Your comments would be lost")
        .says("Nearly");
    dashboard.submit(&review.address("/do/retry"), &comments).is(200).says("login is back with a.");
    swarm.next("a").ok().prints("FEEDBACK: Nearly\n  src/lib.rs: Spell it\n    out\n").lacks("tasks/login.md:");
}

#[test]
fn a_new_task_takes_all_that_the_command_line_does() {
    let swarm = Swarm::abc("");
    // Started in a role's worktree, it still acts for the operator.
    let dashboard = Dashboard::run(swarm.command("b", "swarmctl").arg("dashboard"));
    for (field, value, fault) in [
        ("name", "a/b", "holds a slash"),
        ("priority", "100", "00 to 99"),
        ("under", "a//b", "not a lineage"),
        ("scope", "{", "scope"),
    ] {
        dashboard
            .press("new", &[(field, value), ("name", "x"), ("text", "My words")])
            .is(409)
            .says(fault)
            .says("My words");
    }
    let fields =
        [("name", "née & co"), ("text", "One\r\nTwo"), ("under", "v2/beta"), ("priority", "7"), ("scope", "src/")];
    let board = dashboard.press("new", &fields).is(200).says("Created née & co for a.");
    dashboard.fetch(&board.address("/task")).is(200).says("One Two");
    swarm.next("a").ok().prints("PRIORITY: 07").prints("LINEAGE: v2/beta").prints("One\nTwo");
    assert_eq!(swarm.events("created")[0]["role"], OP);
}

#[test]
fn a_role_is_paused_resumed_and_written_to() {
    let swarm = Swarm::abc("");
    let dashboard = Dashboard::start(&swarm);
    let role = || dashboard.page("/role", "a").is(200);
    let paused = dashboard.submit(&role().address("/do/pause"), &[]).says("Paused a.");
    assert_eq!([&swarm.role("a")["state"], &swarm.role("b")["state"]], ["paused", "idle"]);
    dashboard.submit(&paused.address("/do/resume"), &[]).says("Resumed a.").says("It has no pane");
    dashboard.press("pause", &[]).says("Paused a, b, c.");
    dashboard.press("resume", &[]).says("Resumed a, b, c.");
    dashboard.submit(&role().address("/do/say"), &[("text", "How goes it?")]).says("How goes it?").says("No reply yet");
    swarm.next("a").prints("CHAT: How goes it?");
    swarm.write("a", "tmp/reply", "Well enough");
    swarm.sh("a", &format!("pack_dashboard_request answer {} tmp/reply", swarm.events("chat")[0]["id"])).ok();
    role().says("Well enough").lacks("No reply yet");
    dashboard.page("/role", "b").says("Chat with b").lacks("Well enough");
}

#[test]
fn stalls_failed_mail_and_stranded_cards_have_their_actions() {
    let swarm = Swarm::abc("[timing]\nstalled_after = '1ms'\n");
    swarm.start("a", "login");
    let dashboard = Dashboard::start(&swarm);
    dashboard.board().says("Stalled").says("Nudge");
    dashboard.press("retry", &[]).says("a is asked to carry on with login.");
    dashboard.press("skip", &[]).is(200).says("Failed mail");
    dashboard.press("skip", &[]).is(200).says("withdrawn/").says("Stranded");
    dashboard.press("retry", &[]).says("login is queued for a again.").says("Nothing needs you");
    swarm.deliver();
    swarm.git("a", "clean -qfdx");
    swarm.waiting("broken");
    dashboard.press("mend", &[]).is(200).says("Fixed: ").says("Nothing needs you");
    swarm.next("a").ok().prints("TASK_NAME: login");
}

#[test]
fn a_failed_result_is_sent_back_or_accepted() {
    let swarm = Swarm::with(&["top", "below"], "flow = 'hierarchy'\n");
    swarm.start("top", "login");
    let (dashboard, fails) = (Dashboard::start(&swarm), || {
        swarm.pass("top", "below", "login");
        swarm.send_with("below", "top", "login", "--status fail --reason 'No database'").ok();
        swarm.next("top").ok();
        swarm.done("top").ok();
    });
    fails();
    dashboard.board().says("Failed task").says("Send back Accept as it is Cancel task");
    dashboard.press("retry", &[("text", "Use a file")]).is(200).says("login is queued for top again.");
    swarm.next("top").ok().prints("FEEDBACK: Use a file");
    fails();
    dashboard.press("approve", &[]).is(200).says("Accepted login as it is");
    assert_eq!(swarm.lane("login"), "done");
}

#[test]
fn a_landing_that_cannot_merge_says_why_and_one_that_is_repeated_says_so() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    swarm.pass("b", "a", "login");
    swarm.write(OP, "login-a.txt", "mine\n");
    let dashboard = Dashboard::start(&swarm);
    let land = dashboard.form(&dashboard.board(), "land").address;
    dashboard.submit(&land, &[]).is(409).says("MERGE_BLOCKED").says("login-a.txt");
    assert_eq!(swarm.read(OP, "login-a.txt"), "mine\n");
    swarm.sh(OP, "rm login-a.txt").ok();
    dashboard.submit(&land, &[]).is(200).says("Landed login");
    dashboard.submit(&land, &[]).is(200).says("login has landed already.");
}

#[test]
fn a_stale_swarm_is_confirmed() {
    for (timing, verb) in [("stale_after", "confirm"), ("critical_after", "acknowledge")] {
        let swarm = Swarm::abc("");
        swarm.start("a", "login");
        swarm.settings(&format!("[timing]\n{timing} = '1ms'\n"));
        Dashboard::start(&swarm).press(verb, &[]).is(200).says("Confirmed");
        assert_eq!(swarm.events("confirmed").len(), 1);
    }
}

#[test]
fn a_dead_agent_and_a_dead_daemon_are_started_again() {
    let Some(paned) = Paned::start("printf '> '; until rm \"$HOME/die\" 2>/dev/null; do sleep 0.1; done") else {
        return;
    };
    let (swarm, dashboard) = (&paned.swarm, Dashboard::start(&paned.swarm));
    std::fs::write(swarm.home().join("die"), "").unwrap();
    eventually("a is dead", || swarm.role("a")["state"] == "dead");
    dashboard.board().says("a 0 queued dead");
    dashboard.press("restart", &[]).is(200).says("Started a.").says("Nothing needs you");
    swarm.sh(OP, "kill -KILL $(cat .swarmforge/daemon/handoffd.pid)").ok();
    eventually("the daemon is missed", || dashboard.board().text().contains("Dead daemon"));
    dashboard.press("up", &[]).is(200).says("Daemon running").says("Nothing needs you");
}

#[test]
fn an_agent_that_starts_the_dashboard_does_not_become_the_operator() {
    let swarm = with_approval();
    ask(&swarm, "b", "Which?");
    let dashboard = Dashboard::run(swarm.command("a", "swarmctl").arg("dashboard").env("SWARMFORGE_ROLE", "a"));
    let before = swarm.ctl("log --json").ok().out;
    let mut actions =
        ["approve", "answer", "cancel"].map(|verb| dashboard.form(&dashboard.board(), verb).address).to_vec();
    actions.extend([actions[0].replace("/approve", "/retry"), format!("/do/land?token={}", dashboard.token)]);
    actions
        .extend(["edit", "start", "reopen", "revert"].map(|verb| actions[2].replace("/cancel", &format!("/{verb}"))));
    for action in actions {
        dashboard.submit(&action, &[("text", "Yes")]).is(409).says("is for the operator");
    }
    assert_eq!(swarm.ctl("log --json").ok().out, before);
    dashboard.press("new", &[("name", "more")]).is(200);
    assert_eq!(swarm.events("created")[1]["role"], "a");
}
