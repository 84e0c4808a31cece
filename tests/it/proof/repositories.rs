//! One card's whole way, past every gate, with both kinds of branches, in each kind of repository and under each kind
//! of path.

use super::assert_healthy;
use crate::fixture::{OP, Swarm};

const SETTINGS: &str = "[role.a]\nwrites = ['src/']\n[[check]]\nname = 'built'\nrun = 'test -f src/lib.rs'\n";

/// The gates, a true merge with a conflict, a fast-forward, a checkpoint and a landing.
fn whole_way(swarm: &Swarm) {
    swarm.start("a", "one");
    swarm.sh("a", "swarmctl check README.md").blocked("writes");
    swarm.write("a", "README.md", "not a's\n");
    for commit in ["-a", "--only README.md", "-a --no-verify"] {
        swarm.sh("a", &format!("git commit -qm Stray {commit}")).blocked("writes");
    }
    swarm.sneak("a", "README.md", "not a's\n");
    swarm.follow("a", &swarm.send("a", "b", "one").blocked("writes"));
    swarm.write("a", "src/né w.txt", "new\n");
    swarm.commit("a", "src/lib.rs", "from a\n").ok();
    assert!(swarm.git("a", "log -1 --format=%B").ends_with("By a."));
    swarm.write("a", "src/lib.rs", "left out\n");
    swarm.send("a", "b", "one").blocked("uncommitted");
    swarm.git("a", "checkout -q src/lib.rs");
    swarm.sh("a", "cd src && swarm_handoff.sh ./tmp/draft").ok().prints("HANDOFF QUEUED:");

    swarm.commit("b", "src/lib.rs", "from b\n").ok();
    swarm.sh("b", "cd src && ready_for_next.sh").exits(1).warns("MERGE_CONFLICT:").prints("built: pass");
    assert!(swarm.only("b", "inbox/in_process").contains("artifacts: src/lib.rs,src/né w.txt"));
    swarm.sh("b", "git commit -qa --no-edit").blocked("conflict-markers");
    swarm.commit("b", "src/lib.rs", "from both\n").ok();
    swarm.next("b").ok();
    swarm.done("b").blocked("forward-required");
    swarm.write("b", "src/draft.txt", "unsaved\n");
    let saved = swarm.ctl("checkpoint create b").ok().out;
    swarm
        .sh("b", &format!("rm src/draft.txt && swarmctl checkpoint restore {} && rm src/draft.txt", saved.trim()))
        .ok();
    swarm.send("b", "a", "one").ok();

    swarm.next("a").ok().prints("MERGE_ONLY: true");
    swarm.done("a").ok();
    assert_eq!(swarm.head("a"), swarm.head("b"));
    swarm.ctl("land").ok();
    assert_eq!(swarm.read(OP, "src/lib.rs"), "from both\n");
    assert_eq!(swarm.git(OP, "diff --name-only HEAD swarmforge-b -- src tasks README.md docs"), "");
    assert_eq!(swarm.git(OP, "for-each-ref refs/swarmforge/pins"), "");
    assert_healthy(swarm);
    swarm.git(OP, "fsck --no-dangling");
}

/// The same project goes over to task branches: a switch, a batch, a conflict, its rework and a revert.
fn whole_way_on_task_branches(swarm: &Swarm) {
    swarm.commit(OP, ".swarmforge/config.toml", &format!("branches = 'task'\n{SETTINGS}")).ok();
    let start = swarm.head(OP);
    swarm.start("a", "first");
    swarm.write("a", "src/fïrst.txt", "first\n");
    swarm.commit("a", "src/lib.rs", "first\n").ok();
    swarm.pass_through("first");
    swarm.write("a", "src/left.txt", "left behind\n");
    swarm.start("a", "second").warns("1 uncommitted file");
    assert!(!swarm.has("a", "src/fïrst.txt") && !swarm.has("a", "src/left.txt"));
    swarm.commit("a", "src/lib.rs", "second\n").ok();
    swarm.pass_through("second");
    swarm.ctl("task diff second").ok().prints("+second");

    swarm.ctl("land").exits(1).prints("Landed first").prints("second goes back to a");
    swarm.next("a").exits(1).warns("MERGE_CONFLICT:");
    swarm.commit("a", "src/lib.rs", "first and second\n").ok();
    swarm.pass_through("second");
    swarm.ctl("land").ok();
    assert_eq!([swarm.read(OP, "src/lib.rs"), swarm.read(OP, "src/fïrst.txt")], ["first and second\n", "first\n"]);
    swarm.ctl("task revert second").ok();
    assert_eq!((swarm.read(OP, "src/lib.rs").as_str(), swarm.subjects(&format!("{start}..")).len()), ("first\n", 3));
    assert_eq!(swarm.git(OP, "status --porcelain"), "");
    assert_healthy(swarm);
    swarm.git(OP, "fsck --no-dangling");
}

fn in_repository(swarm: Swarm) -> Swarm {
    let swarm = swarm.init(&["a", "b"], SETTINGS);
    whole_way(&swarm);
    whole_way_on_task_branches(&swarm);
    swarm
}

fn after(setup: &str) -> Swarm {
    let swarm = Swarm::repo();
    swarm.sh(OP, setup).ok();
    in_repository(swarm)
}

