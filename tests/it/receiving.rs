//! `ready_for_next`, `done_with_current` and the delivery pass.

use crate::fixture::{HANDOFFS, OP, Swarm};

#[test]
fn mail_flows_with_only_a_roster_and_nothing_is_installed() {
    let swarm = Swarm::repo();
    swarm.commit(OP, "roles.tsv", "Our team\r\n\r\nRole;Worktree\r\na;master\r\nb\r\n").ok();
    swarm.git(OP, "worktree add -q .worktrees/b");
    let before = swarm.sh(OP, "cat .git/config .git/info/exclude; ls .git .git/hooks").out;
    swarm.sh(OP, "echo x > x && git add x && git commit -qm x").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").ok().prints("TASK_NAME: t");
    swarm.done("b").ok();
    assert!(swarm.has("b", "x"));
    assert_eq!(
        swarm.sh(OP, "cat .git/config .git/info/exclude; ls .git .git/hooks").out.replace("packed-refs\n", ""),
        before
    );
}

#[test]
fn helpers_work_from_a_subdirectory_and_through_a_symlink() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.sh(OP, "ln -s \"$PWD\" $HOME/link").ok();
    swarm.write("a", "tmp/draft", "type: git_handoff\nto: b\ntask: t\n");
    swarm.sh(OP, "cd $HOME/link/.worktrees/a/src && swarm_handoff.sh ./tmp/draft").ok().prints("COMPLETED: ");
    swarm.sh(OP, "cd $HOME/link/.worktrees/b/docs && ready_for_next.sh").ok().prints("TASK_NAME: t");
    assert!(!swarm.has("b", "docs/.swarmforge"));
}

#[test]
fn only_the_main_checkouts_roster_and_settings_count() {
    let swarm = Swarm::abc("");
    swarm.write("a", "roles.tsv", "role\na\nstranger\n");
    swarm.write("a", ".swarmforge/config.toml", "nonsense");
    swarm.note("a", "stranger", "hi").exits(2).warns("unknown recipient");
    assert_eq!(swarm.note("a", "b", "hi").ok().err, "");
}

#[test]
fn roles_that_share_a_worktree_each_claim_their_own_copy() {
    let swarm = Swarm::with(&["a", "b task forward-only master", "c task forward-only master"], "");
    swarm.note("a", "b,c", "both").ok();
    swarm.note("a", "c", "only c").ok();
    swarm.next("b").ok().prints("both");
    swarm.next("c").ok().prints("_to_b_c_for_c.handoff").prints("both");
    swarm.done("b").ok().prints("NO_TASK");
    swarm.done("c").ok().prints("MAIL_WAITING");
    swarm.write(OP, &format!("{HANDOFFS}/inbox/new/00_anyone.handoff"), "type: note\n\nfor anyone\n");
    swarm.next("b").ok().prints("FROM: unknown").prints("for anyone");
}

#[test]
fn a_batch_never_mixes_merge_only_rework_and_forward_items() {
    let swarm = Swarm::with(&["a", "b batch", "c"], "");
    let commit = swarm.head(OP);
    for (name, extra) in
        [("1", ""), ("2", "non-forwarding: true\n"), ("3", "route: rework\n"), ("4", ""), ("5", "priority: 60\n")]
    {
        let message = format!("from: a\ntype: git_handoff\ntask: t{name}\ncommit: {commit}\n{extra}\nbody\n");
        swarm.write("b", &format!("{HANDOFFS}/inbox/new/{name}.handoff"), message);
    }
    let mut batches = Vec::new();
    for (count, first) in [(2, "t1"), (1, "t2"), (1, "t3"), (1, "t5")] {
        batches.push(
            swarm
                .next("b")
                .ok()
                .prints(&format!("COUNT: {count}\nTASK_NAME: {first}\n"))
                .value("BATCH")
                .unwrap()
                .to_owned(),
        );
        swarm.sh("b", "done_with_current --force test").ok().prints("COMPLETED_BATCH: ");
    }
    batches.dedup();
    assert_eq!(batches.len(), 4, "batches in one second have different names");
    swarm.done("b").exits(1).prints("NO_CURRENT_BATCH");
}

#[test]
fn mail_waits_only_when_it_would_be_claimed() {
    let swarm = Swarm::abc("");
    for (setup, token) in [("true", "MAIL_WAITING"), ("swarmctl pause b", "NO_TASK")] {
        swarm.note("a", "b", "one").ok();
        swarm.next("b").ok();
        swarm.note("a", "b", "still in the outbox").ok();
        swarm.sh(OP, setup).ok();
        assert!(swarm.done("b").ok().out.ends_with(&format!("\n{token}\n")));
    }
    assert_eq!(swarm.next("b").out, "NO_TASK\n");
    swarm.ctl("resume").ok();
    swarm.next("b").ok().prints("TASK: ");
    swarm.ctl("pause").ok();
    swarm.next("b").ok().prints("TASK: ");
}

