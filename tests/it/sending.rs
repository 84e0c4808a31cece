//! `swarm_handoff`: the files that it writes, repeats, holds, rework and the self-audit.

use insta::assert_snapshot;

use crate::fixture::{OP, Swarm};

#[test]
fn a_handoff_from_draft_to_completed() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.commit("a", "src/login.rs", "x").ok();
    assert_snapshot!(swarm.steady(&swarm.send("a", "b", "login").ok().all()), @r"
    HANDOFF QUEUED: ROOT/.swarmforge/handoffs/outbox/50_STAMP_000001_from_a_to_b.handoff
    COMPLETED: ROOT/.worktrees/a/.swarmforge/handoffs/inbox/completed/50_FINE_from_New_Task_to_a.handoff
    NO_TASK
    ");
    assert!(swarm.mail("b", "inbox").is_empty() && swarm.lane("login") == "a", "a send only queues");
    assert_snapshot!(swarm.steady(&swarm.next("b").ok().all()), @r#"
    TASK: ROOT/.worktrees/b/.swarmforge/handoffs/inbox/in_process/50_STAMP_000001_from_a_to_b.handoff
    FROM: a
    TYPE: git_handoff
    PRIORITY: 50
    TASK_NAME: login
    TASK_ID: FINE-login
    NEXT_ROLE: c
    TASK_FILE: ROOT/.swarmforge/board/login.txt
    PROMPTS: this worktree lacks the present ones. To read them, run: swarmctl prompt
    SEND_BACK: if this cannot be done as it is, write `to: a` and add --status fail --reason "why".
    PAYLOAD:
    Re-read your role and constitution.

    merge_and_process.sh a SHA

    Your current tree is the structure: where the two disagree, keep its layout and redo the inbound work on it.
    "#);
    swarm.send("b", "c", "login").ok();
    assert_snapshot!(swarm.steady(swarm.only("b", "inbox/completed").split("\n\n").next().unwrap()), @r"
    id: STAMP_000001_from_a
    from: a
    to: b
    recipient: b
    priority: 50
    type: git_handoff
    role: a
    task_id: FINE-login
    task: login
    commit: SHA
    artifacts: src/login.rs,tasks/login.md
    task_base_commit: SHA
    created_at: ISO
    enqueued_at: ISO
    commit_id: FULL_SHA
    route: forward
    dequeued_at: ISO
    completed_at: ISO
    ");
    assert_eq!(
        (swarm.mail("a", "sent").len(), swarm.mail(OP, "sent").len(), swarm.lane("login").as_str()),
        (1, 1, "b")
    );
}

#[test]
fn an_invalid_draft_gets_all_its_errors_and_changes_nothing() {
    let swarm = Swarm::abc("");
    let refused = swarm.send_draft("a", "type: git_handoff\nto: a, bb\nid: 7\n", "--status fail").exits(2);
    assert_snapshot!(refused.err.split("\n\nUsage:").next().unwrap(), @r"
    HANDOFF INVALID: ./tmp/draft

    Errors:
    - line 2: 'a' is you; a role cannot send to itself
    - line 2: unknown recipient 'bb' (nearest: 'b')
    - line 3: the header 'id' is reserved; the helper writes it
    - --status fail needs --reason TEXT
    - Missing required header 'task'
    ");
    assert!(swarm.has("a", "tmp/draft") && swarm.mail(OP, "outbox").is_empty());
    swarm.sh("a", "swarm_handoff ./tmp/other").exits(1).warns("Draft file not found").warns("Next:");
    swarm.sh("a", "swarm_handoff").exits(1).warns("Usage:");
}

#[test]
fn a_draft_reads_the_same_however_it_was_saved() {
    let swarm = Swarm::abc("");
    let text = "\u{feff}\r\n```\r\nType: NOTE\r\nto:B\r\npriority: 5\r\nMessage: \"café\"  \r\n```\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        assert_eq!(swarm.send_draft("a", bytes, "").ok().err, "");
        swarm.next("b").ok().prints("PRIORITY: 05\n").prints("\ncafé\n");
        swarm.done("b").ok();
    }
}

#[test]
fn with_no_work_in_process_something_must_have_changed() {
    let swarm = Swarm::abc("");
    swarm.git("a", "commit -q --allow-empty -m Nothing");
    swarm.send("a", "b", "t").exits(1).warns("has no changed files");
    swarm.sh("a", "git rm -q README.md && git commit -qm Delete").ok();
    swarm.send("a", "b", "t").ok();
}

#[test]
fn the_merge_base_serves_when_a_rebase_rewrote_the_base() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "earlier.txt", "x").ok();
    swarm.start("a", "t");
    swarm.commit("a", "mine.txt", "x").ok();
    swarm.commit(OP, "upstream.txt", "x").ok();
    swarm.git("a", "rebase -q main");
    swarm.send("a", "b", "t").ok();
    assert!(swarm.only(OP, "outbox").contains("mine.txt"));
}

