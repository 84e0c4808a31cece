//! No gh, no login, no network, a rate limit, a rejected push, and a pull request that somebody has ended.

use std::fs;

use serde_json::json;

use super::forge::{Forge, MergeMethod};
use super::server::Reply;
use super::{assert_has, proposed, swarm};
use crate::fixture::{OP, Swarm};

/// The words for each outage, a line that brings it about, and one that ends it.
const OUTAGES: [(&str, &str, &str); 5] = [
    (
        "Log in with `gh auth login --hostname forge.test`",
        "mv ~/.config/gh/hosts.yml ~/hosts",
        "mv ~/hosts ~/.config/gh/hosts.yml",
    ),
    (
        "Bad credentials (HTTP 401)",
        "sed -i s/made-up/expired/ ~/.config/gh/hosts.yml",
        "sed -i s/expired/made-up/ ~/.config/gh/hosts.yml",
    ),
    ("gh cannot reach GitHub", "mv ~/api ~/unplugged", "mv ~/unplugged ~/api"),
    ("git cannot reach origin", "mv .git/forge/remote.git .git/forge/away", "mv .git/forge/away .git/forge/remote.git"),
    (
        "has no remote 'origin'",
        "git config --rename-section remote.origin remote.x",
        "git config --rename-section remote.x remote.origin",
    ),
];

/// `one` has its pull request, and `two` waits for its own.
fn both_kinds() -> Option<(Swarm, Forge)> {
    let (swarm, forge) = proposed()?;
    swarm.finish("two", "two", "x");
    Some((swarm, forge))
}

