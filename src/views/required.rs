//! Which `[[require]]` entries bind a role for its tasks, and which of their files are missing.

use super::project::Project;
use crate::error::Result;
use crate::git::Repo;
use crate::model::ids::{RoleName, TaskRef};
use crate::model::settings::{Before, Require};

/// A requirement, with the name for which `{task}` stands in it.
pub(crate) struct Binding<'p> {
    pub(crate) require: &'p Require,
    task: String,
}

/// One that names a level or `{task}` binds once for each task that it fits, and any other once.
pub(crate) fn bindings<'p>(
    project: &'p Project,
    role: &RoleName,
    before: Before,
    tasks: &[TaskRef],
) -> Result<Vec<Binding<'p>>> {
    let mut bindings = Vec::new();
    for require in project.settings.requirements(role, before) {
        if !require.is_per_task() {
            bindings.push(Binding { require, task: String::new() });
            continue;
        }
        for task in project.store.tasks(tasks)? {
            let goes_again = before == Before::Delegate && task.is_at_home_with(role);
            if require.binds_level(project.settings.level_of(&task.record().lineage)) && !goes_again {
                bindings.push(Binding { require, task: task.name().to_string() });
            }
        }
    }
    Ok(bindings)
}

impl Binding<'_> {
    /// The patterns that no file of the worktree matches.
    pub(crate) fn missing_files(&self, repo: &Repo) -> Result<Vec<String>> {
        let files = if self.require.exists.is_empty() { Vec::new() } else { repo.files()? };
        let mut missing = Vec::new();
        for (pattern, glob) in self.require.files(&self.task) {
            // A plan that git ignores is not listed, and can still be named outright.
            let named = pattern.trim_start_matches('/');
            let mut is_met = false;
            for file in files.iter().map(String::as_str).filter(|file| glob.matches(file)).chain([named]) {
                is_met = is_met || self.counts(repo, file)?;
            }
            if !is_met {
                missing.push(pattern);
            }
        }
        Ok(missing)
    }

    fn counts(&self, repo: &Repo, file: &str) -> Result<bool> {
        if !repo.file(file).exists() {
            return Ok(false);
        }
        Ok(!self.require.wants_commit()
            || repo.version(&repo.require_head()?, file)?.is_some()
            || repo.ignores(file)?)
    }
}
