//! The merge, and its three failures.

use crate::fixture::{OP, Swarm};

/// `a` has sent a change to `src/lib.rs` and a new `new.txt`. With `diverged`, `b` has a commit of its own.
fn inbound(diverged: bool) -> Swarm {
    let swarm = Swarm::abc("");
    swarm.write("a", "new.txt", "theirs\n");
    swarm.commit("a", "src/lib.rs", "ONE\ntwo\nthree\n").ok();
    swarm.send("a", "b", "t").ok();
    if diverged {
        swarm.commit("b", "mine.txt", "x").ok();
    }
    swarm
}

#[test]
fn the_merge_is_of_exactly_the_sent_commit_whatever_the_configuration() {
    for config in [
        "merge.ff only",
        "merge.ff false",
        "branch.swarmforge-b.mergeOptions '--squash -s ours'",
        "branch.swarmforge-b.mergeOptions --no-commit",
        "pull.twohead ours",
    ] {
        let swarm = inbound(true);
        let sent = swarm.head("a");
        swarm.commit("a", "later.txt", "x").ok();
        swarm.git(OP, &format!("config {config}"));
        swarm.write("b", "unrelated.txt", "untracked");
        swarm.write("b", "README.md", "an unrelated edit");
        swarm.next("b").ok();
        assert_eq!(
            swarm.git("b", "log -1 --format=%B"),
            format!("Merge a {} into swarmforge-b\n\nBy b.", &sent[..10]),
            "{config}"
        );
        assert_eq!(swarm.git("b", "rev-parse HEAD^2"), sent);
        assert!(
            swarm.has("b", "new.txt")
                && !swarm.has("b", "later.txt")
                && swarm.read("b", "README.md") == "an unrelated edit"
        );
    }
}

#[test]
fn a_conflict_names_its_files_keeps_the_task_and_carries_on() {
    let swarm = inbound(false);
    swarm.commit("b", "src/lib.rs", "uno\ntwo\nthree\n").ok();
    for _ in 0..2 {
        let ran = swarm.next("b").exits(1).prints("TASK_NAME: t").warns("MERGE_CONFLICT: ").warns("  - src/lib.rs\n");
        ran.warns("current tree is the structure").warns("git add");
    }
    swarm.send("b", "c", "t").exits(2).blocked("unmerged");
    swarm.sh("b", "done_with_current --force really").exits(2).blocked("unmerged");
    swarm.sh("b", "git add -A && git commit -qm Merge --no-verify").blocked("conflict-markers");
    swarm.write("b", "src/lib.rs", "UNO\ntwo\nthree\n");
    swarm.git("b", "add -A");
    swarm.next("b").exits(1).warns("resolved, and the merge is not committed");
    swarm.git("b", "commit -q --no-edit");
    swarm.next("b").ok();
    swarm.send("b", "c", "t").ok();
}

#[test]
fn what_is_in_the_way_blocks_the_merge_and_is_not_touched() {
    for diverged in [false, true] {
        for (setup, path) in [
            ("echo mine > new.txt", "new.txt"),
            ("echo mine > new.txt && echo new.txt >> $(git rev-parse --git-path info/exclude)", "new.txt"),
            ("mkdir new.txt && echo mine > new.txt/inner", "new.txt/inner"),
            ("git config merge.autoStash true && echo mine > src/lib.rs", "src/lib.rs"),
            ("echo mine > src/lib.rs && git add src", "src/lib.rs"),
        ] {
            let swarm = inbound(diverged);
            swarm.sh("b", setup).ok();
            let state = || {
                swarm.sh("b", "git rev-parse HEAD; git status --porcelain --ignored -- src new.txt; git stash list").out
            };
            let before = state();
            swarm.next("b").exits(1).prints("TASK_NAME: t").warns("MERGE_BLOCKED: ").warns(&format!("  - {path}\n"));
            assert_eq!((state(), swarm.read("b", path).as_str()), (before, "mine\n"), "{setup}");
            swarm.sh("b", "rm -rf new.txt && git reset -q --hard").ok();
            swarm.next("b").ok();
            assert_eq!(swarm.read("b", "new.txt"), "theirs\n");
        }
    }
}

#[test]
fn a_file_that_the_merge_would_not_create_is_not_in_its_way() {
    let swarm = inbound(false);
    swarm.sh("b", "git rm -q --cached README.md && git commit -qm Untrack").ok();
    swarm.next("b").ok();
    assert!(swarm.has("b", "README.md"));
}

