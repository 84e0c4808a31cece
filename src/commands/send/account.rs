//! What a handoff has to show, for its evidence and for the rule that asks for some.

use std::collections::BTreeSet;

use super::gate::Candidate;
use super::sending::Sending;
use crate::error::Result;
use crate::git::Commit;
use crate::model::message::{Message, Purpose};

/// The commits behind a handoff, by their subjects and the files that they change.
#[derive(Default)]
pub(super) struct Account {
    pub(super) subjects: Vec<String>,
    pub(super) files: BTreeSet<String>,
}

impl Candidate<'_> {
    /// What it has to show. A return accounts for all that was done below the delegator, and any other handoff for the
    /// sender's own part.
    pub(super) fn account(&self) -> Result<Account> {
        let repo = &self.sending.workspace.repo;
        let mut account = Account::default();
        for commit in self.commits_to_account_for()?.iter().filter(|commit| commit.parents.len() < 2) {
            account.subjects.push(commit.subject().to_owned());
            let changes = repo.diff(repo.first_parent(&commit.id)?.as_ref(), &commit.id)?;
            account.files.extend(changes.into_iter().map(|change| change.path));
        }
        Ok(account)
    }

    fn commits_to_account_for(&self) -> Result<Vec<Commit>> {
        let Sending { workspace, claim, project, .. } = self.sending;
        let delegated = self.course.owed.and_then(|open| open.commit.clone());
        let (Some(delegated), Purpose::Return) = (delegated, self.purpose) else {
            return Ok(self.authored.commits().cloned().collect());
        };
        let mut hidden = project.store.baseline()?.unwrap_or_default();
        hidden.push(delegated);
        hidden.extend(project.trunk_commit()?);
        hidden.extend(self.tasks[0].record().branch.as_ref().and_then(|branch| branch.fork.clone()));
        if !claim.messages().any(Message::brings_result) && !claim.is_empty() {
            hidden.extend(self.result.base.clone());
        }
        let since = workspace.repo.commits_between(std::slice::from_ref(&self.result.head), &hidden)?;
        // Its branch may also hold commits for a task that was taken from it, and they come along.
        let earlier = self.authored.commits().map(|commit| &commit.id).filter(|id| !since.contains(id));
        earlier.chain(&since).map(|id| workspace.repo.commit(id)).collect()
    }
}