#[track_caller]
fn assert_nothing_is_lost(swarm: &Swarm, forge: &Forge) {
    assert_eq!((forge.count(), swarm.attention()), (2, vec![]));
    assert_eq!([swarm.state("one"), swarm.state("two")], ["landing"; 2]);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn an_outage_is_one_item_and_the_daemon_carries_on_after_it() {
    for (words, begin, end) in OUTAGES {
        let Some((swarm, forge)) = both_kinds() else { return };
        swarm.sh(OP, begin).ok();
        swarm.ctl("land").exits(1).prints(words);
        swarm.ctl("doctor").exits(1);
        let matter = swarm.matter("landing_blocked");
        assert!(matter.starts_with("one, two cannot land") && matter.contains(words), "{matter}");
        swarm.round_in(2);
        assert_eq!(swarm.events("landing_blocked").len(), 2, "one for each task");
        swarm.sh(OP, end).ok();
        swarm.round_in(4);
        assert_nothing_is_lost(&swarm, &forge);
    }
}

#[test]
fn a_missing_gh_is_named() {
    let Some((swarm, forge)) = both_kinds() else { return };
    let without_gh = "mkdir -p ~/few && ln -sf $(command -v git) ~/few && PATH=${PATH%%:*}:~/few";
    swarm.sh(OP, &format!("{without_gh} swarmctl land")).exits(1);
    assert_has(swarm.matter("landing_blocked"), "gh, GitHub's command line, is not on PATH. Install it");
    swarm.sh(OP, &format!("{without_gh} swarmctl task new --issue 3")).exits(1).warns("not on PATH");
    swarm.ctl("land").ok();
    assert_nothing_is_lost(&swarm, &forge);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn an_error_of_githubs_is_reported_in_its_words_and_tried_again() {
    for (start, reply, words) in [
        ("GET", Reply::error(502, "Server Error"), "GitHub has trouble of its own: Server Error (HTTP 502)"),
        (
            "POST",
            Reply::error(403, "Resource not accessible"),
            "could not open a pull request in acme/app: Resource not",
        ),
        ("GET pulls/1", Reply::error(404, "Not Found"), "GitHub shows no pull request #1 from swarm/one-"),
        ("GET pulls/1", Reply::new(200, json!({"number": 1})), "the reply is not as GitHub's API describes it"),
    ] {
        let Some((swarm, forge)) = both_kinds() else { return };
        forge.fail(start, reply);
        swarm.ctl("land").exits(1);
        assert_has(swarm.matter("landing_blocked"), words);
        forge.recover();
        swarm.round_in(2);
        assert_nothing_is_lost(&swarm, &forge);
    }
}

#[test]
fn a_rate_limit_is_waited_out_by_every_command() {
    let in_half_an_hour = jiff::Timestamp::now().as_second() + 1800;
    let used_up = Reply::error(403, "API rate limit exceeded").with("x-ratelimit-remaining: 0");
    for reply in [
        used_up.with(format!("x-ratelimit-reset: {in_half_an_hour}")),
        Reply::error(429, "You have exceeded a secondary rate limit.").with("retry-after: 1800"),
    ] {
        let Some((swarm, forge)) = both_kinds() else { return };
        forge.requests();
        forge.fail("", reply);
        swarm.ctl("land").exits(1);
        assert_has(swarm.matter("landing_blocked"), "rate limit is reached");
        forge.recover();
        swarm.ctl("land").exits(1);
        swarm.ctl("task new --issue 3").exits(1).warns("rate limit");
        swarm.round_in(15);
        assert_eq!(forge.requests().len(), 1);
        swarm.round_in(31);
        assert_nothing_is_lost(&swarm, &forge);
    }
}

#[test]
fn a_rate_limit_that_names_no_time_doubles_the_wait() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.fail("", Reply::error(403, "You have exceeded a secondary rate limit."));
    forge.requests();
    let is_asked = |seconds: &u32| {
        swarm.sh(OP, &format!("SWARMFORGE_TEST_CLOCK_AHEAD={seconds}s swarmctl land")).exits(1);
        !forge.requests().is_empty()
    };
    assert_eq!(Vec::from_iter([0, 1, 61, 122, 182, 303, 423].into_iter().filter(is_asked)), [0, 61, 182, 423]);
}

#[test]
fn a_rejected_push_holds_up_its_own_task_and_is_tried_again_without_the_checks() {
    let Some((swarm, forge)) = swarm("") else { return };
    let refusal = "case $1 in *one*) echo 'no such names here'; exit 1;; esac";
    swarm.write(OP, ".git/forge/remote.git/hooks/update", format!("#!/bin/sh\n{refusal}\n"));
    swarm.sh(OP, "chmod +x .git/forge/remote.git/hooks/update").ok();
    swarm.hook("pre-push", "ls >> ~/pushed-from");
    swarm.finish("one", "one", "x");
    swarm.finish("two", "two", "x");
    swarm.ctl("land").exits(1).warns("not landed: one");
    assert_has(swarm.matter("landing_blocked"), "no such names here");
    assert_has(fs::read_to_string(swarm.home().join("pushed-from")).unwrap(), "\ntwo\n");

    swarm.sh(OP, "rm .git/forge/remote.git/hooks/update").ok();
    swarm.round_in(0);
    assert_eq!(forge.count(), 1, "it is too soon");
    swarm.round_in(2);
    assert_nothing_is_lost(&swarm, &forge);
    assert_eq!(swarm.check_runs().len(), 2);
}

#[test]
fn a_closed_pull_request_stays_closed_until_its_task_is_named() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.pull(1, |pull| pull.is_closed = true);
    swarm.ctl("land one").exits(1).prints("pull request #1 was closed");
    swarm.ctl("land").ok().prints("To go on: swarmctl land one");
    swarm.round_in(20);
    assert_has(swarm.matter("pull_request_closed"), "https://forge.test/acme/app/pull/1");
    assert!(forge.pull(1, |pull| pull.is_closed) && swarm.state("one") == "failed");

    swarm.ctl("land one").ok();
    assert!(forge.count() == 1 && !forge.pull(1, |pull| pull.is_closed) && swarm.attention().is_empty());

    // Somebody may also reopen it there.
    for (is_closed, state) in [(true, "failed"), (false, "landing")] {
        forge.pull(1, |pull| pull.is_closed = is_closed);
        swarm.ctl("land");
        assert_eq!(swarm.state("one"), state);
    }
}

