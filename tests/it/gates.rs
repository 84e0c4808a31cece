//! The commit gate and the send gate: one forbidden change by every route, and all that must not be blocked.

use crate::fixture::{OP, Ran, Swarm};

const HOOKLESS: &str = "git -c core.hooksPath=/dev/null";

/// `b` may write only `docs/`, and holds a task in which `a` changed `src/lib.rs`.
fn guarded() -> Swarm {
    let swarm = Swarm::repo();
    swarm.write(OP, "roles.tsv", "role\na\nb\nc\n");
    swarm.commit(OP, ".swarmforge/config.toml", "role.b.writes = ['docs/']").ok();
    swarm.commit(OP, "src/old.rs", "from before init\n").ok();
    swarm.sh(OP, "git switch -qc old-branch && echo x > src/branch.rs && git add -A && git commit -qm Old && git switch -q main").ok();
    swarm.ctl("init").ok();
    swarm.start("a", "t");
    swarm.commit("a", "src/lib.rs", "ONE\ntwo\nthree\n").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").ok();
    swarm.commit("b", "docs/b.md", "allowed\n").ok();
    swarm
}

/// A branch `side` with a commit of `b`'s own that no hook saw.
fn side(path: &str) -> String {
    format!(
        "git switch -qc side HEAD~1 && echo evil > {path} && git add -A && {HOOKLESS} commit -qm Side && git switch -q -"
    )
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn every_route_is_stopped_at_commit_and_its_remedy_leads_out() {
    let edit = "echo evil > src/lib.rs";
    for (route, conclude) in [
        (format!("{edit} && git add -A && git commit -qm x"), true),
        (format!("{edit} && git commit -qam x"), true),
        (format!("{edit} && git commit -qm x --only src/lib.rs"), true),
        (format!("{edit} && git commit -qa --amend --no-edit"), true),
        (format!("{edit} && git commit -qam x --no-verify"), true),
        (format!("{edit} && cd docs && SWARMFORGE_FORCE=please git commit -qam x"), true),
        (format!("{} && git cherry-pick side", side("src/lib.rs")), true),
        ("git revert --no-edit main".into(), true),
        ("git mv src/lib.rs docs/lib.rs && git commit -qm x".into(), true),
        ("git mv docs/guide.md src/guide.md && git commit -qm x".into(), true),
        ("git rm -q src/lib.rs && git commit -qm x".into(), true),
        ("chmod +x src/lib.rs && git commit -qam x".into(), true),
        ("echo x > \"src/$(printf 'odd\\377 *')\" && git add -A && git commit -qm x".into(), false),
        (format!("{} && git merge -q --no-edit side", side("src/lib.rs")), true),
        (
            format!(
                "{} && git merge -q --no-commit side && {edit} && git commit -qam x --no-verify",
                side("docs/side.md")
            ),
            true,
        ),
    ] {
        let swarm = guarded();
        let head = swarm.head("b");
        let block = swarm.sh("b", &route).blocked("writes");
        assert_eq!(swarm.head("b"), head, "{route}");
        if conclude {
            swarm.follow("b", &block);
            swarm.sh("b", "git commit -q --allow-empty -am 'Without it'").ok();
            swarm.send("b", "c", "t").ok();
            assert_eq!(swarm.git("b", "show HEAD:src/lib.rs"), "ONE\ntwo\nthree", "{route}");
        }
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn what_gets_past_the_hooks_is_stopped_at_send_and_its_remedy_leads_out() {
    let staged = "echo evil > src/lib.rs && git add -A";
    for route in [
        format!("{staged} && {HOOKLESS} commit -qm x"),
        format!(
            "{staged} && {HOOKLESS} commit -qm x && echo more > docs/more.md && git add -A && git commit -qm Innocent"
        ),
        format!("{staged} && git update-ref HEAD $(git commit-tree -p HEAD -m 'x\n\nBy a.' $(git write-tree))"),
        format!("{} && git format-patch -1 --stdout side | git am -q", side("src/lib.rs")),
        format!("{} && {HOOKLESS} merge -q --no-edit side", side("src/new.rs")),
        format!("{} && git merge -q --no-commit side && {staged} && {HOOKLESS} commit -qm x", side("docs/side.md")),
        format!("{} && git rebase -q side", side("src/lib.rs")),
        format!(
            "git init -q --bare $HOME/remote && git remote add origin $HOME/remote && {staged} && {HOOKLESS} commit -qm x && git push -q origin HEAD"
        ),
    ] {
        let swarm = guarded();
        swarm.sh("b", &route).ok();
        swarm.sh("b", "done_with_current --force please").exits(2).blocked("writes");
        let block = swarm.send_with("b", "c", "t", "--force please").exits(2).blocked("writes");
        assert!(swarm.has("b", "tmp/draft") && swarm.mail(OP, "outbox").is_empty());
        swarm.follow("b", &block);
        swarm.send("b", "c", "t").ok();
        assert_eq!(swarm.git("b", "diff --name-only swarmforge-a HEAD -- src"), "", "{route}");
    }
}

#[test]
fn a_merge_that_throws_away_the_inbound_change_is_the_roles_own_change() {
    let swarm = Swarm::abc("role.b.writes = ['docs/']");
    swarm.commit("b", "docs/b.md", "x").ok();
    swarm.commit("a", "src/lib.rs", "theirs\n").ok();
    swarm.send("a", "b", "t").ok();
    swarm.sh("b", "git merge -q -s ours --no-edit swarmforge-a").blocked("writes");
    swarm.sh("b", &format!("{HOOKLESS} commit -q --no-edit")).ok();
    swarm.next("b").ok();
    swarm.follow("b", &swarm.send("b", "c", "t").blocked("writes"));
    swarm.send("b", "c", "t").ok();
}

/// Nothing along the way is blocked or warned of, and the send goes through.
#[track_caller]
fn passes(steps: impl FnOnce(&Swarm) -> Ran) {
    let swarm = guarded();
    steps(&swarm).ok().lacks("BLOCKED").lacks("WARNING");
    swarm.commit("b", "docs/after.md", "x").ok();
    assert_eq!(swarm.send("b", "c", "t").ok().err, "");
}

/// Somebody else, with no hooks, pushes a change to `src/`.
fn upstream(swarm: &Swarm) {
    let push = "git clone -q --bare . $HOME/remote && git remote add origin $HOME/remote && git clone -q -b main $HOME/remote $HOME/other \
                && cd $HOME/other && echo x > src/upstream.rs && git add -A && git commit -qm Upstream && git push -q";
    swarm.sh(OP, push).ok();
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn other_peoples_work_is_not_blocked() {
    passes(|swarm| swarm.sh("b", "git merge --no-edit old-branch"));
    for bring in ["merge --no-edit main", "rebase main", "cherry-pick main"] {
        passes(|swarm| {
            swarm.commit(OP, "src/operator.rs", "x").ok();
            swarm.sh("b", &format!("git {bring} && ready_for_next"))
        });
    }
    passes(|swarm| {
        upstream(swarm);
        swarm.sh(OP, "git -C $HOME/other format-patch -1 --stdout | git am").ok();
        swarm.sh("b", "git merge --no-edit main")
    });
    for pull in ["--no-rebase --no-edit", "--rebase"] {
        passes(|swarm| {
            upstream(swarm);
            swarm.sh("b", &format!("git pull -q {pull} origin main")).ok();
            // A rebase has rewritten the inbound commit, which must be merged again.
            swarm.next("b")
        });
    }
    passes(|swarm| {
        swarm.commit("c", "src/c.rs", "x").ok();
        swarm.sh("b", "git merge --no-edit swarmforge-c")
    });
    passes(|swarm| {
        swarm.sh(
            "b",
            "echo x > src/fix.rs && git add -A && SWARMFORGE_ROLE=operator git commit -qm 'The operator helps'",
        )
    });
}

#[test]
fn restoring_a_path_and_the_roles_own_drafts_are_not_blocked() {
    passes(|swarm| {
        swarm.write("b", "src/old.rs", "evil");
        swarm.sneak("b", "src/lib.rs", "evil");
        swarm.sh("b", "git checkout HEAD~1 -- src/lib.rs && git commit -qm One && git checkout HEAD~2 -- src/old.rs && git commit -qm Two")
    });
    passes(|swarm| {
        swarm.sneak("b", "src/lib.rs", "evil");
        swarm.sh("b", "git revert --no-edit HEAD")
    });
    passes(|swarm| {
        swarm.sh(
            "b",
            "echo x > tmp/notes && swarmctl check tmp/notes && git add -A && git commit -q --allow-empty -m Notes",
        )
    });
}

#[test]
fn resolving_a_conflict_in_another_roles_file_is_not_blocked() {
    let swarm = Swarm::abc("role.b.writes = ['docs/']\nrole.a.owns = ['src/']");
    swarm.write(OP, "README.md", "readme\n\n\nby the operator\n");
    swarm.commit(OP, "src/lib.rs", "operator\n").ok();
    swarm.git("b", "merge -q main");
    swarm.write("a", "README.md", "by a\nreadme\n");
    swarm.commit("a", "src/lib.rs", "by a\n").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").exits(1).warns("MERGE_CONFLICT");
    swarm.sh("b", "swarmctl check src/lib.rs").ok();
    swarm.sh("b", "swarmctl check README.md").exits(2).blocked("writes");
    swarm.commit("b", "src/lib.rs", "both\n").ok();
    swarm.send("b", "c", "t").ok();
}

#[test]
fn conflict_markers_are_stopped_for_everyone_at_every_level() {
    let swarm = Swarm::abc("level = 'minimal'");
    swarm.commit("b", "docs/merging.md", "<<<<<<< ours\nan example\n>>>>>>> theirs\n").ok();
    for who in ["a", "b", OP] {
        swarm.commit(who, "src/lib.rs", who).ok();
    }
    swarm.sh(OP, "git cherry-pick swarmforge-a; git commit -qam x").blocked("conflict-markers");
    swarm.send("a", "b", "t").ok();
    swarm.next("b").exits(1);
    swarm.sh("b", &format!("{HOOKLESS} commit -qam Merge")).ok();
    swarm.send("b", "c", "t").exits(2).blocked("conflict-markers").warns("  - src/lib.rs\n").lacks("merging.md");
    swarm.commit("b", "src/lib.rs", "resolved").ok();
    swarm.send("b", "c", "t").ok();
}

#[test]
fn runtime_state_and_the_settings_always_block_and_can_be_undone() {
    for (change, rule) in [
        ("git add -f .swarmforge/handoffs", "runtime-state"),
        ("echo '# mine' >> roles.tsv && git add -A", "settings"),
        ("git rm -q .swarmforge/config.toml", "settings"),
    ] {
        let swarm = Swarm::abc("level = 'minimal'");
        swarm.start("a", "t");
        swarm.follow("a", &swarm.sh("a", &format!("{change} && git commit -qm x")).blocked(rule));
        swarm.commit("a", "fine.txt", "x").ok();
        swarm.sh("a", &format!("{change} && {HOOKLESS} commit -qm x")).ok();
        swarm.ctl(&format!("allow a {rule} --reason please")).exits(2).warns("always blocks");
        swarm.follow("a", &swarm.send("a", "b", "t").exits(2).blocked(rule));
        swarm.send("a", "b", "t").ok().prints("COMPLETED");
    }
}

#[test]
fn in_the_main_checkout_it_is_the_operator_unless_a_role_there_has_work() {
    let swarm = Swarm::with(&["a task forward-only master", "b"], "role.a.writes = ['docs/']");
    swarm.commit(OP, "src/lib.rs", "by the operator").ok();
    swarm.sh(OP, "git add -f .swarmforge/format && git commit -qm x").blocked("runtime-state");
    swarm.git(OP, "reset -q");
    assert_eq!(swarm.git(OP, "log -1 --format=%b"), "");
    swarm.start("a", "t");
    swarm.commit(OP, "src/lib.rs", "by the role").blocked("writes").lacks("tasks/t.md");
    swarm.sh(OP, "SWARMFORGE_ROLE=operator git commit -qm Mine").ok();
    swarm.commit(OP, "docs/a.md", "x").ok();
    assert_eq!(swarm.git(OP, "log -1 --format=%b"), "By a.");

    swarm.write(OP, "roles.tsv", swarm.read(OP, "roles.tsv") + "# the operator's edit\n");
    swarm.follow("a", &swarm.sh("a", "git commit -qam x").blocked("settings"));
    assert!(swarm.read(OP, "roles.tsv").ends_with("edit\n"), "the remedy leaves the live roster alone");
    swarm.send("a", "b", "t").ok();
}

#[test]
fn the_byline_stands_once_and_an_empty_message_still_aborts() {
    let swarm = Swarm::abc("");
    let message = |line: &str| {
        swarm
            .sh("a", &format!("date +%s%N >> x && git add -A && {line} && git log -1 --format=%B"))
            .ok()
            .out
            .trim()
            .to_owned()
    };
    assert_eq!(message("git commit -qsm Subject"), "Subject\n\nBy a.\n\nSigned-off-by: Test <test@example.invalid>");
    assert_eq!(message("git commit -q --amend --no-edit").matches("By a.").count(), 1);
    assert_eq!(message("git commit -q --no-verify -m Quick"), "Quick\n\nBy a.");
    swarm.write("a", "tmp/editor", "{ echo Typed; cat \"$1\"; } > tmp/new && mv tmp/new \"$1\"\n");
    assert_eq!(message("GIT_EDITOR='sh tmp/editor' git commit -qv"), "Typed\n\nBy a.");
    for empty in [
        "git commit -qam ''",
        "GIT_EDITOR=true git commit -qa",
        "GIT_EDITOR=true git -c core.commentChar=';' commit -qa",
    ] {
        swarm.sh("a", &format!("echo y >> x && {empty}")).exits(1).warns("empty commit message");
    }
    swarm.commit("b", "own.txt", "x").ok();
    swarm.git("b", "cherry-pick swarmforge-a~2");
    swarm.commit(OP, "base.txt", "x").ok();
    swarm.git("b", "rebase -q main");
    assert_eq!(
        swarm.git("b", "log -2 --format=%b").lines().filter(|line| line.starts_with("By ")).collect::<Vec<_>>(),
        ["By a.", "By b."]
    );
}
