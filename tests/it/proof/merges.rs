//! Merges that are killed half-way, refused by git, or in conflict.

use std::os::unix::process::CommandExt;

use super::{assert_healthy, script};
use crate::fixture::{OP, Ran, Swarm};

/// a's commit, which changes, deletes and adds files, waits for b.
fn inbound(b_commits: Option<&str>) -> Swarm {
    let swarm = Swarm::abc("");
    swarm.start("a", "one");
    swarm
        .sh("a", "git rm -q docs/guide.md && echo a > README.md && mkdir new && echo 1 > new/1 && echo 2 > new/2.slow")
        .ok();
    swarm.commit("a", "src/lib.rs", "from a\n").ok();
    swarm.send("a", "b", "one").ok();
    if let Some(path) = b_commits {
        swarm.commit("b", path, "from b\n").ok();
    }
    swarm
}

/// Where in a merge git runs a program of the user's, and the line that makes that program go off there.
const MOMENTS: [(&str, &str); 7] = [
    ("smudge", ""),
    ("post-index-change", "[ -e new/1 ] || exit 0"),
    ("pre-merge-commit", ""),
    ("prepare-commit-msg", ""),
    ("commit-msg", ""),
    ("reference-transaction", "grep -q refs/heads/ || exit 0"),
    ("post-merge", ""),
];

/// Runs `ready_for_next` with `blow` set to strike once at a moment. Returns whether it did.
fn strike(swarm: &Swarm, (moment, guard): (&str, &str), blow: &str) -> bool {
    let (file, armed) = (swarm.root.join(".git/hooks").join(moment), swarm.home().join("armed"));
    let pass_on = if moment == "smudge" { "cat" } else { "" };
    let _ = std::fs::remove_file(&file);
    script(&file, &format!("{guard}\nif rm ~/armed 2>/dev/null; then {blow}; fi\n{pass_on}"));
    swarm.write(OP, ".git/info/attributes", "*.slow filter=slow\n");
    if moment == "smudge" {
        swarm.git(OP, &format!("config filter.slow.smudge {}", file.display()));
    }
    std::fs::write(&armed, "").unwrap();
    // In a process group of its own, `kill 0` reaches the helper and its children alone.
    let mut shell = swarm.command("b", "sh");
    shell.args(["-c", "HELPER=$$ exec ready_for_next"]).process_group(0);
    Ran::run("b$ ready_for_next", shell);
    std::fs::remove_file(armed).is_err()
}

