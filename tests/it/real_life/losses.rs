//! Work and words that must not be lost in silence.

use super::{KINDS, both};
use crate::fixture::{OP, Swarm, available};

#[test]
fn a_commit_on_a_detached_head_is_saved_before_its_deleted_worktree_is_made_anew() {
    for swarm in both("") {
        swarm.git("b", "checkout -q --detach");
        swarm.commit("b", "work.txt", "only here").ok();
        std::fs::remove_dir_all(swarm.dir("b")).unwrap();
        let saved = swarm.ctl("doctor --fix").ok().saved_ref();
        assert_eq!(swarm.git(OP, &format!("show {saved}:work.txt")), "only here");
    }
}

#[test]
fn a_git_clean_in_the_main_checkout_is_reported_with_the_commits_that_are_left() {
    for swarm in both("approve = ['a']\n") {
        swarm.start("a", "t");
        swarm.commit("a", "work.txt", "held").ok();
        let commit = swarm.head("a");
        swarm.hand_on("a").ok();
        swarm.git(OP, "clean -fdxq");

        let item = swarm.item("broken");
        assert!(item.summary.contains("vanished") && item.summary.contains(&commit[..10]), "{item:?}");
        swarm.ctl("doctor").exits(1).prints(&commit[..10]);
        swarm.sh(OP, &item.commands[0]).ok().prints(&commit);
        swarm.sh(OP, &item.commands[1]).ok();
        assert!(swarm.attention().is_empty());
        swarm.ctl("log").ok().prints("vanished");
        swarm.start("a", "t");
    }
}

#[test]
fn a_damaged_state_is_restored_from_the_journal_and_the_rest_is_named() {
    for swarm in both("flow = 'hierarchy'\n[role.a]\norchestrator = true\n") {
        swarm.ctl("anchor add --priority critical 'Never touch billing'").ok();
        swarm.ctl("anchor add Outdated && swarmctl anchor remove anchor-2").ok();
        swarm.start("a", "t");
        swarm.hand_on("a").ok();
        swarm.claims("b", "t");
        swarm.sh("b", "echo Which? > tmp/q && pack_dashboard_request clarify tmp/q").ok();
        swarm.ctl("answer t 'Use UTC' && swarmctl pause a").ok();
        let anchors = swarm.ctl("anchor list --json").ok().json();

        swarm.write(OP, ".swarmforge/state/live.json", "{\"roles\": {");
        let mended = swarm.ctl("doctor --fix").ok();
        mended.warns("1 anchor, 1 answer, 1 delegation and 1 pause").warns("Not restored: allowances");
        assert_eq!(swarm.ctl("anchor list --json").ok().json(), anchors);
        swarm.ctl("anchor add New").ok().prints("anchor-3");
        swarm.sh("a", "swarmctl check src/lib.rs").blocked("delegated");
        assert_eq!(swarm.role("a")["state"], "paused");
        swarm.next("b").ok().prints("ANSWER: Use UTC").prints("NEXT_ROLE: a");
        swarm.hand_on("b").ok();
        swarm.ctl("resume").ok();
        swarm.claims("a", "t");
        swarm.done("a").ok();
        assert_eq!(swarm.lane("t"), "done");
    }
}

#[test]
fn a_disk_fault_in_a_worktree_is_reported_as_what_it_is() {
    if !available("strace") {
        return;
    }
    for swarm in both("") {
        swarm.ctl("task new t").ok();
        swarm.deliver();
        let mail = swarm.mail("a", "inbox/new").remove(0);
        let calls = "rename,renameat,renameat2,unlink,unlinkat";
        let failing = format!("strace -f -o /dev/null -P {} -e inject={calls}:error=EIO", mail.display());
        swarm.sh("a", &format!("{failing} ready_for_next")).exits(1).warns("Input/output error").lacks("sandbox");
        swarm.sh(OP, &format!("{failing} swarmctl doctor --fix")).exits(1).prints("Input/output error");
        swarm.ctl("doctor --fix").ok();
        swarm.claims("a", "t");
        assert_eq!(swarm.events("claimed").len(), 1);
    }
}

