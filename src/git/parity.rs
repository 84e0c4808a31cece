//! gix and the git fallback give the same answers, in every kind of repository that gix opens.

use super::repo::Repo;
use super::revert::Remains;
use super::shell::sh;
use crate::exec::{NoChildren, Program};
use crate::model::ids::{CommitId, RoleName};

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

/// Asks both the same question.
macro_rules! alike {
    ($dir:expr, |$repo:ident| $question:expr) => {{
        let fast = Repo::at($dir);
        let sure = Repo::without_gix($dir);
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
    let role = RoleName::parse("QA").unwrap();
    let pinned = || Repo::at(dir).git(["for-each-ref", "refs/swarmforge/pins"]).text().unwrap();
    for repo in [Repo::at(dir), Repo::without_gix(dir)] {
        repo.pin(&commits[0], [&role]).unwrap();
        sh(dir, "git pack-refs --all");
        assert_ne!(pinned(), "");
        repo.keep("kept", &commits[0]).unwrap();
        if repo.gix().is_some() {
            let _nothing_to_write = NoChildren::enter();
            let missing = CommitId::parse(&"1".repeat(commits[0].as_str().len())).unwrap();
            repo.pin_all(&[(commits[0].clone(), role.clone()), (missing, role.clone())]).unwrap();
            repo.keep("kept", &commits[0]).unwrap();
            repo.unpin(&commits[1], [&role]).unwrap();
        }
        repo.keep("kept", &commits[1]).unwrap();
        assert_eq!(repo.revision("refs/swarmforge/kept").unwrap().as_ref(), Some(&commits[1]));
        repo.unpin(&commits[0], [&role]).unwrap();
        assert_eq!(pinned(), "");
    }
    for edit in EDITS {
        sh(dir, edit);
        if let Some(head) = alike!(dir, |repo| repo.head()) {
            // An answer that came from the fallback would agree with git whatever gix does.
            let _gix_alone = NoChildren::enter();
            assert_eq!(Repo::at(dir).head().unwrap(), Some(head));
        }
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

/// Histories in which the commits whose subject is `x` are to be reverted, with what remains of them.
const REVERTS: [(&str, &str); 12] = [
    ("echo 2 > a; c x", "Revertible([\"a\"])"),
    ("echo 2 > a; c x; echo 3 > b; c other; echo 3 > a; echo 1 > new; c x", "Revertible([\"a\", \"new\"])"),
    ("echo 2 > a; c x; git revert --no-edit HEAD", "Nothing"),
    ("echo 2 > a; c x; echo 3 > a; c x; echo 1 > a; c other", "Nothing"),
    ("c x", "Nothing"),
    ("seq 2 20 > long; c x; seq 21 > long; c other", "Nothing"),
    ("seq 2 20 > long; c x; seq 2 21 > long; c other", "Revertible([\"long\"])"),
    ("seq 2 20 > long; c x; git mv long moved; c other", "Revertible([\"moved\"])"),
    ("echo 2 > a; c x; echo 3 > a; c other; echo 2 > b; c x", "Entangled([\"a\"])"),
    ("rm a; c x; mkdir a; echo 1 > a/inner; c other", "Entangled([\"a\"])"),
    (
        "git switch -qc side; echo 2 > a; c x; git switch -q -; echo 2 > b; c x; git merge side",
        "Revertible([\"a\", \"b\"])",
    ),
    ("git commit -q --amend -m x; echo 1 > new; c other", "Revertible([\"a\", \"b\", \"long\"])"),
];

#[test]
fn what_remains_of_commits_is_what_git_revert_changes() {
    for (history, expected) in REVERTS {
        let folder = tempfile::tempdir().unwrap();
        let dir = folder.path();
        let start = "c() { git add -A; git commit -q --allow-empty -m $1; }; git init -q; echo 1 > a; echo 1 > b";
        sh(dir, &format!("{start}; seq 20 > long; c start; {history}"));
        let repo = Repo::at(dir);
        let commits = repo.git(["rev-list", "--topo-order", "--grep=^x$", "HEAD"]).commits().unwrap();
        let stored = || Program::shell("find . -type f | sort | xargs cksum").current_dir(dir).output().unwrap().stdout;
        let before = stored();
        let remains = repo.changes_remain(&repo.require_head().unwrap(), &commits).unwrap();
        assert_eq!(format!("{remains:?}"), expected, "{history}");
        assert_eq!(stored(), before, "{history}");

        sh(dir, &format!("git revert --no-commit {} || :", crate::text::join(&commits, " ")));
        let modified = repo.modified().unwrap();
        let unmerged = modified.iter().filter(|file| file.unmerged);
        let unmerged: Vec<_> = unmerged.map(|file| file.path.split('~').next().unwrap().to_owned()).collect();
        match remains {
            Remains::Entangled(paths) => assert_eq!(paths, unmerged, "{history}"),
            Remains::Revertible(paths) => {
                assert!(unmerged.is_empty(), "{history}");
                assert_eq!(paths, modified.into_iter().map(|file| file.path).collect::<Vec<_>>(), "{history}");
            }
            // Where the files were put back by hand, git may find a conflict on its way to the same content.
            Remains::Nothing => assert_eq!(modified.len(), unmerged.len(), "{history}"),
        }
    }
}