fn sweep(blow: &str) {
    for (b_commits, moments) in [(None, 4), (Some("own"), 7), (Some("src/lib.rs"), 2)] {
        let swarm = inbound(b_commits);
        swarm.write("b", "notes", "untracked\n");
        let before = super::image::Image::take(&swarm.root);
        let mut struck = 0;
        for moment in MOMENTS {
            before.restore();
            struck += usize::from(strike(&swarm, moment, blow));
            let ran = Ran { line: format!("ready_for_next after {moment:?}, {b_commits:?}"), ..swarm.next("b") };
            if b_commits == Some("src/lib.rs") {
                ran.exits(1).warns("MERGE_CONFLICT:").warns("- src/lib.rs").prints("TASK_NAME: one");
                swarm.sh("b", "echo both > src/lib.rs && git add src && git commit -q --no-edit").ok();
            } else {
                ran.ok().prints("TASK_NAME: one");
            }
            assert_eq!(swarm.git("b", "status --porcelain"), "?? notes", "{moment:?}, {b_commits:?}");
            assert_eq!(swarm.git("b", "rev-list --count --merges HEAD"), if b_commits.is_some() { "1" } else { "0" });
            assert!(swarm.has("b", "new/2.slow") && !swarm.has("b", "docs/guide.md"));
            assert!(!swarm.has(OP, ".git/worktrees/b/MERGE_HEAD"), "{moment:?}, {b_commits:?}");
            swarm.send("b", "c", "one").ok();
            assert_healthy(&swarm);
        }
        assert_eq!(struck, moments, "{b_commits:?}");
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_merge_is_carried_on_after_the_helper_and_git_are_killed_in_it() {
    sweep("kill -9 0");
}

#[test]
fn a_merge_is_carried_on_after_only_the_helper_is_killed_in_it() {
    sweep("kill -9 $HELPER");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_merge_is_carried_on_after_only_git_is_killed_in_it() {
    sweep(
        "git=$PPID; until [ $(ps -o ppid= -p $git) = $HELPER ]; do git=$(($(ps -o ppid= -p $git))); done; kill -9 $git",
    );
}

#[test]
fn the_shared_lock_that_a_killed_merge_left_is_removed_unless_refs_are_being_packed() {
    for (files, stays) in [("packed-refs.lock", false), ("packed-refs.lock packed-refs.new", true)] {
        let swarm = inbound(Some("own"));
        assert!(strike(&swarm, MOMENTS[6], &format!("cd ../../.git; touch {files}; kill -9 0")));
        swarm.next("b").ok();
        assert_eq!(swarm.has(OP, ".git/packed-refs.lock"), stays);
    }
}

#[test]
fn edits_made_after_a_killed_merge_are_saved_under_a_printed_ref() {
    let swarm = inbound(Some("own"));
    assert!(strike(&swarm, MOMENTS[0], "kill -9 0"));
    swarm.write("b", "README.md", "typed after the kill\n");
    let ran = swarm.next("b").ok();
    let saved = ran.err.split_whitespace().find(|word| word.starts_with("refs/swarmforge/")).expect(&ran.err);
    assert_eq!(swarm.git("b", &format!("show {saved}:README.md")), "typed after the kill");
}

#[test]
fn a_second_kill_while_the_worktree_is_saved_leaves_no_copy_of_the_index_behind() {
    let swarm = inbound(Some("own"));
    assert!(strike(&swarm, MOMENTS[0], "kill -9 0"));
    swarm.write("b", "typed.slow", "typed after the kill\n");
    swarm.git(OP, &format!("config filter.slow.clean {}", swarm.root.join(".git/hooks/smudge").display()));
    assert!(strike(&swarm, (MOMENTS[0].0, "case $GIT_INDEX_FILE in *scratch*) ;; *) exec cat;; esac"), "kill -9 0"));
    let copies = || swarm.sh(OP, "find .git -name 'swarmforge-scratch-*'").out.lines().count();
    assert_eq!(copies(), 1);
    swarm.next("b").ok().prints("TASK_NAME: one");
    assert_eq!(copies(), 0);
}

#[test]
fn what_is_in_a_merges_way_is_named_and_left_alone_and_the_task_is_kept() {
    for (obstacle, path, clear) in [
        ("mkdir new && echo mine > new/1", "new/1", "rm new/1"),
        ("mkdir new && echo mine > new/1 && echo new > .gitignore", "new/1", "rm new/1"),
        ("echo mine > README.md", "README.md", "git checkout README.md"),
        ("echo mine > own && git add own", "own", "git commit -qm Own"),
    ] {
        let swarm = inbound(Some("own"));
        swarm.sh("b", &format!("echo unrelated > notes && {obstacle}")).ok();
        let ran = swarm.next("b").exits(1).warns("MERGE_BLOCKED:").warns(&format!("- {path}"));
        ran.prints("TASK_NAME: one").lacks("MERGE_CONFLICT").lacks("- notes");
        assert_eq!(swarm.read("b", path), "mine\n");
        swarm.done("b").blocked("unmerged");
        swarm.sh("b", clear).ok();
        swarm.next("b").ok().prints("TASK_NAME: one");
        assert_eq!((swarm.read("b", "new/1"), swarm.read("b", "notes")), ("1\n".into(), "unrelated\n".into()));
    }
}

#[test]
fn staging_everything_does_not_get_conflict_markers_past_the_commit_or_the_send() {
    let swarm = inbound(Some("src/lib.rs"));
    swarm.next("b").exits(1).warns("MERGE_CONFLICT:");
    swarm.send("b", "c", "one").blocked("unmerged");
    swarm.sh("b", "git add -A && git commit --no-edit").blocked("conflict-markers");
    swarm.sh("b", "git commit --no-edit --no-verify").blocked("conflict-markers");
    swarm.git("b", "-c core.hooksPath=/dev/null commit -q --no-edit");
    swarm.send("b", "c", "one").blocked("conflict-markers");
    swarm.commit("b", "src/lib.rs", "both\n").ok();
    swarm.send("b", "c", "one").ok();
}

#[test]
fn the_stash_that_all_worktrees_share_is_never_touched() {
    let swarm = inbound(Some("own"));
    swarm.git(OP, "config merge.autoStash true");
    for role in ["b", "c"] {
        swarm.sh(role, &format!("echo {role} > README.md && git stash -q")).ok();
    }
    let stashes = || swarm.git(OP, "stash list --format=%H");
    let before = stashes();
    swarm.write("b", "README.md", "in the way\n");
    swarm.next("b").exits(1).warns("MERGE_BLOCKED:");
    swarm.sh("b", "git checkout README.md && echo edited > own").ok();
    swarm.next("b").ok();
    swarm.ctl("task cancel one").ok();
    assert_eq!((stashes(), before.lines().count()), (before.clone(), 2));
    assert_eq!(swarm.read("b", "own"), "edited\n");
}

#[test]
fn a_sent_commit_outlives_a_reset_and_a_garbage_collection() {
    let swarm = inbound(None);
    swarm.sh("a", "git reset -q --hard HEAD^ && git reflog expire --expire=now --all && git gc -q --prune=now").ok();
    swarm.next("b").ok();
    assert_eq!(swarm.read("b", "src/lib.rs"), "from a\n");
    assert_eq!(swarm.git(OP, "for-each-ref refs/swarmforge/pins"), "");
}

#[test]
fn a_restarted_agent_gets_the_same_task_and_no_second_merge() {
    let swarm = inbound(Some("own"));
    let (first, head) = (swarm.next("b").ok(), swarm.head("b"));
    assert_eq!((swarm.next("b").ok().out, swarm.head("b")), (first.out, head));
}
