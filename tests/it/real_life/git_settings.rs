//! Settings of the user's git that could change what our git calls do.

use super::{both, both_after};
use crate::fixture::{OP, Swarm, available};

#[test]
fn the_byline_leaves_every_trailer_where_git_sees_it() {
    for swarm in both("") {
        swarm.start("a", "t");
        for footer in ["Closes #12", "BREAKING CHANGE: the flag is gone"] {
            swarm.write(
                "a",
                "tmp/message",
                format!("fix: it\n\nWhy.\n\n{footer}\nSigned-off-by: T <t@example.invalid>\n"),
            );
            swarm.git("a", "commit -q --allow-empty -F tmp/message");
            assert_eq!(swarm.git("a", "log -1 --format='%(trailers:only)'"), "Signed-off-by: T <t@example.invalid>");
            assert!(swarm.git("a", "log -1 --format=%B").contains(&format!("By a.\n\n{footer}")));
        }
    }
}

#[test]
fn an_empty_message_stays_empty_with_any_comment_string() {
    for swarm in both_after("git config core.commentString //", "") {
        let head = swarm.head("a");
        // Git before 2.45 does not know the setting, and keeps to `#`.
        swarm.sh("a", "echo x >> README.md && GIT_EDITOR=touch git commit -a").exits(1).warns("empty commit message");
        assert_eq!(swarm.head("a"), head);
    }
}

#[test]
fn a_conflict_that_rerere_has_seen_before_leads_to_a_merge() {
    for swarm in both_after("git config rerere.enabled true && git config rerere.autoUpdate true", "") {
        swarm.diverge("t", "echo ours > src/lib.rs", "echo theirs > src/lib.rs");
        swarm.next("b").exits(1).warns("MERGE_CONFLICT");
        swarm.sh("b", "echo both > src/lib.rs && git rerere && git merge --abort").ok();
        swarm.sh("b", &swarm.next("b").exits(1).warns("MERGE_CONFLICT").quoted("commit --no-edit")).ok();
        swarm.claims("b", "t");
        swarm.finish_and_land();
        assert_eq!(swarm.read(OP, "src/lib.rs"), "both\n");
    }
}

#[test]
fn a_checkpoint_keeps_mixed_line_ends_under_safecrlf() {
    for swarm in both_after("git config core.autocrlf input && git config core.safecrlf true", "") {
        swarm.write("a", "mixed.txt", "one\r\ntwo\n");
        let saved = swarm.ctl("checkpoint create a").ok().out;
        swarm.sh("a", &format!("rm mixed.txt && swarmctl checkpoint restore {}", saved.trim())).ok();
        assert_eq!(swarm.read("a", "mixed.txt").replace('\r', ""), "one\ntwo\n");
    }
}

#[test]
fn a_rename_that_changes_only_the_case_merges() {
    for swarm in both_after("git mv README.md Readme.md && git commit -qm Case", "") {
        swarm.start("a", "t");
        swarm.sh("a", "git mv Readme.md README.md && git commit -qm Rename").ok();
        swarm.hand_on("a").ok();
        // As on a file system that ignores case: both names lead to the one file, and git is told so.
        swarm.sh("b", "git config core.ignoreCase true && { test -e README.md || ln Readme.md README.md; }").ok();
        swarm.claims("b", "t").lacks("MERGE_BLOCKED");
        assert_eq!(swarm.git("b", "ls-files '*.md' ':!docs' ':!tasks'"), "README.md");
    }
}

#[test]
fn a_git_that_is_killed_while_it_locks_a_reftable_blocks_nobody() {
    for kind in super::KINDS {
        let swarm = Swarm::folder("project");
        if !swarm.has_git(45) {
            return;
        }
        let swarm = swarm.seeded("git init -q --ref-format=reftable").chain(kind);
        swarm.diverge("t", "echo a > a.txt", "echo b > b.txt");
        let kill = r#"[ "$1" = prepared ] && grep -q swarmforge-b && [ -e "$(git rev-parse --git-path MERGE_HEAD)" ] || exit 0
            rm ~/armed 2>/dev/null && kill -KILL 0; exit 0"#;
        swarm.hook("reference-transaction", kill);
        swarm.sh(OP, "touch ~/armed && swarmctl doctor --fix").ok();
        swarm.sh("b", "setsid -w ready_for_next");
        assert!(swarm.has(OP, ".git/reftable/tables.list.lock"));

        swarm.ctl("doctor").prints("tables.list.lock");
        swarm.claims("b", "t");
        swarm.finish_and_land();
    }
}

