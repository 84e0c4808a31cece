//! From an issue to the trunk, with each way in which GitHub merges.

use serde_json::json;

use super::forge::MergeMethod;
use super::{assert_has, proposed, swarm};
use crate::fixture::{OP, eventually};

const TASK: &str = "12-reject-an-empty-password";

fn from_an_issue_to_the_trunk(method: MergeMethod) {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.issue(12, "ann", "Reject an empty password", "It is taken today.");
    swarm.ctl("task new --issue 12").ok().prints(&format!("Created {TASK} for a"));
    swarm.ctl(&format!("task new next --after {TASK}")).ok();
    swarm.claims("a", TASK).prints("> It is taken today.");
    swarm.commit("a", "login", "one\ntwo\n").ok();
    swarm.pass_through(TASK);
    let before = swarm.head(OP);

    swarm.ctl("land").ok().prints("https://forge.test/acme/app/pull/1");
    let (id, branch) = (swarm.card(TASK)["id"].as_str().unwrap().to_owned(), forge.branch(1));
    assert!(id.contains(branch.strip_prefix(&format!("swarm/{TASK}-")).unwrap()), "{branch} for {id}");
    let body = forge.pull(1, |pull| pull.body.clone());
    for part in ["Closes #12\n", "It is taken today.", "a: Change login", "    tests: pass\n", &id] {
        assert_has(&body, part);
    }
    assert_eq!((swarm.state(TASK), swarm.head(OP), swarm.attention()), ("landing".into(), before, vec![]));
    swarm.ctl("land").ok().prints("pull request #1 waits for somebody to merge it");

    let comments = [json!({"path": "login", "line": 2, "body": "Name this."})];
    forge.review(1, "bob", "CHANGES_REQUESTED", "Nearly.", &comments);
    swarm.ctl("land").exits(1).prints("goes back to a");
    swarm.ctl("land").ok();
    forge.push(&swarm, "main", "meanwhile", "x");
    let claim = swarm.rework(TASK, "login", "one\nnamed\n");
    assert_has(
        &claim.out,
        "REASON: in pull request #1 (https://forge.test/acme/app/pull/1), bob asked for changes.\n  \
         bob wrote:\n  > Nearly.\n  bob wrote on login:2:\n  > Name this.\n",
    );

    swarm.ctl("land").ok().prints("Updated pull request #1");
    assert_eq!(forge.tip(&branch).unwrap(), swarm.card(TASK)["commit"]);
    assert_eq!(forge.pull(1, |pull| pull.body.matches("a: Change login").count()), 2);
    swarm.ctl("land").ok().prints("waits for another review by bob");
    swarm.next("a").ok().prints("NO_TASK");
    assert_eq!((forge.count(), swarm.events("changes_requested").len()), (1, 1));

    forge.merge(&swarm, 1, method);
    swarm.ctl("land").ok().prints(&format!("Landed {TASK}"));
    assert_eq!((swarm.state(TASK), swarm.head(OP)), ("landed".into(), forge.tip("main").unwrap()));
    assert_eq!((swarm.pull_request(TASK)["state"].clone(), swarm.attention()), (json!("merged"), vec![]));
    swarm.claims("a", "next");
    assert_eq!((swarm.head("a"), swarm.read("a", "login")), (swarm.head(OP), "one\nnamed\n".into()));
    swarm.ctl(&format!("task diff {TASK}")).ok().prints("+one\n+named\n").lacks("meanwhile");

    // The revert is a pull request too, and undoes all of the task and nothing else.
    for _ in 0..2 {
        swarm.ctl(&format!("task revert {TASK}")).ok().prints("once pull request #2 is merged");
    }
    assert_eq!((forge.count(), swarm.state(TASK)), (2, "landed".into()));
    swarm.ctl(&format!("task show {TASK}")).ok().prints("revert, once merged: https://forge.test/acme/app/pull/2");
    forge.merge(&swarm, 2, MergeMethod::Merge);
    swarm.ctl("land").ok();
    assert_eq!(swarm.state(TASK), "reverted");
    assert!(!swarm.has(OP, "login") && swarm.has(OP, "meanwhile"));
}

