//! Finding what is in a merge's way before git touches anything.

use std::collections::HashSet;

use super::merger::Merger;
use crate::error::{Result, tolerate};
use crate::git::{Change, Dirty};
use crate::model::ids::CommitId;
use crate::store::files;

impl Merger<'_> {
    /// Local changes and files in the merge's way. Git itself would overwrite an ignored file without a word.
    pub(crate) fn obstacles(&self, head: &CommitId, commit: &CommitId) -> Result<Vec<String>> {
        let fast_forward = self.repo.is_ancestor(head, commit)?;
        // The two trees' difference is cheap and holds all that the merge can touch, renames aside.
        let difference = self.repo.diff(Some(head), commit)?;
        let paths: Vec<_> = difference.iter().map(|change| change.path.as_str()).collect();
        let dirty = if fast_forward { self.repo.modified_among(&paths)? } else { self.repo.modified()? };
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
        // A tracked file where the other side has a folder is a conflict for git to report, not an obstacle.
        let mut obstacles = Vec::new();
        for path in in_the_way(&self.effect(head, commit)?, &dirty) {
            if dirty.iter().any(|file| file.path == path) || self.repo.version(head, &path)?.is_none() {
                obstacles.push(path);
            }
        }
        Ok(obstacles)
    }

    /// The file that stands where the merge would create `path` or a folder above it, unless the merge removes it.
    fn occupant(&self, path: &str, touched: &HashSet<&str>) -> Option<String> {
        let is_file = |path: &&str| self.repo.file(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
        let above = path.match_indices('/').map(|(end, _)| &path[..end]).find(is_file);
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        // A submodule that the merge replaces is emptied first.
        if self.repo.has_submodule_clones()
            && folders.any(|folder| touched.contains(folder) && self.repo.is_submodule(folder))
        {
            return None;
        }
        let is_renamed = |file| self.repo.is_other_case_of(file, touched.iter().copied());
        match above {
            Some(file) => (!touched.contains(file) && !is_renamed(file)).then(|| file.to_owned()),
            None if is_file(&path) => (!is_renamed(path)).then(|| path.to_owned()),
            None => {
                let inside = tolerate(files::list(&self.repo.file(path)), "look into a folder, as git then does")?;
                let mut inside = inside.iter().map(|(entry, _)| format!("{path}/{}", files::name_of(entry)));
                inside.find_map(|inner| self.occupant(&inner, touched).filter(|file| !touched.contains(file.as_str())))
            }
        }
    }
}