/// A clone of a repository with some history.
fn cloned(options: &str) -> Swarm {
    after(&format!(
        "echo 2 >> docs/guide.md && git commit -qam Two && git config uploadpack.allowFilter true
         mkdir ../origin && mv .git ../origin && rm -r ./* && git clone -q {options} \"file://$PWD/../origin\" ."
    ))
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn reftable() {
    let swarm = Swarm::folder("project");
    if swarm.has_git(45) {
        assert!(in_repository(swarm.seeded("git init -q --ref-format=reftable")).has(OP, ".git/reftable"));
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn sha_256() {
    assert_eq!(
        in_repository(Swarm::folder("project").seeded("git init -q --object-format=sha256")).head("a").len(),
        64
    );
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn split_index() {
    let swarm = after("git config core.splitIndex true && git config index.version 4");
    swarm.sh(OP, "ls .git/worktrees/a/sharedindex.*").ok();
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn sparse_index() {
    let swarm = Swarm::repo();
    swarm.write(OP, "roles.tsv", "role\na\nb\n");
    swarm.commit(OP, ".swarmforge/config.toml", SETTINGS).ok();
    swarm.sh(OP, "git sparse-checkout set --cone --sparse-index src && swarmctl init && git add -A").ok();
    swarm.git(OP, "commit -qm Prompts");
    whole_way(&swarm);
    whole_way_on_task_branches(&swarm);
    assert!(!swarm.has("a", "docs") && swarm.git("a", "ls-files --sparse").contains("docs/\n"));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_queue_outlives_a_sparse_checkout_once_doctor_has_seen_it() {
    let swarm = Swarm::abc("");
    swarm.git("b", "sparse-checkout set --cone src");
    swarm.ctl("doctor").exits(1);
    swarm.ctl("doctor --fix").ok();
    swarm.note("a", "b", "hello").ok();
    swarm.deliver();
    swarm.git("b", "sparse-checkout reapply");
    swarm.next("b").ok().prints("hello");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn shallow() {
    assert_eq!(cloned("--depth 1").git("a", "rev-parse --is-shallow-repository"), "true");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn blobless() {
    assert!(cloned("--filter=blob:none").git("a", "rev-list --objects --missing=print HEAD").contains('?'));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn treeless() {
    assert_eq!(cloned("--filter=tree:0").git("a", "config remote.origin.partialCloneFilter"), "tree:0");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn filtered() {
    let swarm = after(
        "for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done; git config filter.rot.required true
         echo '*.txt filter=rot' > .gitattributes",
    );
    assert_eq!(
        (swarm.git(OP, "show 'HEAD:src/né w.txt'"), swarm.read("b", "src/né w.txt")),
        ("arj".into(), "new\n".into())
    );
}

const LIBRARY: &str = "git config --global protocol.file.allow always && git clone -q . ../library";

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn with_a_submodule() {
    let swarm = after(&format!("{LIBRARY} && git submodule -q add ../library vendor"));
    swarm.start("a", "two");
    swarm.sh("a", "git submodule -q update --init && git -C vendor commit -q --allow-empty -m Newer").ok();
    swarm.sh("a", "git commit -qam 'Move the submodule'").blocked("writes").warns("vendor");
    swarm.sh("a", "cd vendor && ready_for_next").ok().prints("TASK_NAME: two");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn inside_a_submodule() {
    let mut swarm = Swarm::repo();
    swarm.sh(OP, &format!("{LIBRARY} && git submodule -q add ../library inner")).ok();
    swarm.root.push("inner");
    in_repository(swarm);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_long_path() {
    in_repository(Swarm::folder(&vec!["long-".repeat(40); 3].join("/")).seeded("git init -q"));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_path_with_spaces_accents_and_quotes() {
    in_repository(Swarm::folder("mes projets/l'été \"à\" $HOME #1; 日本").seeded("git init -q"));
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_symlinked_project_and_symlinked_worktrees() {
    let mut swarm = Swarm::repo();
    swarm.sh(OP, "ln -s project ../link && mkdir ../elsewhere && ln -s ../elsewhere .worktrees").ok();
    swarm.root.set_file_name("link");
    in_repository(swarm);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_moved_project_carries_on_after_doctor() {
    let mut swarm = Swarm::abc("");
    swarm.start("a", "one");
    swarm.pass("a", "b", "one");
    let moved = swarm.root.with_file_name("moved");
    std::fs::rename(std::mem::replace(&mut swarm.root, moved.clone()), moved).unwrap();
    swarm.ctl("doctor --fix").ok();
    swarm.pass("b", "c", "one").prints("TASK_NAME: one");
    assert!(swarm.git("c", "log -1 --format=%B").ends_with("By b."));
    assert_healthy(&swarm);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_moved_project_lands_on_its_trunk() {
    let mut swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.ctl("land").ok();
    swarm.finish("two", "two", "x");
    let moved = swarm.root.with_file_name("moved");
    std::fs::rename(std::mem::replace(&mut swarm.root, moved.clone()), moved).unwrap();
    swarm.ctl("doctor --fix").ok();
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "two"));
    assert_healthy(&swarm);
}
