//! Proving from the index that files have no changes, which saves running `git status`. Any doubt is left to git.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::index::entry::{Flags, Mode, Stat, stat};
use gix::index::{Entry, File};

use super::{Repo, path_bytes, path_text, staged};

/// Past an index of this many bytes, about 2,000 files, git's threads and file monitor look at them all sooner.
const SMALL_INDEX: u64 = 200_000;

const STRICT: stat::Options = stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

/// Git's own test: the file is as it was when it was last read, and was not read in the instant of its writing.
fn is_as_indexed(index: &File, entry: &Entry, file: &Path) -> Option<bool> {
    let found = Stat::from_fs(&gix::index::fs::Metadata::from_path_no_follow(file).ok()?).ok()?;
    // Git marks an entry that it distrusts by giving it no size.
    let is_trusted = (entry.stat.size > 0 || entry.id.is_empty_blob()) && !entry.flags.contains(Flags::INTENT_TO_ADD);
    let is_file = [Mode::FILE, Mode::FILE_EXECUTABLE, Mode::SYMLINK].contains(&entry.mode);
    Some(is_file && is_trusted && entry.stat.matches(&found, STRICT) && !entry.stat.is_racy(index.timestamp(), STRICT))
}

impl Repo {
    /// Whether it is certain that nothing is staged and that no tracked file has changed.
    pub(super) fn is_untouched(&self) -> bool {
        let is_small =
            |repo: &&gix::Repository| self.index_file(repo).metadata().is_ok_and(|meta| meta.size() < SMALL_INDEX);
        self.gix().filter(is_small).and_then(|repo| self.unstaged_index(repo)).is_some_and(|index| {
            let paths: Vec<_> = index.entries().iter().map(|entry| path_text(entry.path(&index))).collect();
            self.are_as_indexed(&index, paths.iter().map(String::as_str))
        })
    }

    /// Whether it is certain that nothing is staged and that none of these paths has changed.
    pub(crate) fn is_untouched_at(&self, paths: &[&str]) -> bool {
        let index = self.gix().and_then(|repo| self.unstaged_index(repo));
        index.is_some_and(|index| self.are_as_indexed(&index, paths.iter().copied()))
    }

    /// The index, if it is the same as HEAD.
    fn unstaged_index(&self, repo: &gix::Repository) -> Option<File> {
        let index = self.read_index(repo)?;
        staged::compare(repo, &index, self.head().ok()?.as_ref())?.is_empty().then_some(index)
    }

    fn are_as_indexed<'p>(&self, index: &File, mut paths: impl Iterator<Item = &'p str>) -> bool {
        let mut folders = BTreeSet::new();
        let files_match = paths.all(|path| {
            folders.extend(path.match_indices('/').map(|(end, _)| &path[..end]));
            let file = self.file(path);
            match index.entry_by_path(path_bytes(path).as_encoded_bytes().into()) {
                Some(entry) => is_as_indexed(index, entry, &file) == Some(true),
                None => file.symlink_metadata().is_err(),
            }
        });
        // Behind a symlink a file looks the same, and to git it is deleted.
        files_match && !folders.iter().any(|folder| self.file(folder).is_symlink())
    }
}
