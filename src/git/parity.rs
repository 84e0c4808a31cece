//! gix and the git fallback give the same answers, in every kind of repository that gix opens.

use std::cell::OnceCell;
use std::path::Path;
use std::process::Command;

use gix::hash::Kind;

use super::run::{self, clear_git_variables};
use super::{Repo, cached_tree};
use crate::model::ids::RoleName;

/// Odd names, modes and types, a criss-cross of merges with equal dates, an unrelated root and a submodule.
const HISTORY: &str = r#"
mkdir -p src/deep docs a; echo 1 > src/deep/x; echo 1 > docs/guide; echo 1 > a/b; echo 1 > a.b; echo 1 > 'né w"*'
git add -A; git commit -qm One
git switch -qc side; echo 2 > docs/guide; chmod +x a.b; ln -s a link; git add -A; git commit -qm Side
git switch -q main; git rm -qr a; echo 2 > a; echo 2 > "$(printf 'tab\there')"; echo 2 > "$(printf 'raw\377')" || :
git add -A; git commit -qm Two
git merge -q --no-edit side; git switch -q side; git merge -q --no-edit main~; git switch -q main
git branch unrelated "$(git commit-tree -m Root 'side^{tree}')"
git update-index --add --cacheinfo "160000,$(git rev-parse side),vendor"; mkdir vendor; git commit -qm Vendor
git tag -am Tag tag side
"#;

const EDITS: [&str; 8] = [
    "true",
    "echo 3 > src/deep/x; echo 3 > src/new; git add src",
    "git write-tree",
    "git rm -qrf src/deep; echo 3 > src/deep; git add src",
    "echo 3 > src/later; git add -N src/later; git write-tree",
    "git add src; git commit -qm Three; git reset -q --soft side",
    "git commit -qm Four; git switch -q --detach HEAD~; echo 5 > a; git commit -qam Five; git cherry-pick side^1 || :",
    "git reset -q --hard; git checkout -q --orphan unborn",
];

fn sh(dir: &Path, script: &str) {
    let mut shell = Command::new("sh");
    clear_git_variables(&mut shell).args(["-ec", script]).current_dir(dir);
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for who in ["AUTHOR", "COMMITTER"] {
        let identity = [("NAME", "Test"), ("EMAIL", "test@example.invalid"), ("DATE", "2026-01-01T00:00:00Z")];
        shell.envs(identity.map(|(part, value)| (format!("GIT_{who}_{part}"), value)));
    }
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", run::said(&output));
}

/// Asks both the same question.
macro_rules! alike {
    ($dir:expr, |$repo:ident| $question:expr) => {{
        let (fast, sure) = (Repo::at($dir), Repo { gix: OnceCell::from(None), ..Repo::at($dir) });
        assert!(fast.gix().is_some(), "gix cannot open the repository");
        let ask = |$repo: &Repo| $question.unwrap();
        let answer = ask(&sure);
        assert_eq!(ask(&fast), answer, stringify!($question));
        answer
    }};
}

fn compare(init: &str, then: &str) {
    let folder = tempfile::tempdir().unwrap();
    sh(folder.path(), &format!("git init -q -b main {init} repo; cd repo\n{HISTORY}\n{then}"));
    let dir = &folder.path().join("repo");
    let commits = Repo::at(dir).git(["rev-list", "--all"]).commits().unwrap();
    for commit in &commits {
        alike!(dir, |repo| repo.commit(commit));
        alike!(dir, |repo| repo.first_parent(commit));
        assert_eq!(alike!(dir, |repo| repo.resolve(commit.short())).as_ref(), Some(commit));
        let files = alike!(dir, |repo| repo.diff(None, commit));
        for path in files.iter().map(|file| file.path.as_str()).chain(["src", "a", "a/b", "a.b/c", "gone", "*"]) {
            alike!(dir, |repo| repo.version(commit, path));
        }
        for other in &commits {
            alike!(dir, |repo| repo.is_ancestor(other, commit));
            alike!(dir, |repo| repo.diff(Some(other), commit));
        }
    }
    let others = Repo::at(dir).git(["rev-parse", "HEAD^{tree}", "HEAD:a"]).text().unwrap();
    for name in others.lines().flat_map(|id| [id, &id[..10]]).chain(["abcdef0123", &"1".repeat(40), &"1".repeat(64)]) {
        assert_eq!(alike!(dir, |repo| repo.resolve(name)), None);
    }
    let (role, pinned) =
        (RoleName::parse("QA").unwrap(), || Repo::at(dir).git(["for-each-ref", "refs/swarmforge"]).text().unwrap());
    for repo in [Repo::at(dir), Repo { gix: OnceCell::from(None), ..Repo::at(dir) }] {
        repo.pin(&commits[0], [&role]).unwrap();
        sh(dir, "git pack-refs --all");
        assert_ne!(pinned(), "");
        repo.unpin(&commits[0], [&role]).unwrap();
        assert_eq!(pinned(), "");
    }
    for edit in EDITS {
        sh(dir, edit);
        alike!(dir, |repo| repo.head());
        alike!(dir, |repo| repo.branch());
        alike!(dir, |repo| repo.cherry_picked());
        alike!(dir, |repo| repo.staged());
    }
}

#[test]
fn loose_objects() {
    compare("", "");
}

#[test]
fn packs_and_a_commit_graph() {
    compare("", "git gc -q; git commit-graph write --reachable");
}

#[test]
fn sha_256() {
    compare("--object-format=sha256", "");
}

#[test]
fn a_split_index() {
    compare("", "git config core.splitIndex true; git update-index --index-version 4");
}

#[test]
fn a_sparse_index() {
    compare("", "git sparse-checkout set --cone --sparse-index src");
}

#[test]
fn a_linked_worktree() {
    compare("", "cd ..; mv repo main; git -C main worktree add -qb linked ../repo");
}

#[test]
fn a_shallow_clone() {
    compare(
        "",
        r#"cd ..; mv repo origin; git clone -q --depth 2 --no-single-branch "file://$PWD/origin" repo; git -C repo branch side origin/side"#,
    );
}

#[test]
fn a_replaced_commit() {
    compare("", "git replace --graft unrelated main");
}

#[test]
fn the_cached_tree_is_found_behind_entries_of_every_length_and_only_while_it_holds() {
    for (init, hash) in [("", Kind::Sha1), ("--object-format=sha256", Kind::Sha256)] {
        let folder = tempfile::tempdir().unwrap();
        let (dir, names) = (folder.path(), "a ab abc abcd abcde abcdef abcdefg abcdefgh");
        let cached = || cached_tree::read(&dir.join(".git/index"), hash).map(|tree| tree.id.to_string());
        sh(dir, &format!("git init -q {init}; touch {names}; git add .; git update-index --skip-worktree ab abcdef"));
        assert_eq!(cached(), None);
        let tree = Repo::at(dir).git(["write-tree"]).text().unwrap();
        assert_eq!(cached(), Some(tree));
        sh(dir, "echo 1 > a; git add a");
        assert_eq!(cached(), None);
    }
}
