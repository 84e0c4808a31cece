//! A task's page, and the decisions on it.

use serde_json::Value;

use super::browser::{DOWN, ENTER, ESCAPE};
use super::visit;
use crate::fixture::{OP, Swarm};

const LOUD_CHECK: &str = "[[check]]\nname = 'unit'\nrun = \"printf '\\\\033[32m<b>3 passed</b>'\"\n";

fn numbered(lines: std::ops::RangeInclusive<usize>) -> String {
    lines.map(|n| format!("line {n}\n")).collect()
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_task_is_reviewed_at_its_lines_sent_back_landed_and_reverted() {
    let swarm = Swarm::team(&["a", "b"], LOUD_CHECK);
    swarm.start("a", "login");
    swarm.write("a", "other.txt", "as it was\n");
    swarm.commit("a", "long.txt", &numbered(1..=400)).ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "login");
    swarm.commit("b", "src/lib.rs", "one\nthree\n").ok();
    swarm.write("b", "notes.txt", "mine\n");
    swarm.sh("b", "swarm_handoff --next --force 'only my notes'").ok();
    let Some((dashboard, browser)) = visit(&swarm, "/task", "login") else { return };
    browser.sees("#task-text", "Do login");
    browser.sees("#commits", "Change long.txt b ");
    browser.lists("#commits dt", &["a", "b"]);
    browser.sees("#overrides", "only my notes");
    browser.sees("#delivers", "main gets 3 files");
    browser.click(".check summary");
    browser.lists(".check [open] pre", &["<b>3 passed</b>"]);

    browser.click("#file-0 tr:nth-child(21) .number:not(:empty)");
    assert_eq!(browser.value("document.activeElement.closest('tr').previousSibling.lastChild.innerText"), "line 20");
    assert_eq!(browser.value("document.activeElement.getBoundingClientRect().bottom <= innerHeight"), true);
    browser.keys(&format!("Too long{ENTER}by far"));
    // A box that stays empty says nothing.
    browser.click("#file-0 tr:nth-child(5) .number:not(:empty)");
    browser.tab_to("Lines of src/lib.rs");
    browser.keys(&format!("{DOWN}{DOWN}{ENTER}Keep two{ESCAPE}dNearly"));
    browser.click("#decision .good");
    browser.sees("#notices", "Your comments would be lost");
    browser.click("#decision button");
    browser.sees("#notices", "login is back with a.");
    swarm.claims("a", "login").prints(
        "FEEDBACK: Nearly\n  long.txt: line 20: Too long\n    by far\n  src/lib.rs: removed line 2: Keep two\n",
    );

    swarm.commit("a", "long.txt", &(numbered(1..=19) + &numbered(21..=400))).ok();
    swarm.pass_through("login");
    dashboard.browse(&browser, "/task", "login");
    browser.lists(".tabs a", &["Since your review: 1 file", "All: 3 files"]);
    browser.lists(".file .path", &["long.txt"]);
    browser.lists(".removed + tr .earlier", &["Your last review, on line 20 Too long by far"]);
    browser.sees("#comments", "src/lib.rs: removed line 2: Keep two");
    browser.click(".tabs a:not([aria-current])");
    browser.lists(".file .path", &["long.txt", "other.txt", "src/lib.rs"]);
    browser.sees("#file-0 details > .earlier", "Your last review, on line 20");

    browser.click("#decision .good");
    browser.sees("#title .state", "landed");
    assert_eq!(swarm.git(OP, "show --name-only --format= main"), "long.txt\nother.txt\nsrc/lib.rs");
    browser.lists("#side :is(button, .button)", &["Revert"]);
    browser.click("#task-actions a");
    browser.sees("#sheet", "Revert login? One new commit, which must pass the checks, undoes this change to 3 files:");
    browser.click("#sheet .danger");
    browser.sees("#title .state", "reverted");
    assert!(!swarm.has(OP, "long.txt"));

    browser.click("#task-actions [href*=cancel]");
    browser.sees("#sheet", "Cancel login? It is reverted.");
    browser.click("#sheet .danger");
    browser.sees("#title .state", "cancelled");
    assert_eq!(browser.errors(), [] as [Value; 0]);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_role_branches_it_names_the_work_that_comes_along() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.start("a", "early");
    swarm.commit("a", "early.txt", "unfinished\n").ok();
    swarm.send("a", "b", "early").ok();
    swarm.next("b").ok();
    swarm.send_with("b", "a", "early", "--status fail --reason 'Not yet'").ok();
    swarm.ctl("task set early --priority 90").ok();
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    swarm.send("b", "a", "login").ok();
    swarm.deliver();
    let Some((dashboard, browser)) = visit(&swarm, "/task", "login") else { return };
    browser.sees("#changes", "login brings along work on early, which is unfinished");
    browser.lists(".file .path", &["early.txt", "login-a.txt", "tasks/early.md", "tasks/login.md"]);
    let sheet =
        dashboard.fetch(&dashboard.page("/landing", "").address("/sheet?token=").replace("verb=new", "verb=land"));
    sheet.says("Land 1 task on main? login brings along work on early");

    browser.fill("#decision select", "b");
    browser.fill("#decision textarea", "Once more");
    browser.control_enter();
    browser.sees("#notices", "login is back with b.");
    swarm.next("b").ok().prints("FEEDBACK: Once more");
    swarm.commit("b", "more.txt", "more\n").ok();
    swarm.send("b", "a", "login").ok();
    swarm.deliver();
    dashboard.browse(&browser, "/task", "login");
    browser.lists(".file .path", &["more.txt"]);
    browser.sees("#delivers", "main gets 5 files");
    browser.click("#decision .good");
    browser.sees("#notices", "Landed login");
    browser.lists("#side :is(button, .button)", &[]);
    assert!(swarm.has(OP, "early.txt") && swarm.has(OP, "more.txt"));
}

#[test]
fn every_file_is_named_once_and_by_its_name() {
    let swarm = Swarm::team(&["a", "b"], "");
    swarm.start("a", "many");
    let mut paths: Vec<_> = (0..354).map(|n| format!("gen/{n:03}.txt")).collect();
    paths.extend(["a \"quoted\" \\ näme.txt".to_owned(), "zz \"last\".txt".to_owned()]);
    for path in &paths {
        swarm.write("a", path, format!("in {path}\n"));
    }
    swarm.sh("a", "ln -sf docs/guide.md README.md && git add -A && git commit -qm Many").ok();
    swarm.pass_through("many");
    paths.push("README.md".into());
    paths.sort();
    let Some((_dashboard, browser)) = visit(&swarm, "/task", "many") else { return };
    assert_eq!(browser.texts(".path"), paths);
    browser.sees("#delivers", "main gets 357 files");
    browser.sees("#file-0", "README.md file → symlink");
    browser.lists("#file-0 :is(.added, .removed) .code", &["readme", "docs/guide.md"]);
    browser.lists("#file-1 .added .code", &["in a \"quoted\" \\ näme.txt"]);
    browser.sees("#changes .command", "swarmctl task diff many");
}