#[test]
fn an_audit_that_fails_is_not_taken_for_a_clean_one() {
    let swarm = Swarm::with(&["a", "b"], "flow = 'hierarchy'\n[role.a]\norchestrator = true\n");
    swarm.start("a", "t");
    swarm.hand_on("a").ok();
    swarm.claims("b", "t");
    swarm.sneak("a", "src/lib.rs", "behind the hooks' back");
    let tree = swarm.git("a", "rev-parse HEAD^{tree}");
    std::fs::remove_file(swarm.root.join(format!(".git/objects/{}/{}", &tree[..2], &tree[2..]))).unwrap();
    swarm.hand_on("b").ok();
    swarm.next("a");
    assert!(swarm.item("breach").summary.contains("is unknown"));
}

#[test]
fn an_exclude_file_that_cannot_be_read_is_reported_and_left_alone() {
    let swarm = Swarm::repo();
    // A link to itself cannot be read, not even by root.
    swarm.sh(OP, "mkdir -p .git/info && cd .git/info && rm -f exclude && ln -s exclude exclude").ok();
    swarm.ctl("init").exits(1).warns("info/exclude");
    assert!(swarm.root.join(".git/info/exclude").is_symlink());
}

#[test]
fn one_stray_byte_spoils_no_other_letter_and_is_mentioned() {
    for kind in KINDS {
        let swarm = Swarm::repo().chain(kind);
        std::fs::write(swarm.home().join("text"), ["Größe 日本\ncaf".as_bytes(), b"\xe9\n"].concat()).unwrap();
        for (name, source) in [("file", "~/text"), ("piped", "- < ~/text")] {
            swarm.ctl(&format!("task new {name} --file {source}")).ok().warns("not UTF-8, first in line 2");
            swarm.ctl(&format!("task show {name}")).ok().prints("Größe 日本").prints("café");
        }
        swarm.sh(OP, "echo Größe | swarmctl task new clean --file -").ok().lacks("NOTICE");
    }
}

#[test]
fn a_claim_that_travels_through_the_shared_stash_is_not_served_to_a_second_role() {
    for swarm in both("") {
        swarm.start("a", "t");
        swarm.git("a", "stash -q --all");
        swarm.git("b", "stash pop -q");
        swarm.next("b").ok().prints("NO_TASK").warns("was delivered to a");
        swarm.claims("a", "t");
        swarm.commit("a", "work.txt", "once").ok();
        swarm.land_from_a("t");
    }
}

#[test]
fn an_agent_that_has_amended_the_first_commit_can_go_on() {
    for swarm in both("") {
        swarm.start("a", "t");
        swarm.commit("a", "work.txt", "a's").ok();
        swarm.hand_on("a").ok();
        swarm.claims("b", "t");
        swarm.git("b", "reset -q --hard $(git rev-list --max-parents=0 HEAD) && git commit -q --amend -m Reworded");
        swarm.hand_on("b").blocked("unmerged");
        swarm.claims("b", "t");
        swarm.finish_and_land();
        assert_eq!(swarm.read(OP, "work.txt"), "a's");
    }
}

#[test]
fn a_commit_that_is_dropped_in_the_middle_of_a_rebase_is_saved_and_those_to_come_are_not() {
    for swarm in both("") {
        for name in ["first", "second"] {
            swarm.commit("a", name, name).ok();
        }
        swarm.sh("a", "git rebase --exec false HEAD~2").exits(1);
        swarm.commit("a", "dropped.txt", "dropped").ok();
        swarm.git("a", "reset -q --hard HEAD~1");
        let saved = swarm.next("a").ok().lacks("second").saved_ref();
        assert_eq!(swarm.git(OP, &format!("show {saved}:dropped.txt")), "dropped");
    }
}

#[test]
fn an_agent_that_amends_the_operators_commit_is_not_told_to_undo_that_commit() {
    for swarm in both("[role.a]\nwrites = ['docs/']") {
        swarm.start("a", "t");
        swarm.sh("a", "echo more >> docs/guide.md && git commit -qa --amend -m 'Mine now'").ok();
        swarm.claims("a", "t");
        swarm.land_from_a("t");
        assert!(swarm.has(OP, "roles.tsv") && swarm.read(OP, "docs/guide.md").ends_with("more\n"));
    }
}

#[test]
fn an_edit_that_the_index_hides_is_saved_before_a_claim_removes_it() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let swarm = Swarm::with_queue("");
        swarm.start("a", "one");
        swarm.commit("a", "README.md", "one's\n").ok();
        swarm.sh("a", &format!("git update-index {flag} README.md && echo hidden >> README.md")).ok();
        swarm.hand_on("a").ok();
        let saved = swarm.start("a", "two").saved_ref();
        assert_eq!(swarm.git(OP, &format!("show {saved}:README.md")), "one's\nhidden");
    }
}
