//! Finding what is in a merge's way before git touches anything.

use std::collections::HashSet;

use super::Merger;
use crate::error::Result;
use crate::git::{Change, Dirty};
use crate::model::ids::CommitId;

impl Merger<'_> {
    /// Local changes and files in the merge's way. Git itself would overwrite an ignored file without a word.
    pub(super) fn obstacles(&self, head: &CommitId, commit: &CommitId, fast_forward: bool) -> Result<Vec<String>> {
        // The two trees' difference is cheap and holds all that the merge can touch, renames aside.
        let difference = self.repo.diff(Some(head), commit)?;
        let paths: Vec<_> = difference.iter().map(|change| change.path.as_str()).collect();
        let dirty = match fast_forward {
            _ if self.repo.is_untouched_at(&paths) => Vec::new(),
            true => self.repo.modified_among(&paths)?,
            false => self.repo.modified()?,
        };
        let in_the_way = |changes: &[Change], dirty: &[Dirty]| {
            let touched: HashSet<_> = changes.iter().map(|change| change.path.as_str()).collect();
            let edited = dirty
                .iter()
                .filter(|file| touched.contains(file.path.as_str()) || file.unmerged || (file.staged && !fast_forward));
            let added = changes.iter().filter(|change| change.old.is_none());
            let mut paths: Vec<_> = edited
                .map(|file| file.path.clone())
                .chain(added.filter_map(|new| self.occupant(&new.path, &touched)))
                .collect();
            paths.sort();
            paths.dedup();
            paths
        };
        let suspects = in_the_way(&difference, &dirty);
        if suspects.is_empty() || fast_forward {
            return Ok(suspects);
        }
        // With renames followed, the merge may touch files that were not looked at.
        let dirty = self.repo.modified()?;
        // A tracked file where the other side has a folder is a conflict for git to report, not an obstacle.
        let mut paths = in_the_way(&self.effect(head, commit)?, &dirty);
        paths.retain(|path| {
            dirty.iter().any(|file| file.path == *path)
                || self.repo.version(head, path).is_ok_and(|known| known.is_none())
        });
        Ok(paths)
    }

    /// The file that stands where the merge would create `path` or a folder above it, unless the merge removes it.
    fn occupant(&self, path: &str, touched: &HashSet<&str>) -> Option<String> {
        let is_file = |path: &&str| self.repo.file(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
        let above = path.match_indices('/').map(|(end, _)| &path[..end]).find(is_file);
        match above {
            Some(file) => (!touched.contains(file)).then(|| file.to_owned()),
            None if is_file(&path) => Some(path.to_owned()),
            None => {
                let inside = std::fs::read_dir(self.repo.file(path)).ok()?.flatten();
                let mut inside = inside.map(|entry| format!("{path}/{}", entry.file_name().to_string_lossy()));
                inside.find_map(|inner| self.occupant(&inner, touched).filter(|file| !touched.contains(file.as_str())))
            }
        }
    }
}
