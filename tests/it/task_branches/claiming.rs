//! What a claim does to the worktree, and what it takes first.

use super::TASK_BRANCHES;
use crate::fixture::{OP, Swarm};

#[test]
fn a_task_starts_from_the_trunk_as_it_is_at_its_first_claim() {
    let swarm = Swarm::with_queue("");
    swarm.ctl("task new one --text 'Do one'").ok();
    swarm.commit(OP, "later", "x").ok();
    swarm.git(OP, "switch -qc elsewhere");
    swarm.commit(OP, "not-on-the-trunk", "x").ok();
    let claim = swarm.claims("a", "one");
    assert_eq!(
        [swarm.head("a"), swarm.git(OP, "rev-parse swarm/one")],
        [(); 2].map(|()| swarm.git(OP, "rev-parse main"))
    );
    assert_eq!(swarm.git("a", "branch --show-current"), "swarmforge-a");
    assert!(
        !swarm.has("a", "tasks") && std::fs::read_to_string(claim.value("TASK_FILE").unwrap()).unwrap() == "Do one"
    );
    assert_eq!((swarm.state("one").as_str(), &swarm.card("one")["branch"]), ("working", &"swarm/one".into()));
}

#[test]
fn what_the_last_task_left_is_saved_and_removed_and_caches_stay() {
    let swarm = Swarm::with_queue("");
    swarm.commit(OP, ".gitignore", "cache/\n").ok();
    swarm.start("a", "one");
    swarm.commit("a", "sent", "x").ok();
    swarm.hand_on("a").ok();
    swarm.commit("a", "unsent", "late").ok();
    for path in ["README.md", "deep/down/untracked", "staged", "cache/warm", "tmp/notes"] {
        swarm.write("a", path, "left");
    }
    swarm.sh("a", "git add staged && git init -q cloned && echo precious > cloned/file").ok();
    let untouched = || swarm.dir("a").join("src/lib.rs").metadata().unwrap().modified().unwrap();
    let before = untouched();

    let claim = swarm.start("a", "two").warns("1 unsent commit and 3 uncommitted files");
    assert_eq!((swarm.head("a"), swarm.git("a", "status --porcelain")), (swarm.head(OP), String::new()));
    assert!(
        swarm.has("a", "cache/warm") && swarm.has("a", "tmp/notes") && !swarm.has("a", "deep") && untouched() == before
    );
    for path in ["README.md", "deep/down/untracked", "staged"] {
        assert_eq!(swarm.git(OP, &format!("show {}:{path}", claim.saved_ref())), "left");
    }
    assert_eq!(swarm.git(OP, &format!("show {}^:unsent", claim.saved_ref())), "late");
    swarm.sh("a", "cat tmp/left-*/cloned/file").ok().prints("precious");
}

#[test]
fn a_clean_switch_saves_nothing_and_a_repeat_or_a_note_touches_nothing() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    assert_eq!(swarm.start("a", "two").err, "");
    swarm.commit("a", "committed", "x").ok();
    swarm.write("a", "in-process", "x");
    swarm.commit(OP, "later", "x").ok();
    let files = || (swarm.head("a"), swarm.git("a", "status --porcelain"));
    let before = files();
    swarm.claims("a", "two");
    assert_eq!(files(), before);

    swarm.sh("a", "swarm_handoff --next --force 'scratch'").ok();
    swarm.note("b", "a", "hello").ok();
    swarm.next("a").ok().prints("hello");
    assert_eq!(files(), before);
    swarm.commit("a", "beside-a-note", "x").ok();
    swarm.done("a").ok();
    swarm.start("a", "three").warns("1 unsent commit");
}

#[test]
fn ignored_files_neither_vanish_under_a_tasks_files_nor_pass_for_another_tasks() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.commit("a", ".gitignore", "built\n").ok();
    swarm.write("a", "built", "by one");
    swarm.hand_on("a").ok();
    let claim = swarm.start("a", "two");
    assert_eq!(
        (swarm.has("a", "built"), swarm.git(OP, &format!("show {}:built", claim.saved_ref()))),
        (false, "by one".into())
    );
    swarm.commit("a", "built", "by two").ok();
    swarm.hand_on("a").ok();

    swarm.claims("b", "one");
    swarm.write("b", "built", "by b");
    swarm.hand_on("b").ok();
    let claim = swarm.claims("b", "two");
    assert_eq!(
        [swarm.read("b", "built"), swarm.git(OP, &format!("show {}:built", claim.saved_ref()))],
        ["by two", "by b"]
    );
}