#[test]
#[ignore = "it needs git 2.54, with which .ci/run runs it"]
fn hooks_from_the_configuration_do_not_run_during_our_bookkeeping() {
    for swarm in both("") {
        if !swarm.has_git(54) {
            return;
        }
        swarm.start("a", "t");
        swarm.commit("a", "a.txt", "a").ok();
        swarm.git(
            OP,
            "config hook.spy.command 'cat >> ~/seen; true' && git config hook.spy.event reference-transaction",
        );
        swarm.git("a", "branch by-hand");
        swarm.ctl("checkpoint create a").ok();
        swarm.hand_on("a").ok();
        let seen = std::fs::read_to_string(swarm.home().join("seen")).unwrap();
        assert!(seen.contains("by-hand") && !seen.contains("refs/swarmforge"), "{seen}");
    }
}

#[test]
fn a_failing_hook_after_a_checkout_or_a_merge_is_shown_and_stops_nothing() {
    for kind in super::KINDS {
        let swarm = Swarm::repo();
        for name in ["post-checkout", "post-merge"] {
            swarm.hook(name, &format!("echo {name} is unhappy >&2; exit 1"));
        }
        swarm.write(OP, "roles.tsv", "role\na\nb\n");
        swarm.commit(OP, ".swarmforge/config.toml", kind).ok();
        swarm.ctl("init && git add -A && git commit -qm Prompts").ok().prints("post-checkout is unhappy");
        swarm.diverge("t", "echo a > a.txt", "echo b > b.txt");
        swarm.claims("b", "t").warns("post-merge is unhappy");
        swarm.finish_and_land();
    }
}

#[test]
fn our_merges_pass_commitlint() {
    if !available("commitlint") {
        return;
    }
    for swarm in both("") {
        swarm.lint_messages();
        swarm.sh("a", "git commit -q --allow-empty -m 'Not conventional'").exits(1);
        swarm.diverge("t", "echo a > a.txt", "echo b > b.txt");
        swarm.claims("b", "t");
        assert_eq!(swarm.git("b", "log -1 --format=%p").split(' ').count(), 2);
        swarm.finish_and_land();
    }
}

impl Swarm {
    /// Gives the user a `commit-msg` hook that runs commitlint with its usual rules.
    pub(super) fn lint_messages(&self) {
        let installed = self.sh(OP, "cd \"$(dirname \"$(command -v commitlint)\")/..\" && pwd").ok().out;
        std::os::unix::fs::symlink(installed.trim(), self.home().join("node_modules")).unwrap();
        let rules = "export default { extends: ['@commitlint/config-conventional'] };";
        std::fs::write(self.home().join("lint.mjs"), rules).unwrap();
        self.hook("commit-msg", "exec commitlint --cwd ~ --config ~/lint.mjs < \"$1\"");
    }
}

#[test]
fn the_shims_find_programs_that_an_upgrade_has_moved() {
    for kind in super::KINDS {
        let swarm = Swarm::repo();
        swarm.write(OP, "roles.tsv", "role\na\nb\n");
        swarm.commit(OP, ".swarmforge/config.toml", &format!("{kind}[role.a]\nwrites = ['docs/']")).ok();
        let copy = r#"for name in swarmctl swarm_hook ready_for_next; do cp "$(command -v $name)" ~/old; done"#;
        swarm.sh(OP, &format!("mkdir ~/old && {copy} && ~/old/swarmctl init && rm -r ~/old")).ok();
        swarm.commit("a", "docs/new.md", "x").ok();
        assert!(swarm.git("a", "log -1 --format=%B").ends_with("By a."));
        swarm.commit("a", "src/lib.rs", "x").blocked("writes");
        swarm
            .sh("b", &format!("PATH={}/.swarmforge/bin:$PATH ready_for_next.sh", swarm.root.display()))
            .ok()
            .prints("NO_TASK");
    }
}

#[test]
fn globs_differ_from_gitignore_only_as_the_docs_say() {
    let swarm = Swarm::abc("[role.a]\nwrites = ['*.{md,txt}', 'src/']");
    swarm.git(OP, "config core.ignoreCase true");
    swarm.sh("a", "swarmctl check notes.txt").ok();
    swarm.sh("a", "swarmctl check SRC/x.rs").blocked("writes");
    let manual = include_str!("../../../docs/settings.md");
    assert!(manual.contains("`*.{md,txt}`") && manual.contains("`core.ignoreCase`"));
}

#[test]
fn the_extension_that_init_sets_is_among_the_limits_and_uninstall_removes_it() {
    let swarm = Swarm::abc("");
    assert_eq!(swarm.git(OP, "config extensions.worktreeConfig"), "true");
    assert!(include_str!("../../../docs/git.md").contains("go-git"));
    swarm.ctl("uninstall").ok();
    swarm.sh(OP, "git config extensions.worktreeConfig").exits(1);
}
