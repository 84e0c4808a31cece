//! Our hooks beside the user's: plain ones, and real husky, lefthook and pre-commit.

use crate::fixture::{OP, Swarm, available};

/// The hooks and configuration as the user would compare them.
const SETUP: &str = "cat .git/config .git/info/exclude; ls -A .git | grep -v -e worktrees -e _HEAD -e packed-refs -e AUTO_MERGE; \
                     find .git/hooks .git/worktrees -path '*/hooks/*' -o -name config.worktree 2>/dev/null | sort | xargs cksum";

/// `config` is committed first. `install` makes the user's `pre-commit` hook append to `$HOME/ran`.
fn lives_with(config: &str, install: &str) {
    let prepared = || {
        let swarm = Swarm::repo();
        swarm.write(OP, "roles.tsv", "role\na\nb\n");
        swarm.settings("role.a.writes = ['docs/']");
        swarm.sh(OP, &format!("{config} && git add -A && git commit -qm Configure")).ok();
        swarm
    };
    let alone = prepared();
    alone.sh(OP, install).ok();
    let expected = alone.sh(OP, SETUP).out;

    for theirs_first in [true, false] {
        let swarm = prepared();
        let order = if theirs_first { [install, "swarmctl init"] } else { ["swarmctl init", install] };
        for step in order.iter() {
            swarm.sh(OP, step).ok();
        }
        swarm.next("a").ok();
        for who in ["a", OP] {
            swarm.sh(OP, "rm -f $HOME/ran").ok();
            swarm.commit(who, "docs/page.md", who).ok();
            assert_eq!(
                swarm.sh(OP, "cat $HOME/ran").out,
                "ran\n",
                "theirs runs once for {who}; theirs first: {theirs_first}"
            );
            swarm
                .sh(
                    who,
                    "mkdir -p .swarmforge && echo x > .swarmforge/x && git add -f .swarmforge/x && git commit -qm x",
                )
                .blocked("runtime-state");
            swarm.git(who, "reset -q");
        }
        assert_eq!(swarm.git("a", "log -1 --format=%b"), "By a.");
        swarm.commit("a", "src/lib.rs", "x").blocked("writes");
        swarm.ctl("doctor").ok();
        swarm.ctl("uninstall").ok();
        assert_eq!(swarm.sh(OP, SETUP).out, expected, "theirs first: {theirs_first}");
        swarm.sh("a", "git commit -qm 'Nothing guards this now'").ok();
    }
}

#[test]
fn plain_hooks() {
    let script = "printf '#!/bin/sh\\necho ran >> $HOME/ran\\n'";
    lives_with("true", &format!("{script} > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit"));
    lives_with("true", &format!("{script} > .git/hooks/prepare-commit-msg && chmod +x .git/hooks/prepare-commit-msg"));
    lives_with(
        &format!("mkdir .githooks && {script} > .githooks/pre-commit && chmod +x .githooks/*"),
        "git config core.hooksPath .githooks",
    );
    lives_with(
        &format!("mkdir $HOME/h && {script} > $HOME/h/pre-commit && chmod +x $HOME/h/*"),
        "git config --global core.hooksPath '~/h'",
    );
}

#[test]
fn husky() {
    if available("husky") {
        lives_with("mkdir .husky && echo 'echo ran >> $HOME/ran' > .husky/pre-commit", "husky");
    }
}

const LEFTHOOK: &str =
    "printf 'pre-commit:\\n  commands:\\n    mark:\\n      run: echo ran >> $HOME/ran\\n' > lefthook.yml";

#[test]
fn lefthook() {
    if available("lefthook") {
        lives_with(LEFTHOOK, "lefthook install");
    }
}

#[test]
fn pre_commit() {
    if available("pre-commit") {
        let hook =
            "{id: mark, name: mark, language: system, pass_filenames: false, entry: sh -c \"echo ran >> $HOME/ran\"}";
        lives_with(
            &format!("echo 'repos: [{{repo: local, hooks: [{hook}]}}]' > .pre-commit-config.yaml"),
            "pre-commit install",
        );
    }
}