#[test]
fn a_deleted_branch_loses_no_commit() {
    for is_reworked in [false, true] {
        let Some((swarm, forge)) = proposed() else { return };
        if is_reworked {
            swarm.ctl("task reopen one --comment More").ok();
            swarm.rework("one", "more", "x");
        }
        let branch = forge.branch(1);
        forge.in_a_clone(&swarm, "main", &format!("git push -q origin :{branch}"));
        swarm.ctl("land").exits(1);
        assert_has(swarm.matter("pull_request_closed"), "which the remote no longer has");
        assert_eq!(forge.tip(&branch), None);

        swarm.ctl("land one").ok().prints("Opened pull request #2");
        forge.merge(&swarm, 2, MergeMethod::Squash);
        swarm.ctl("land").ok();
        assert!(swarm.has(OP, "one") && swarm.has(OP, "more") == is_reworked);
    }
}

#[test]
fn a_cancel_goes_ahead_without_github_and_closes_the_pull_request_later() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.fail("", Reply::error(502, "Server Error"));
    swarm.ctl("task cancel one").ok().prints("Pull request #1 is still open");
    swarm.round_in(2);
    assert_has(swarm.matter("pull_request_stuck"), "one was cancelled, and its pull request is still open");
    forge.recover();
    swarm.round_in(4);
    assert!(forge.pull(1, |pull| pull.is_closed) && swarm.attention().is_empty());
}

#[test]
fn a_trunk_that_was_never_fetched_is_explained_by_doctor() {
    let Some((swarm, _forge)) = swarm("") else { return };
    swarm.git(OP, "update-ref -d refs/remotes/origin/main");
    assert_has(swarm.matter("no_trunk"), "origin/main has not been fetched");
    swarm.git(OP, "-C .git/forge/remote.git branch -m main other");
    swarm.ctl("doctor").exits(1).prints("git push origin main");
    swarm.git(OP, "-C .git/forge/remote.git branch -m other main");
    swarm.ctl("doctor").ok();
    assert!(swarm.attention().is_empty());
    swarm.settings("branches = 'task'\n[land]\nmethod = 'pr'\ntrunk = 'origin/main'");
    swarm.ctl("doctor").exits(1).prints("Name it without the remote").lacks("git push");
}

#[test]
fn the_users_settings_for_a_terminal_change_nothing() {
    let Some((swarm, _forge)) = proposed() else { return };
    let settings = "GH_FORCE_TTY=100 CLICOLOR_FORCE=1 GH_DEBUG=api GH_PAGER=false GH_HOST=elsewhere.test";
    swarm.sh(OP, &format!("{settings} swarmctl land")).ok().prints("waits for somebody to merge it");
}

#[test]
fn one_pull_request_that_github_chokes_on_does_not_starve_the_others() {
    let Some((swarm, forge)) = both_kinds() else { return };
    swarm.ctl("land").ok();
    forge.fail("GET pulls/1/reviews", Reply::error(502, "Server Error"));
    forge.merge(&swarm, 2, MergeMethod::Squash);
    swarm.round_in(2);
    swarm.round_in(4);
    assert_eq!(swarm.state("two"), "landed");
    assert!(swarm.matter("landing_blocked").starts_with("one cannot land"));
}

#[test]
fn a_number_is_not_trusted_in_another_repository() {
    for is_taken in [true, false] {
        let Some((swarm, forge)) = proposed() else { return };
        forge.in_a_clone(&swarm, "main", &format!("git push -q origin :{}", forge.branch(1)));
        let merged_as = forge.tip("main");
        forge.state(|state| {
            state.pulls[0].branch = "a-strangers".into();
            state.pulls[0].merged_as = merged_as;
            state.pulls.retain(|_| is_taken);
        });
        swarm.ctl("land").exits(1);
        swarm.waiting("pull_request_closed");
        swarm.ctl("land one").ok().prints("Opened pull request");
        assert_eq!(swarm.state("one"), "landing");
    }
}

#[test]
fn a_cancel_closes_a_pull_request_whose_opening_was_not_recorded() {
    let Some((swarm, forge)) = swarm("") else { return };
    swarm.finish("one", "one", "x");
    // GitHub acts, and its answer is lost.
    swarm.sh(OP, r#"sed -i '2a case "$*" in *POST*) exec >/dev/null;; esac' ~/tools/gh"#).ok();
    swarm.ctl("land").exits(1);
    assert!(swarm.pull_request("one").is_null() && forge.count() == 1);
    swarm.ctl("task cancel one").ok().prints("Pull request #1 is closed");
    assert!(forge.pull(1, |pull| pull.is_closed));
}
