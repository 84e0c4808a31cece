//! One task's whole way, with every awkward git setting at once.

use super::KINDS;
use super::submodules::{BUMP, VENDOR};
use crate::fixture::{OP, Swarm, available};

const CONFIGURATION: &str = "[core]
commentString = //
autocrlf = input
safecrlf = true
ignoreCase = true
quotePath = true
[rerere]
enabled = true
autoUpdate = true
[submodule]
recurse = true
[merge]
ff = only
log = true
verifySignatures = true
conflictStyle = zdiff3
autoStash = true
[commit]
verbose = true
cleanup = scissors
[diff]
noprefix = true
renames = copies
external = false
[status]
showUntrackedFiles = no
[color]
ui = always
[log]
showSignature = true
[hook \"spy\"]
event = reference-transaction
command = ! grep -q refs/swarmforge/ || touch ~/spied
";

const SETTINGS: &str = "[role.b]\nwrites = ['docs/']\n[[check]]\nname = 'tests'\n\
                        run = 'grep -q 2 vendor/version && grep -q large model.bin && grep -q plain secret.txt'\n";

/// A bare repository with a linked worktree for the operator, and the agents' worktrees behind a link.
fn project(kind: &str) -> Swarm {
    let mut swarm = Swarm::repo();
    let format = if swarm.has_git(45) { "--ref-format=reftable" } else { "" };
    let layout = format!(
        "mv .git ../origin && rm -r ./* && git clone -q --bare {format} ../origin .git && git worktree add -q main
        git init -q --bare ../remote && git remote set-url origin \"file://$PWD/../remote\""
    );
    swarm.sh(OP, &layout).ok();
    swarm.lint_messages();
    for name in ["post-checkout", "post-merge"] {
        swarm.hook(name, "echo unhappy >&2; exit 1");
    }
    swarm.root.push("main");
    swarm.write(OP, "roles.tsv", "role\na\nb\n");
    swarm.settings(&format!("{kind}{SETTINGS}"));
    let contents = format!(
        "git config --global core.hooksPath /dev/null
        {}
        git-crypt init && echo 'secret* filter=git-crypt' > .gitattributes && echo plain > secret.txt
        git add -A && git commit -qm 'chore: start' && git config --global --unset core.hooksPath
        mkdir ../../elsewhere && ln -s ../../elsewhere .worktrees",
        VENDOR.replace("add ../library", "add \"$PWD/../library\"")
    );
    swarm.sh(OP, &format!("set -e; {contents}")).ok();
    std::fs::write(swarm.home().join("awkward"), CONFIGURATION).unwrap();
    swarm.git(OP, "config include.path ~/awkward");
    swarm.ctl("init && git add -A && git commit -qm 'chore: add the prompts'").ok();
    swarm
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_task_lands_under_every_awkward_setting_with_commitlint_lfs_and_a_submodule() {
    if !["commitlint", "git-lfs", "git-crypt"].into_iter().all(available) {
        return;
    }
    for kind in KINDS {
        let swarm = project(kind);
        let work = format!(
            "git lfs install --skip-repo && git lfs track '*.bin' && echo large > model.bin && {BUMP} \
             && echo ours > docs/guide.md"
        );
        swarm.diverge("t", &work, "echo theirs > docs/guide.md");
        swarm.next("b").exits(1).warns("MERGE_CONFLICT");
        swarm.sh("b", "echo both > docs/guide.md && git commit -qa --no-edit").ok();
        swarm.claims("b", "t");

        swarm.write("b", "docs/mixed.txt", "one\r\ntwo\n");
        swarm.ctl("checkpoint create b").ok();
        swarm
            .sh("b", "rm docs/mixed.txt && echo x > README.md && git -c core.hooksPath=/dev/null commit -qam 'docs: x'")
            .ok();
        // The failing `post-checkout` hook gives `git restore` its exit code.
        swarm.sh("b", &swarm.hand_on("b").blocked("writes").commands("git ").join("; ")).ok();
        swarm.sh("b", "echo more > docs/more.md && git add -A && git commit -qs -m 'docs: more' -m 'Closes #12'").ok();
        swarm.finish_and_land();

        let landed = ["vendor/version", "model.bin", "docs/guide.md", "docs/more.md", "README.md", "secret.txt"];
        assert_eq!(landed.map(|path| swarm.read(OP, path)).concat(), "2\nlarge\nboth\nmore\nreadme\nplain\n");
        let lint = "git log -1 --format=%B $commit | commitlint --cwd ~ --config ~/lint.mjs || exit 1";
        swarm.sh(OP, &format!("for commit in $(git rev-list HEAD --not ':/add the prompts'); do {lint}; done")).ok();
        swarm.git(OP, "push -q --recurse-submodules=no origin main");
        assert_eq!(swarm.sh(OP, "find ../../remote/lfs/objects -type f").out.lines().count(), 1);
        assert_eq!(swarm.git(OP, "status --porcelain"), "");
        assert!(swarm.attention().is_empty() && !swarm.home().join("spied").exists());
        swarm.ctl("doctor").ok();
    }
}