#[test]
fn lefthook_installed_over_our_shims_is_kept_behind_them() {
    if !available("lefthook") {
        return;
    }
    let swarm = Swarm::abc("role.a.writes = ['docs/']");
    swarm.sh("a", &format!("{LEFTHOOK} && git add -A && SWARMFORGE_ROLE=operator git commit -qm Configure && lefthook install --force")).ok();
    swarm.next("a").ok().warns("are mended");
    swarm.commit("a", "docs/page.md", "x").ok();
    assert_eq!(swarm.sh(OP, "cat $HOME/ran").out, "ran\n");
    swarm.commit("a", "src/lib.rs", "x").blocked("writes");
    swarm.ctl("uninstall").ok();
    assert!(swarm.read(OP, ".git/hooks/pre-commit").contains("lefthook"));
}

#[test]
fn the_users_hooks_get_their_arguments_and_input_and_can_refuse() {
    let swarm = Swarm::abc("");
    // Added after ours, and one of them with no `#!` line.
    swarm.write(OP, ".git/hooks/commit-msg", "! grep -q WIP \"$1\"\n");
    swarm.write(OP, ".git/hooks/pre-push", "#!/bin/sh\n{ echo \"$1\"; cut -d' ' -f3; } > $HOME/pushed\n");
    swarm.sh(OP, "chmod +x .git/hooks/* && git init -q --bare $HOME/remote && git remote add origin $HOME/remote").ok();
    swarm.sh("a", "git commit -q --allow-empty -m WIP").exits(1);
    swarm.sh("a", "git commit -q --allow-empty -m Done && git push -q origin HEAD:refs/heads/out").ok();
    assert_eq!(swarm.sh(OP, "cat $HOME/pushed").out, "origin\nrefs/heads/out\n");
}

#[test]
fn the_helpers_mend_hooks_that_were_displaced() {
    let ours = "$(git rev-parse --git-path hooks)";
    for (damage, theirs_runs) in [
        ("git config --worktree --unset core.hooksPath".to_owned(), false),
        (format!("rm -r {ours}"), false),
        (format!("chmod -x {ours}/*"), false),
        (format!("printf '#!/bin/sh\\ntouch $HOME/ran\\n' > {ours}/prepare-commit-msg"), true),
        (format!("echo 'touch $HOME/ran' >> {ours}/pre-commit"), true),
        ("mkdir $HOME/h; echo 'touch $HOME/ran' > $HOME/h/pre-commit; chmod +x $HOME/h/*; git config --worktree core.hooksPath $HOME/h".into(), true),
    ] {
        let swarm = Swarm::abc("role.a.writes = ['docs/']");
        swarm.sh("a", &damage).ok();
        swarm.ctl("doctor").exits(1);
        swarm.next("a").ok().warns("are mended");
        assert_eq!(swarm.next("a").ok().err, "");
        swarm.commit("a", "docs/page.md", "x").ok();
        assert_eq!(swarm.home().join("ran").exists(), theirs_runs, "{damage}");
        swarm.sh("a", "echo x > src/lib.rs && git commit -qam x --no-verify").blocked("writes");
    }
}

#[test]
fn a_shim_whose_program_is_gone_says_how_to_remove_it() {
    for who in ["coder", OP] {
        let (swarm, programs) = (Swarm::repo(), crate::fixture::programs().display());
        swarm.sh(OP, &format!("mkdir $HOME/bin && cp {programs}/swarmctl {programs}/swarm_hook $HOME/bin")).ok();
        swarm.sh(OP, "$HOME/bin/swarmctl init --pack two && rm -r $HOME/bin").ok();
        let without_ours = "PATH=$(echo $PATH | cut -d: -f3-) git commit -q --allow-empty -m Work";
        let stopped = swarm.sh(who, without_ours).exits(1).warns("which is gone");
        swarm.sh(who, stopped.err.split("Or remove the hooks: ").nth(1).unwrap()).ok();
        assert_eq!(swarm.commit(who, "x", "x").ok().err, "");
    }
}

#[test]
fn a_commit_msg_hook_that_is_added_later_runs_for_the_very_next_commit() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "one", "x").ok();
    assert!(!swarm.has(OP, ".git/swarmforge/hooks/commit-msg"), "no commit has needed it yet");
    swarm.write(OP, ".git/hooks/commit-msg", "#!/bin/sh\necho \"refused: $(tail -1 \"$1\")\"; exit 1\n");
    swarm.sh(OP, "chmod +x .git/hooks/commit-msg").ok();
    swarm.commit("a", "two", "x").exits(1).warns("refused: By a.");
}
