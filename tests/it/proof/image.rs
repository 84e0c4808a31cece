//! A project's files in memory: to put them back between trials, and to tell what a trial has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::fixture::{OP, Swarm};

#[derive(PartialEq)]
enum Entry {
    Folder,
    File(Vec<u8>, u32),
}

pub struct Image {
    root: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
}

/// Events that tell of an attempt, and so may come once for each.
const ATTEMPTS: [&str; 8] =
    ["landing_blocked", "check", "checkpoint", "merge_failed", "merged", "confirmed", "described", "uninstalled"];

const GIT_STATE: &str = "git for-each-ref --format='%(refname) %(tree) %(subject)' | grep -v /checkpoints/
git log --format='on main: %T %s' main
for top in . .worktrees/*; do git -C $top --no-optional-locks status --porcelain -uno | sed \"s|^|$top |\"; done";

/// Without times and the digests that depend on them.
fn timeless(text: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"[0-9-]{8,10}T[0-9:.]+Z|[0-9a-f]{8,}|"millis":[0-9]+|\([0-9]+\.[0-9]s"#).unwrap()
    });
    VARYING.replace_all(text, "*").into_owned()
}

/// Git's own records, and scratch files that nothing reads.
fn is_beside_the_point(path: &str) -> bool {
    let in_git = ["MERGE_HEAD", ".lock", "/config", "/config.worktree", "/exclude"];
    let scratch = [
        "/stage/",
        "/transactions/draft",
        "/transactions/running",
        "/state/commits/",
        "/checks/",
        "/daemon/",
        "worktree.lock",
        "/.tmp",
        "forge/lock",
        // The landing queue makes its worktree anew whenever it must.
        ".landing",
        "/-landing/",
        "forge/landing/",
        "check.lock",
    ];
    match path.strip_prefix(".git/") {
        _ if scratch.iter().any(|part| path.contains(part)) => true,
        Some(inner) => !(inner.contains("hooks/") || in_git.iter().any(|end| path.ends_with(end))),
        None => false,
    }
}

impl Image {
    pub fn take(root: &Path) -> Self {
        let (mut entries, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().flatten() {
                let (path, meta) = (entry.path(), entry.metadata().unwrap());
                if meta.is_dir() {
                    folders.push(path.clone());
                    entries.insert(path, Entry::Folder);
                } else {
                    entries.insert(path.clone(), Entry::File(fs::read(path).unwrap(), meta.permissions().mode()));
                }
            }
        }
        Self { root: root.to_owned(), entries }
    }

    /// The entries that the other image lacks, or has in another form.
    fn beyond<'i>(&'i self, other: &'i Self) -> impl DoubleEndedIterator<Item = (&'i PathBuf, &'i Entry)> {
        self.entries.iter().filter(|(path, entry)| other.entries.get(*path) != Some(entry))
    }

    pub fn restore(&self) {
        let now = Self::take(&self.root);
        for (path, entry) in now.beyond(self).rev() {
            if *entry == Entry::Folder { fs::remove_dir(path) } else { fs::remove_file(path) }.unwrap();
        }
        for (path, entry) in self.beyond(&now) {
            match entry {
                Entry::Folder => fs::create_dir(path).unwrap(),
                Entry::File(bytes, mode) => {
                    fs::write(path, bytes).unwrap();
                    fs::set_permissions(path, fs::Permissions::from_mode(*mode)).unwrap();
                }
            }
        }
    }

    /// The folders of the image in which something has changed since. Git's object folders count as one.
    pub fn written_folders(&self) -> BTreeSet<PathBuf> {
        let (now, objects) = (Self::take(&self.root), self.root.join(".git/objects"));
        let is_kept = |folder: &&Path| {
            let is_in_both = self.entries.contains_key(*folder) && now.entries.contains_key(*folder);
            *folder == self.root || (is_in_both && folder.parent() != Some(&objects))
        };
        let changed = now.beyond(self).chain(self.beyond(&now));
        changed.filter_map(|(path, _)| path.ancestors().skip(1).find(is_kept).map(Path::to_owned)).collect()
    }

    /// All that has changed since, in words that are the same for two runs with the same effect. Sorted.
    pub fn effect(&self, swarm: &Swarm) -> Vec<String> {
        let now = Self::take(&self.root);
        let gone = self.beyond(&now).filter(|(path, _)| !now.entries.contains_key(*path));
        let mut lines = Vec::new();
        for (sign, (path, entry)) in gone.map(|gone| ('-', gone)).chain(now.beyond(self).map(|new| ('+', new))) {
            let name = path.strip_prefix(&self.root).unwrap().to_str().unwrap();
            match entry {
                _ if is_beside_the_point(name) => {}
                Entry::Folder if path.parent().unwrap().ends_with("in_process") => {
                    lines.push(format!("{sign} {name}/"));
                }
                Entry::Folder => {}
                Entry::File(..) if sign == '-' => lines.push(format!("- {name}")),
                Entry::File(bytes, _) if name.ends_with("journal.jsonl") => {
                    let old = if let Some(Entry::File(old, _)) = self.entries.get(path) { old.len() } else { 0 };
                    for line in std::str::from_utf8(&bytes[old..]).unwrap().lines() {
                        let event: serde_json::Value = serde_json::from_str(line).expect(line);
                        if !ATTEMPTS.contains(&event["event"].as_str().unwrap()) {
                            lines.push(format!("journal {} {} {}", event["event"], event["role"], event["id"]));
                        }
                    }
                }
                Entry::File(bytes, _) => lines.push(format!("+ {name}: {}", String::from_utf8_lossy(bytes))),
            }
        }
        lines.extend(swarm.sh(OP, GIT_STATE).out.lines().map(String::from));
        let mut lines: Vec<_> = lines.iter().map(|line| timeless(line)).collect();
        lines.sort();
        lines
    }
}
