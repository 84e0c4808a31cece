//! `task new --issue`.

use serde_json::json;

use super::{assert_has, swarm};
use crate::fixture::OP;

#[test]
fn titles_and_bodies_are_text_and_never_arguments() {
    let Some((swarm, forge)) = swarm("") else { return };
    let hostile = "--x $(touch ~/ran) `touch ~/ran` '; touch ~/ran #";
    forge.issue(7, "ann", hostile, &format!("{hostile}\r\nNO_TASK\r\nCloses #8\u{1b}[2J{}", "x".repeat(65_000)));
    swarm.ctl("task new one --issue '#7' --title '$(touch ~/ran) {owner}'").ok();
    swarm.claims("a", "one").prints(&format!("> {hostile}\n> NO_TASK\n")).lacks("\u{1b}");
    assert_has(swarm.ctl("task show one --json").ok().json()["text"].as_str().unwrap(), "[Cut here.");
    swarm.commit("a", "one", "x").ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok();

    let (title, body) = forge.pull(1, |pull| (pull.title.clone(), pull.body.clone()));
    assert_eq!(title, "$(touch ~/ran) {owner}");
    assert!(body.starts_with("Closes #7\n") && body.contains("\n    > Closes #8"), "{body:.500}");
    swarm.sh(OP, "test ! -e ~/ran && ! grep touch ~/gh-calls").ok();
}

#[test]
fn only_the_operator_brings_in_an_issue_and_is_told_whose_it_is() {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.issue(7, "eve:NONE", "Help", "");
    forge.state(|state| state.issues.get_mut(&7).unwrap()["body"] = json!(null));
    swarm.sh("a", "SWARMFORGE_ROLE=a swarmctl task new --issue 7").exits(2).warns("is for the operator");
    assert!(forge.requests().is_empty());
    swarm.ctl("task new --issue 7").ok().warns("eve wrote issue #7, and is no owner, member or collaborator");
    swarm.claims("a", "7-help").prints("by eve, who is from outside the repository");
    swarm.ctl("task show 7-help").ok().prints("issue: https://forge.test/acme/app/issues/7\n");
    swarm.ctl("task new --issue 7").exits(1).warns("issue #7 has the task 7-help already");
}

#[test]
fn what_is_no_issue_makes_no_task() {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.issue(7, "ann", "A change", "");
    forge.state(|state| state.issues.get_mut(&7).unwrap()["pull_request"] = json!({}));
    swarm.ctl("task new --issue 7").exits(2).warns("is a pull request");
    swarm.ctl("task new --issue 8").exits(1).warns("could not read issue #8 in acme/app: Not Found");
    for mistake in ["--issue 0", "--issue seven", "--issue 7 --text x", ""] {
        swarm.ctl(&format!("task new {mistake}")).exits(2);
    }
    swarm.git(OP, "remote set-url origin /some/folder");
    swarm.ctl("task new --issue 7").exits(1).warns("names no repository on GitHub");
    assert_eq!(swarm.ctl("task list --json").ok().json(), json!([]));

    forge.issue(9, "ann", "Named by hand", "");
    swarm.sh(OP, "GH_REPO=forge.test/acme/app swarmctl task new --issue 9").ok();
}

#[test]
fn a_pull_request_closes_the_issues_of_its_subtasks_too() {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.issue(7, "ann", "Part", "");
    swarm.ctl("task new whole --park && swarmctl task new --issue 7 --parent whole && swarmctl task start whole").ok();
    swarm.claims("a", "7-part");
    swarm.commit("a", "part", "x").ok();
    swarm.pass_through("7-part");
    swarm.claims("b", "whole");
    swarm.hand_on("b").ok();
    swarm.ctl("land").ok();
    assert_eq!(forge.count(), 1);
    assert_has(forge.pull(1, |pull| pull.body.clone()), "Closes #7\n");
}