#[test]
fn with_a_squash() {
    from_an_issue_to_the_trunk(MergeMethod::Squash);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_a_merge() {
    from_an_issue_to_the_trunk(MergeMethod::Merge);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_a_rebase() {
    from_an_issue_to_the_trunk(MergeMethod::Rebase);
}

#[test]
fn a_task_that_is_reverted_on_github_lands_again_through_a_new_pull_request() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.merge(&swarm, 1, MergeMethod::Squash);
    swarm.ctl("land").ok();
    forge.in_a_clone(&swarm, "main", "git revert --no-edit HEAD && git push -q");
    swarm.ctl("land").ok();
    assert_eq!((swarm.state("one"), forge.count()), ("reverted".into(), 1));

    // It may have gone to the archive by now, where nothing would follow it.
    let archive = "mkdir archive && mv tasks.tsv archive/$(printf one | sha256sum | cut -c1-2).tsv";
    swarm.sh(OP, &format!("cd .swarmforge/board && {archive}")).ok();
    swarm.ctl("land one").ok().prints("Opened pull request #2");
    assert_eq!(swarm.state("one"), "landing");
    forge.merge(&swarm, 2, MergeMethod::Squash);
    swarm.ctl("land").ok();
    assert!(swarm.state("one") == "landed" && swarm.has(OP, "one"));
}

#[test]
fn work_that_comes_after_an_early_merge_gets_a_pull_request_of_its_own() {
    for has_more in [true, false] {
        let Some((swarm, forge)) = proposed() else { return };
        swarm.ctl("task reopen one --comment More").ok();
        forge.merge(&swarm, 1, MergeMethod::Squash);
        swarm.claims("a", "one");
        if has_more {
            swarm.write("a", "one", "first\nchanged\n");
            swarm.commit("a", "more", "x").ok();
        } else {
            swarm.git("a", "commit -q --allow-empty -m Nothing");
        }
        swarm.pass_through("one");
        swarm.ctl("land").ok().prints("was merged while one went on");
        if has_more {
            assert_eq!(swarm.state("one"), "landing");
            forge.merge(&swarm, 2, MergeMethod::Squash);
            swarm.ctl("land").ok();
            swarm.ctl("task revert one").exits(1).warns("was merged before the rest, as #1");
        }
        assert_eq!((swarm.state("one"), swarm.has(OP, "more")), ("landed".into(), has_more));
        assert_eq!(forge.count(), 1 + usize::from(has_more));
    }
}

#[test]
fn a_cancel_closes_the_pull_request_unless_it_is_merged_by_then() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.finish("two", "two", "x");
    swarm.ctl("land").ok();
    swarm.ctl("task cancel one").ok().prints("Pull request #1 is closed");
    assert!(forge.pull(1, |pull| pull.is_closed));
    swarm.ctl("task show one").ok().prints("#1 is closed");

    forge.merge(&swarm, 2, MergeMethod::Squash);
    swarm.ctl("task reopen two --comment Late").exits(2).warns("has landed");
    swarm.ctl("task cancel two").exits(2).warns("has landed");
}

#[test]
fn status_and_task_show_link_to_it_and_say_what_it_waits_for() {
    let Some((swarm, forge)) = proposed() else { return };
    let waits_for = |words: &str| {
        swarm.ctl("land").ok();
        assert_has(swarm.pull_request("one")["waits_for"].as_str().unwrap(), words);
    };
    forge.push(&swarm, "main", "moved", "x");
    waits_for("GitHub to say whether it can be merged");
    waits_for("somebody to merge it");
    for (field, value, words) in [
        ("mergeable_state", json!("blocked"), "a review"),
        ("mergeable_state", json!("behind"), "update its branch"),
        ("draft", json!(true), "mark the draft as ready"),
    ] {
        forge.pull(1, |pull| pull.overrides.insert(field.into(), value));
        waits_for(words);
    }
    forge.check(1, "build", None);
    waits_for("its checks: build");
    for command in ["status", "task show one"] {
        swarm.ctl(command).ok().prints("https://forge.test/acme/app/pull/1\n").prints("#1 waits for its checks: build");
    }
    swarm.ctl("task new two --after one").ok().prints("waits for one (in a pull request)");
    assert!(swarm.attention().is_empty());
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_rework_that_takes_something_back_after_an_early_merge_is_not_lost() {
    for method in [MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase] {
        let Some((swarm, forge)) = proposed() else { return };
        swarm.ctl("task reopen one --comment 'Not this file'").ok();
        swarm.claims("a", "one");
        forge.merge(&swarm, 1, method);
        swarm.sh("a", "git rm -q one && git commit -qm Remove").ok();
        swarm.pass_through("one");
        swarm.ctl("land").ok().prints("Opened pull request #2");
        forge.merge(&swarm, 2, MergeMethod::Squash);
        swarm.ctl("land").ok();
        assert!(swarm.state("one") == "landed" && !swarm.has(OP, "one"), "{method:?}");
    }
}

#[test]
fn a_merge_during_the_checks_of_an_update_does_not_swallow_the_update() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.ctl("task reopen one --comment More").ok();
    swarm.rework("one", "more", "x");
    swarm.during_the_check("touch ~/checking; until test -e ~/go; do sleep 0.05; done");
    std::thread::scope(|scope| {
        let landing = scope.spawn(|| swarm.ctl("land"));
        eventually("the check runs", || swarm.home().join("checking").exists());
        forge.merge(&swarm, 1, MergeMethod::Squash);
        swarm.sh(OP, "touch ~/go").ok();
        landing.join().unwrap().ok().prints("Opened pull request #2").lacks("Updated");
    });
    forge.merge(&swarm, 2, MergeMethod::Squash);
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "more"));
}