#[test]
fn a_worker_that_has_left_its_branch_or_is_in_a_rebase_loses_nothing() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "src/lib.rs", "by one\n");
    swarm.commit("a", "src/lib.rs", "unsent\n").ok();
    let unsent = swarm.head("a");
    swarm.commit(OP, "src/lib.rs", "by the operator\n").ok();
    swarm.sh("a", "git rebase -q main").exits(1);
    swarm.start("a", "two").warns(&format!("refs/swarmforge/unsent/a/{unsent}"));
    swarm.sh("a", "git status").ok().prints("On branch swarmforge-a").lacks("rebas");
}

#[test]
fn work_goes_by_the_cards_priority_and_then_its_age() {
    let swarm = Swarm::with_queue("");
    for task in ["old", "young", "urgent", "raised"] {
        swarm.ctl(&format!("task new {task} --priority {}", if task == "urgent" { 10 } else { 50 })).ok();
    }
    for (task, drafted) in [("urgent", 99), ("old", 99), ("young", 0)] {
        swarm.claims("a", task);
        swarm.send_draft("a", format!("type: git_handoff\nto: b\npriority: {drafted}\ntask: {task}\n"), "").ok();
    }
    swarm.claims("b", "urgent").prints("PRIORITY: 10");
    swarm.hand_on("b").ok();
    swarm.claims("b", "old");
    swarm.sh("b", "swarm_handoff --to a --status fail --reason no").ok();
    swarm.claims("a", "old");
    swarm.hand_on("a").ok();
    swarm.claims("a", "raised");
    swarm.hand_on("a").ok();
    swarm.ctl("task set raised --priority 20").ok();
    for task in ["raised", "old", "young"] {
        swarm.claims("b", task);
        swarm.hand_on("b").ok();
    }
}

#[test]
fn each_task_gets_a_valid_branch_of_its_own() {
    let swarm = Swarm::with_queue("");
    swarm.git(OP, "branch swarm/taken");
    let names = ["Fix it?", "fix-it", "taken", "yarn.lock", "@{~}"];
    for name in names {
        swarm.ctl(&format!("task new '{name}'")).ok();
    }
    for (index, name) in names.iter().enumerate() {
        assert_eq!(swarm.claims("a", name).err, "");
        swarm.commit("a", &format!("file-{index}"), "x").ok();
        swarm.hand_on("a").ok();
    }
    for (index, name) in names.iter().enumerate() {
        let branch = swarm.card(name)["branch"].as_str().unwrap().to_owned();
        assert_eq!(swarm.git(OP, &format!("diff --name-only main {branch}")), format!("file-{index}"));
    }
    assert_eq!(swarm.git(OP, "rev-parse swarm/taken"), swarm.head(OP));
}

#[test]
fn a_task_goes_on_where_its_branch_cannot_be_made() {
    let swarm = Swarm::with_queue("");
    swarm.git(OP, "branch swarm");
    swarm.start("a", "one").warns("the branch swarm/one could not be set");
    swarm.commit("a", "one", "x").ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "one"));
}

#[test]
fn the_operators_commits_join_at_the_next_claim_and_are_no_roles_own() {
    let swarm = Swarm::with_queue("[role.b]\nwrites = ['src/']\n");
    swarm.start("a", "one");
    swarm.git(OP, "switch -q swarm/one");
    swarm.commit(OP, "by-hand", "x").ok();
    let by_hand = swarm.head(OP);
    swarm.commit("a", "by-a", "x").ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "one");
    assert!(swarm.has("b", "by-hand") && swarm.has("b", "by-a"));
    swarm.hand_on("b").ok();
    assert_eq!((swarm.head(OP), swarm.git(OP, "status --porcelain")), (by_hand, String::new()), "it is checked out");

    swarm.commit(OP, "after-the-end", "x").ok();
    swarm.ctl("land").ok().prints("the branch swarm/one stays");
    assert_eq!(swarm.git(OP, "diff --name-only main^ main"), "after-the-end\nby-a\nby-hand");
}