#[test]
fn a_repeat_is_not_sent_twice_but_a_new_claim_is_forwarded_again() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.send("a", "b", "t").ok();
    let id = swarm.only(OP, "outbox").lines().next().unwrap().replace("id: ", "ALREADY_QUEUED: ");
    swarm.sh("a", "swarm_handoff ./tmp/draft").ok().prints(&id);
    swarm.send("a", "b", "t").ok().prints(&id);
    swarm.next("b").ok();
    swarm.send("a", "b", "t").ok().prints(&id);
    assert!(!swarm.has("a", "tmp/draft") && swarm.mail(OP, "outbox").is_empty());
    swarm.done("a").ok().prints("ALREADY_COMPLETED: ").prints("\nNO_TASK\n");

    swarm.send_with("b", "a", "t", "--status fail --reason 'look again'").ok();
    swarm.next("a").ok();
    swarm.send("a", "b", "t").ok().prints("HANDOFF QUEUED");
}

#[test]
fn a_batch_carries_every_task_on_together() {
    let swarm = Swarm::with(&["a", "b batch", "c", "d"], "");
    for task in ["one", "two"] {
        swarm.start("a", task);
        swarm.commit("a", task, "x").ok();
        swarm.send("a", "b", task).ok();
    }
    swarm.next("b").ok().prints("COUNT: 2\nTASK_NAME: one\nPRIORITY: 50\n\nBATCH_ITEM: 1\n").prints("BATCH_ITEM: 2\n");
    swarm.send("b", "c", "two").ok().prints("COMPLETED_BATCH: ").lacks("NOTICE");
    assert!(swarm.steady(&swarm.only(OP, "outbox")).contains("\ntask_ids: FINE-one,FINE-two\n"));
    swarm.next("c").ok().prints("TASK_NAME: one\n").prints("ALSO_TASK: two\n");
    swarm.pass("c", "d", "one");
    assert_eq!([swarm.lane("one"), swarm.lane("two")], ["d", "d"]);
    swarm.send("d", "a", "one").ok();
    swarm.deliver();
    assert_eq!([swarm.lane("one"), swarm.lane("two")], ["done", "done"]);
}

#[test]
fn a_hold_takes_the_reverse_copies_with_it_whatever_the_recipients() {
    let swarm = Swarm::with(&["a", "b task back-one", "c", "d"], "approve = ['b']");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t");
    swarm.note("a", "b", "later").ok();
    swarm.send_with("b", "c,d", "t", "--force both").ok().prints("HELD approval:").prints("\nNO_TASK\n");
    swarm.next("b").exits(2).prints("WAITING_FOR_APPROVAL\n- ").prints("End your turn");
    assert!(["a", "c", "d"].iter().all(|role| swarm.mail(role, "inbox/new").is_empty()));
    assert_eq!(swarm.mail(OP, "pending_approval").len(), 1);

    let id = swarm.waiting("approval");
    swarm.ctl(&format!("approve {}", &id[..12])).ok();
    swarm.ctl(&format!("approve {id}")).exits(1).warns("Unknown approval").warns("is queued now");
    swarm.next("b").ok().prints("later");
    assert!(
        swarm.only("c", "inbox/new").contains("\napproved: true\n")
            && swarm.only("a", "inbox/new").contains("\nnon-forwarding: true\n")
    );
    assert_eq!((swarm.mail("d", "inbox/new").len(), swarm.lane("t").as_str()), (1, "c"));
}

#[test]
fn a_sent_commit_survives_a_reset_and_gc_until_it_is_merged() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "precious.txt", "x").ok();
    swarm.send("a", "b", "t").ok();
    swarm.sh("a", "git reset -q --hard HEAD~1 && rm -f $(git rev-parse --git-path ORIG_HEAD) && git reflog expire --expire=now --all && git gc -q --prune=now").ok();
    swarm.next("b").ok();
    assert!(swarm.has("b", "precious.txt"));
    assert_eq!(swarm.git(OP, "for-each-ref refs/swarmforge"), "");
}