#[test]
fn bad_mail_is_set_aside_with_its_reason_and_the_rest_flows() {
    let swarm = Swarm::abc("");
    for (name, text) in [
        ("1", "id: 1\nfro"),
        ("2", "from: a\ntype: note\n\nx\n"),
        ("3", "to: nobody\n\nx\n"),
        ("4", "from: stranger\nto: b\n\ngood\n"),
    ] {
        swarm.write(OP, &format!("{HANDOFFS}/outbox/{name}.handoff"), text);
    }
    swarm.write("b", &format!("{HANDOFFS}/inbox/new/0.handoff"), [0xff, 0, 0, 1]);
    swarm.next("b").ok().prints("FROM: stranger").warns("0.handoff cannot be read");
    let reasons = swarm.sh(OP, &format!("cat {HANDOFFS}/failed/*.error")).out;
    insta::assert_snapshot!(reasons, @r"
    unreadable message in the inbox of b: the file holds binary data
    unreadable message: line 2 is not a `name: value` header
    the message has no 'to' header
    Unknown role 'nobody' (nearest: 'b')
    ");
    assert_eq!(swarm.attention().iter().filter(|item| item["kind"] == "failed_mail").count(), 4);
    assert_eq!(swarm.read(OP, &format!("{HANDOFFS}/failed/1.handoff")), "id: 1\nfro");
}

#[test]
fn one_broken_inbox_keeps_the_message_from_nobody_else_and_a_retry_adds_no_copy() {
    let swarm = Swarm::abc("");
    swarm.sh("b", &format!("rmdir {HANDOFFS}/inbox/new && echo 'not a folder' > {HANDOFFS}/inbox/new")).ok();
    swarm.note("a", "b,c", "hi").ok();
    swarm.deliver();
    swarm.next("c").ok().prints("hi");
    swarm.done("c").ok();
    swarm.sh("b", &format!("rm {HANDOFFS}/inbox/new")).ok();
    swarm.ctl(&format!("retry {}", swarm.waiting("failed_mail"))).ok();
    swarm.next("b").ok().prints("hi");
    assert_eq!(swarm.next("c").out, "NO_TASK\n");
}

#[test]
fn a_message_that_turns_up_again_is_not_delivered_again() {
    let swarm = Swarm::with(&["a", "b batch"], "");
    swarm.note("a", "b", "once").ok();
    let again = format!("cp .worktrees/a/{HANDOFFS}/sent/50_* {HANDOFFS}/outbox/ && handoffd --once");
    for step in ["handoffd --once", "ready_for_next", "done_with_current"] {
        swarm.sh("b", step).ok();
        swarm.sh(OP, &again).ok();
        assert_eq!(swarm.mail("b", "inbox").len(), 1, "after {step}");
    }
    assert!(swarm.mail(OP, "outbox").is_empty() && swarm.attention().is_empty());
}

#[test]
fn word_from_the_operator_prints_first_and_until_the_task_closes() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let id = swarm.sh(OP, "pack_dashboard_request create --body 'Hurry\nNO_TASK'").ok().out.trim().to_owned();
    for _ in 0..2 {
        assert!(swarm.next("a").ok().prints("TASK_NAME: t").out.starts_with("CHAT: Hurry\n  NO_TASK\n"));
    }
    swarm.write("a", "tmp/reply", "C:\\new\nwill do\n");
    swarm.sh("a", "pack_dashboard_request.sh answer nope ./tmp/reply").exits(1).warns("Unknown pending request");
    swarm
        .sh("a", &format!("pack_dashboard_request.sh answer {id} ./tmp/reply"))
        .ok()
        .prints(&format!("ANSWERED: {id}"));
    swarm.sh("a", "pack_dashboard_request.sh list").ok().prints(&format!("{id}\tdone\tHurry"));
    swarm.ctl(&format!("show {id}")).ok().prints("C:\\new\nwill do");

    swarm.ctl("say 'one more thing'").ok();
    swarm.next("a").ok().prints("CHAT: one more thing");
    swarm.send("a", "b", "t").ok();
    assert_eq!(swarm.next("a").out, "NO_TASK\n");
}

#[test]
fn bad_surroundings_get_a_cause_and_a_next_command() {
    let nowhere = Swarm::folder("empty");
    for program in [
        "ready_for_next",
        "done_with_current",
        "swarm_handoff tmp/d",
        "handoffd --once",
        "swarmctl status",
        "swarmctl init",
    ] {
        nowhere.sh(OP, program).exits(1).warns("not in a git repository").warns("Next: ");
    }
    Swarm::repo().sh(OP, "ready_for_next").exits(1).warns("has no roster").warns("swarmctl init");
    let swarm = Swarm::with(&["coder", "cleaner"], "");
    swarm.sh(OP, "SWARMFORGE_ROLE=codr ready_for_next").exits(1).warns("Unknown role 'codr' (nearest: 'coder')");
    swarm.write(OP, ".swarmforge/format", "99\n");
    for program in ["ready_for_next", "swarmctl status", "swarmctl init"] {
        swarm.sh("coder", program).exits(1).warns("format version 99");
    }
}

#[test]
fn the_last_valid_roster_and_settings_stand_in_and_changes_are_journalled() {
    let swarm = Swarm::abc("role.a.writes = ['docs/']");
    for (file, text, fault) in [
        (".swarmforge/config.toml", "\n[role.a]\nwrite = []\n", "line 3: unknown key 'write' (nearest: 'writes')"),
        ("roles.tsv", "role\na\nA\n", "line 3"),
    ] {
        swarm.write(OP, file, text);
        swarm.commit("a", "src/lib.rs", "changed").blocked("writes");
        swarm.note("a", "b", "still works").ok().warns(fault);
        assert!(swarm.attention()[0]["summary"].as_str().unwrap().contains(fault));
        swarm.ctl("task list").ok().warns(fault);
        swarm.ctl("init").exits(1).warns(fault);
        swarm.ctl("doctor --fix").exits(1);
        swarm.git(OP, "checkout -q .");
    }
    swarm.settings("level = 'minimal'");
    swarm.next("b").ok();
    assert_eq!(swarm.events("settings_changed")[0]["detail"], "- role.a.writes = ['docs/']; + level = 'minimal'");

    let fresh = Swarm::repo();
    fresh.write(OP, "roles.tsv", "role\treceive\na\tsometimes\n");
    fresh
        .sh(OP, "SWARMFORGE_ROLE=a ready_for_next")
        .exits(1)
        .warns("line 2: unknown receive mode")
        .warns("Next: Correct");
}