#[test]
fn a_deleted_branch_is_made_again_and_its_commits_outlive_a_garbage_collection() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.commit("a", "work", "x").ok();
    swarm.hand_on("a").ok();
    swarm.start("a", "two");
    swarm.sh(OP, "git branch -qD swarm/one && git reflog expire --expire=now --all && git gc -q --prune=now").ok();
    swarm.claims("b", "one").warns("the branch swarm/one was gone");
    assert!(swarm.has("b", "work") && swarm.git(OP, "rev-parse swarm/one") == swarm.head("b"));
}

#[test]
fn sync_merges_into_each_unfinished_task_at_its_next_claim() {
    let swarm = Swarm::with_queue("[role.b]\nwrites = []\n");
    swarm.start("a", "one");
    swarm.commit("a", "src/lib.rs", "by a\n").ok();
    swarm.commit(OP, "src/lib.rs", "by the operator\n").ok();
    swarm.ctl("sync").ok().prints("1 unfinished task");
    swarm.claims("a", "one");
    assert_eq!(swarm.read("a", "src/lib.rs"), "by a\n", "work in process is not touched");
    swarm.hand_on("a").ok();

    swarm.next("b").exits(1).warns("MERGE_CONFLICT: the trunk").warns("The inbound tree is the structure");
    swarm.hand_on("b").blocked("unmerged");
    swarm.commit("b", "src/lib.rs", "by both\n").ok();
    swarm.hand_on("b").ok();
    swarm.ctl("land").ok();
    assert_eq!(swarm.read(OP, "src/lib.rs"), "by both\n");

    swarm
        .sh(OP, "git switch -qc side && echo x > aside && git add -A && git commit -qm Aside && git switch -q main")
        .ok();
    swarm.ctl("task new two").ok();
    swarm.sh(OP, "swarmctl sync side && git branch -qD side").ok();
    swarm.claims("a", "two");
    assert!(swarm.has("a", "aside") && swarm.mail("b", "inbox/new").is_empty());
}

#[test]
fn a_claim_that_git_cannot_switch_for_takes_nothing_and_tells_the_operator() {
    let swarm = Swarm::with_queue("");
    swarm.ctl("task new one").ok();
    swarm.write(OP, ".git/worktrees/a/index.lock", "");
    swarm.next("a").exits(1).warns("MERGE_FAILED:").warns("index.lock").lacks("TASK:");
    swarm.waiting("failed_merge");
    swarm.sh(OP, "rm .git/worktrees/a/index.lock").ok();
    swarm.claims("a", "one");
    assert!(swarm.attention().is_empty());
}

#[test]
fn a_claim_is_known_without_its_file() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.commit("a", "work", "x").ok();
    swarm.git("a", "clean -fdxq");
    swarm.pass_through("one");
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "work"));
}

fn with_submodule() -> Swarm {
    let swarm = Swarm::repo();
    swarm.sh(OP, "git config --global protocol.file.allow always && git clone -q . ../library").ok();
    swarm.sh(OP, "git submodule -q add ../library vendor").ok();
    swarm.init(&["a", "b"], TASK_BRANCHES)
}

#[test]
fn a_submodule_follows_the_task() {
    let swarm = with_submodule();
    swarm.start("a", "one");
    swarm.sh("a", "git submodule -q update --init && echo left > vendor/README.md").ok();
    swarm.sh("a", "git format-patch --root -1 --stdout $(git rev-list --max-parents=0 HEAD) | git am").exits(128);
    swarm.ctl("task cancel one").ok();
    let claim = swarm.start("a", "two").warns("in the submodule");
    assert_eq!(swarm.git("a", &format!("-C vendor show {}:README.md", claim.saved_ref())), "left");
    swarm.sh("a", "git status").ok().prints("working tree clean").lacks("am session");
}

#[test]
fn a_sync_during_a_claim_is_not_lost_and_says_how_to_have_it_at_once() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.commit(OP, "first", "x").ok();
    swarm.ctl("sync").ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "one");
    swarm.commit(OP, "second", "x").ok();
    swarm.ctl("sync").ok();
    swarm.sh("b", "swarm_handoff --to a --status fail --reason no").ok();
    swarm.claims("a", "one");
    assert!(swarm.has("a", "second"));

    swarm.commit(OP, "third", "x").ok();
    swarm.sh(OP, swarm.ctl("sync").ok().out.split_once("now: ").unwrap().1).ok();
    swarm.sh("a", swarm.claims("a", "one").value("FEEDBACK").unwrap().trim_start_matches("Run: ")).ok();
    assert!(swarm.has("a", "third"));
}