#[test]
fn a_hook_a_signature_an_identity_or_a_lock_fails_the_merge_until_it_is_put_right() {
    for (fault, said, cure) in [
        (
            "printf '#!/bin/sh\\necho not today >&2; exit 1\\n' > .git/hooks/pre-merge-commit; chmod +x .git/hooks/*",
            "not today",
            "rm .git/hooks/pre-merge-commit",
        ),
        ("git config commit.gpgSign true; git config gpg.program false", "sign", "git config commit.gpgSign false"),
        (
            "git config --global --unset user.email; git config user.useConfigOnly true",
            "identity",
            "git config user.email a@example.invalid",
        ),
        ("touch .git/worktrees/b/index.lock", "index", "rm .git/worktrees/b/index.lock"),
    ] {
        let swarm = inbound(true);
        swarm.sh(OP, fault).ok();
        for _ in 0..2 {
            swarm.next("b").exits(1).prints("TASK_NAME: t").warns("MERGE_FAILED: ").warns(said);
        }
        swarm.waiting("failed_merge");
        swarm.sh(OP, cure).ok();
        swarm.next("b").ok();
        assert!(
            swarm.attention().is_empty()
                && swarm.git("b", "status --porcelain").is_empty()
                && swarm.has("b", "new.txt"),
            "{fault}"
        );
    }
}

#[test]
fn a_later_item_of_a_batch_cannot_be_finished_unmerged() {
    let swarm = Swarm::with(&["a", "b batch", "c"], "");
    for (task, path) in [("one", "src/lib.rs"), ("two", "two.txt")] {
        swarm.commit("a", path, "theirs\n").ok();
        swarm.send("a", "b", task).ok();
    }
    swarm.commit("b", "src/lib.rs", "ours\n").ok();
    swarm.next("b").exits(1).prints("BATCH_ITEM: 2");
    swarm.commit("b", "src/lib.rs", "both\n").ok();
    swarm.send("b", "c", "one").exits(2).blocked("unmerged");
    swarm.next("b").ok();
    swarm.send("b", "c", "one").ok();
}

#[test]
fn work_that_cannot_be_merged_can_be_sent_back_and_does_not_jam_the_next() {
    let swarm = inbound(false);
    swarm.commit("b", "src/lib.rs", "uno\n").ok();
    swarm.next("b").exits(1);
    swarm
        .send_with("b", "a", "t", "--status fail --reason 'too tangled'")
        .ok()
        .warns("saved as refs/swarmforge/checkpoints/b/");
    assert_eq!(swarm.git("b", "status --porcelain"), "");
}

#[test]
fn a_commit_that_does_not_exist_fails_the_merge_and_blocks_nothing() {
    let swarm = Swarm::abc("");
    swarm.write(
        "c",
        ".swarmforge/handoffs/inbox/new/x.handoff",
        "from: b\ntype: git_handoff\ncommit: 0123456789\n\nbody\n",
    );
    swarm.next("c").exits(1).warns("MERGE_FAILED: ").warns("no commit 0123456789");
    swarm.done("c").ok();
}

#[test]
fn merge_and_process_needs_no_project() {
    let swarm = Swarm::repo();
    swarm.sh(OP, "git switch -qc side && echo x > x && git add x && git commit -qm x && git switch -q main").ok();
    let commit = swarm.git(OP, "rev-parse --short=10 side");
    for _ in 0..2 {
        assert_eq!(
            swarm.sh(OP, &format!("cd src && merge_and_process coder {commit}")).ok().out,
            format!("MERGED: coder {commit}\n")
        );
    }
    assert!(swarm.has(OP, "x") && !swarm.has(OP, ".swarmforge"));
    swarm.sh(OP, "merge_and_process coder").exits(1);
    swarm.sh(OP, "merge_and_process coder -- --abort").exits(1).warns("MERGE_FAILED");
}

#[test]
fn the_printed_command_drops_tracked_and_staged_changes_that_block_a_merge() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "src/lib.rs", "a").ok();
    swarm.send("a", "b", "t").ok();
    swarm.commit("b", "own", "b").ok();
    swarm.sh("b", "echo x > src/lib.rs && echo x > 'new*' && git add new*").ok();
    swarm.follow("b", &swarm.next("b").exits(1).warns("MERGE_BLOCKED:"));
    swarm.next("b").ok();
}

#[test]
fn a_merge_only_item_is_not_told_to_send_itself_back() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "src/lib.rs", "a").ok();
    swarm.commit(OP, "src/lib.rs", "operator").ok();
    swarm.ctl("sync").ok();
    swarm.next("a").exits(1).warns("MERGE_CONFLICT:");
    swarm.done("a").blocked("unmerged").lacks("--status fail");
}