#[test]
fn rework_moves_the_card_back_with_no_copies_even_from_the_last_role() {
    let swarm = Swarm::with(&["a", "b", "c task back-all"], "");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t");
    swarm.pass("b", "c", "t");
    swarm.commit("c", "failing_test.rs", "x").ok();
    swarm.send_with("c", "b", "t", "--status fail --reason 'it crashes'").ok().lacks("HELD");
    let rework = swarm.next("b").ok().prints("ATTEMPT: 2\n").prints("NEXT_ROLE: c\n").lacks("MERGE_ONLY");
    assert_snapshot!(rework.out[rework.out.find("status: fail\n").unwrap()..], @r"
    status: fail
    delegation_id: none
    evidence:
      - no check ran
      - reason: it crashes
    actions_taken:
      - Change failing_test.rs
    files_modified:
      - failing_test.rs
    next_action: fix what the reason names, commit, and forward the task again
    ");
    assert!(swarm.lane("t") == "b" && swarm.mail("a", "inbox/new").is_empty());
}

#[test]
fn any_other_fail_or_partial_waits_for_the_operator() {
    for status in ["fail", "partial"] {
        let swarm = Swarm::abc("");
        swarm.start("a", "t");
        swarm
            .send_with("a", "b", "t", &format!("--status {status} --reason 'half done'"))
            .ok()
            .prints(&format!("HELD {status}:"));
        swarm.ctl(&format!("approve {}", swarm.waiting("failed_task"))).ok();
        swarm.next("b").ok().prints(&format!("status: {status}\n")).prints("reason: half done");
    }
}

#[test]
fn the_master_always_gets_the_finished_commit() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t");
    swarm.pass("b", "c", "t").prints("NEXT_ROLE: a\n");
    swarm.done("c").exits(2).blocked("forward-required");
    swarm.pass("c", "b", "t").prints("MERGE_ONLY: true");
    swarm.next("a").ok().prints("MERGE_ONLY: true");
    assert_eq!((swarm.head("a"), swarm.lane("t").as_str()), (swarm.head("c"), "done"));
    assert_eq!(swarm.ctl("task list --json").json()[0]["commit"], swarm.head("c"));
    swarm.commit("c", "more", "x").ok();
    swarm.send("c", "a", "t").exits(2).warns("is in lane done");
}

#[test]
fn the_self_audit_takes_two_identical_calls() {
    let swarm = Swarm::abc("self_audit = true");
    swarm.start("a", "t");
    swarm.send("a", "b", "t").ok().prints("AUDIT_REQUIRED\nHANDOFF_NOT_QUEUED\nTASK_ID: ");
    swarm.commit("a", "fix.txt", "x").ok();
    swarm.send("a", "b", "t").ok().prints("AUDIT_REQUIRED");
    swarm.send("a", "nobody", "t").exits(2);
    swarm.send("a", "b", "t").ok().prints("AUDIT_REQUIRED");
    assert!(swarm.mail(OP, "outbox").is_empty() && swarm.mail("a", "inbox/in_process").len() == 1);
    swarm.sh("a", "swarm_handoff ./tmp/draft").ok().prints("HANDOFF QUEUED");
    assert!(swarm.read(OP, ".swarmforge/board/tasks.tsv").ends_with("\t3\n"));
    swarm.note("a", "b", "one call is enough").ok().prints("HANDOFF QUEUED");
    // A task with no card cannot be counted, and its advice is shown all the same.
    swarm.commit("c", "x", "x").ok();
    swarm.send("c", "a", "cardless").ok().prints("AUDIT_REQUIRED");
}

#[test]
fn a_brief_or_a_question_can_come_through_a_pipe() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "x.txt", "x").ok();
    swarm.write("a", "tmp/draft", "type: git_handoff\nto: b\npriority: 50\ntask: t\n");
    swarm.sh("a", "cat tmp/draft | swarm_handoff /dev/stdin").exits(1).warns("Write it to ");
    swarm.sh("a", "echo Mind the cache. | swarm_handoff tmp/draft --brief /dev/stdin").ok();
    swarm.next("b").ok().prints("brief:\n  Mind the cache.");
    swarm.sh("b", "echo Which cache? | pack_dashboard_request clarify /dev/stdin").ok();
    swarm.ctl("attention").ok().prints("Which cache?");
}

#[test]
fn a_brief_goes_into_the_payload() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.send_with("a", "b", "t", "--brief tmp/missing").exits(1).warns("Brief file not found");
    swarm.write("a", "tmp/brief", "Mind the cache.\nNO_TASK\n");
    swarm.send_with("a", "b", "t", "--brief tmp/brief").ok();
    swarm.next("b").ok().prints("brief:\n  Mind the cache.\n  NO_TASK");
}

#[test]
fn a_note_in_between_does_not_make_a_repeated_handoff_new() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.commit("a", "work", "x").ok();
    swarm.send("a", "b", "t").ok();
    swarm.note("a", "b", "It is on its way").ok();
    swarm.send("a", "b", "t").ok().prints("ALREADY_QUEUED:");
    assert_eq!(swarm.mail(OP, "outbox").len(), 2);
}

#[test]
fn a_claim_that_git_clean_removed_is_not_restored_once_its_task_was_sent_on() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t");
    swarm.commit("b", "work", "x").ok();
    swarm.git("b", "clean -qxdf");
    swarm.send("b", "c", "t").ok();
    assert!(swarm.attention().is_empty());
    swarm.ctl("doctor --fix").ok();
    assert_eq!(swarm.next("b").out, "NO_TASK\n");
}

#[test]
fn a_first_role_that_gives_up_after_a_loop_is_shown_with_its_reason() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    for _ in 0..2 {
        swarm.pass("a", "b", "t");
        swarm.send_with("b", "a", "t", "--status fail --reason no").ok();
        swarm.next("a").ok();
    }
    swarm.send("a", "b", "t").ok().prints("HELD loop");
    swarm.ctl(&format!("retry {}", swarm.waiting("loop"))).ok();
    swarm.send_with("a", "b", "t", "--status fail --reason hopeless").ok().prints("HELD fail");
    swarm.ctl("attention").ok().prints("hopeless");
}
