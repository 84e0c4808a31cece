//! What the pages show, to a client without scripts.

use super::{APPROVE_A, Dashboard, ask, with_approval};
use crate::fixture::{OP, Swarm};

#[test]
fn the_first_page_holds_the_chain_the_cards_and_the_questions() {
    let swarm = Swarm::abc("");
    let dashboard = Dashboard::start(&swarm);
    dashboard.board().says("Nothing needs you").says("No tasks yet").lacks("(0)");
    swarm.start("a", "login");
    swarm.ctl("task new logout --under v2/auth").ok();
    swarm.commit("a", "one.txt", "1\n").ok();
    swarm.write("a", "two.txt", "2\n");
    dashboard.board().says("a 1 queued working").says("login 1 commit, 1 edit").says("logout v2 / auth queued");
    let question = format!("{}\nWhich database?", "Some background. ".repeat(100));
    ask(&swarm, "a", &question);
    dashboard.board().says("(1) Board · project").says("Which database?").says("login needs you");
    dashboard
        .page("/role", "A")
        .is(200)
        .says("(1) a · project")
        .says("Change one.txt")
        .says("two.txt")
        .says("logout queued");
}

#[test]
fn a_review_has_the_task_the_evidence_and_a_numbered_diff() {
    let swarm = Swarm::abc(&format!("{APPROVE_A}[[check]]\nname = 'tests'\nrun = 'true'\nroles = ['a']\n"));
    swarm.start("a", "login");
    swarm.git("a", "mv docs/guide.md docs/manual.md");
    swarm.commit("a", "src/lib.rs", "one\n2\r\nthree\n").ok();
    swarm.send("a", "b", "login").ok();
    let dashboard = Dashboard::start(&swarm);
    let review = dashboard.fetch(&dashboard.board().address("/message")).is(200).says("Task Do login");
    let review = review.says("Checks tests: pass").says("Change src/lib.rs").says("docs/guide.md → docs/manual.md");
    let review = review.says("src/lib.rs +1 −1 @@ -1,3 +1,3 @@ 1 1 one 2 − two 2 + 2 CR 3 3 three");
    assert!(review.body.contains(r#"name="file:src/lib.rs""#));
}

#[test]
fn a_huge_or_binary_diff_is_cut_with_a_notice() {
    let swarm = Swarm::abc(APPROVE_A);
    swarm.start("a", "login");
    swarm.write("a", "a-picture.png", b"\x89PNG\0\0\xff");
    swarm.write("a", "b-minified.js", "é".repeat(50_000));
    swarm.write("a", "c-data.txt", "a line of generated data\n".repeat(200_000));
    swarm.commit("a", "z-last.txt", "easily missed\n").ok();
    swarm.send("a", "b", "login").ok();
    let review = Dashboard::start(&swarm).page("/message", &swarm.waiting("approval")).is(200);
    let review = review.says("a-picture.png new file This is a binary file").says("line cut: 98000 more bytes");
    let review = review.says("The diff of this file is cut here").says("too large to show whole").says("git diff ");
    let review =
        review.says("not shown above tasks/login.md new file").says("z-last.txt new file +1").lacks("easily missed");
    assert!(review.body.len() < 500_000, "{}", review.body.len());
}

#[test]
fn a_task_page_has_its_time_commits_verdicts_and_overrides() {
    let swarm = Swarm::abc("[role.a]\nwrites = ['docs/']\n");
    swarm.start("a", "login");
    swarm.commit("a", "src/lib.rs", "not yours\n").blocked("writes");
    swarm.git("a", "restore --staged --worktree src/lib.rs");
    swarm.commit("a", "docs/login.md", "spec\n").ok();
    swarm.send_with("a", "c", "login", "--force 'b is on holiday'").ok();
    swarm.next("c").ok();
    ask(&swarm, "c", "Which?");
    let dashboard = Dashboard::start(&swarm);
    let page = dashboard
        .page("/task", "login")
        .is(200)
        .says("Queued Working Waiting")
        .says("a was blocked by the rule writes");
    let page = page.says("a forced chain").says("b is on holiday").says("Change docs/login.md");
    let spans = |phase: &str| page.body.matches(&format!("<rect data-state=\"{phase}\"")).count();
    assert_eq!(["queued", "working", "waiting"].map(spans), [2, 2, 1]);
    dashboard
        .fetch(&page.address("/message"))
        .is(200)
        .says("docs/login.md")
        .says("Nothing to decide")
        .says("1 override a")
        .says("Forced chain");
}

#[test]
fn open_delegations_are_arrows() {
    let swarm = Swarm::pack("hierarchy");
    swarm.start("coordinator", "login");
    let dashboard = Dashboard::start(&swarm);
    assert!(!dashboard.board().body.contains("marker-end"));
    for (from, to) in [("coordinator", "governance"), ("governance", "validator")] {
        swarm.send(from, to, "login").ok();
        swarm.next(to).ok();
    }
    let board = dashboard.board().says("coordinator delegated to governance: login").says("→ validator: login");
    assert_eq!(board.body.matches("marker-end").count(), 2);
}

#[test]
fn it_follows_the_roster_and_keeps_the_cards_of_a_role_that_left() {
    let swarm = with_approval();
    let dashboard = Dashboard::start(&swarm);
    dashboard.press("approve", &[]);
    swarm.deliver();
    swarm.write(OP, "roles.tsv", "role\na\nc\n");
    dashboard.board().says("Not in the roster login");
    dashboard.page("/role", "b").is(404).says("Unknown role 'b'");
    swarm.settings("levl = 'strict'\n");
    dashboard.board().says("Settings").says("swarmctl doctor");
}
