//! Finding finished mail. Its cost grows with history, so no helper or hook does it for our own mail.

use std::collections::HashSet;
use std::path::Path;

use super::folders;
use super::read::Mailroom;
use crate::error::Result;
use crate::format::swarmforge;
use crate::model::ids::WorkerName;
use crate::model::mail::{Mail, MailState};
use crate::model::team::Worker;
use crate::store::files;

impl Mailroom<'_> {
    /// What the worker has finished, batches included.
    pub(crate) fn completed(&self, worker: &Worker) -> Result<Vec<Mail>> {
        let dir = folders::of(MailState::Completed, &worker.workspace.path);
        let mut all = self.list(&dir, MailState::Completed)?;
        for batch in self.batches(&dir)? {
            all.extend(self.list(&batch, MailState::Completed)?);
        }
        Ok(Self::own(worker, all))
    }

    /// The keys of finished messages, among them each of the live ones that the worker has also finished.
    ///
    /// Finishing one closes its receipt. So with an open receipt, only a copy by hand can be there, under the same name.
    pub(crate) fn completed_among(&self, worker: &Worker, live: &[&Mail]) -> Result<HashSet<String>> {
        let is_open = |mail: &&Mail| {
            !swarmforge::may_lack_receipts(&mail.message) && self.store.has_open_receipt(&worker.role.name, &mail.key)
        };
        let completed = if live.iter().all(is_open) {
            let dir = folders::of(MailState::Completed, &worker.workspace.path);
            let copies =
                live.iter().filter_map(|mail| self.read(&dir.join(mail.name()), MailState::Completed).transpose());
            Self::own(worker, copies.collect::<Result<_>>()?)
        } else {
            self.completed(worker)?
        };
        Ok(completed.into_iter().map(|mail| mail.key).collect())
    }

    /// The originals that the worker's recipients have got.
    pub(crate) fn sent(&self, worker: &Worker) -> Result<Vec<Mail>> {
        self.list(&folders::of(MailState::Sent, &worker.workspace.path), MailState::Sent)
    }

    /// Whether the worker's sent mail, or ROOT's, has a copy of this.
    pub(crate) fn has_sent(&self, worker: &Worker, mail: &Mail) -> Result<bool> {
        for worktree in [&worker.workspace.path, self.store.root()] {
            let path = folders::of(MailState::Sent, worktree).join(mail.name());
            if self.read(&path, MailState::Sent)?.is_some_and(|sent| sent.key == mail.key) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// All that is finished, oldest first: from each folder the last `most` by name.
    pub(crate) fn past(&self, most: usize) -> Result<Vec<Mail>> {
        let mut all = Vec::new();
        for state in [MailState::Sent, MailState::Completed, MailState::Withdrawn] {
            for worktree in self.worktrees() {
                all.extend(self.last_in(state, worktree, most)?);
            }
        }
        all.sort_by_key(Mail::since);
        Ok(all)
    }

    fn last_in(&self, state: MailState, worktree: &Path, most: usize) -> Result<Vec<Mail>> {
        let dir = folders::of(state, worktree);
        let mut paths = self.store.list_files(&dir, folders::EXTENSION)?;
        for batch in self.batches(&dir)?.iter().rev().take(most) {
            paths.extend(self.store.list_files(batch, folders::EXTENSION)?);
        }
        // Names start with the priority, and go on with the time.
        paths.sort_by_cached_key(|path| files::name_of(path).chars().skip(3).collect::<String>());
        let resident = self.team().workers().iter().find(|worker| worker.workspace.path == worktree);
        let mut last = Vec::new();
        for path in &paths[paths.len().saturating_sub(most)..] {
            let Some(mut mail) = self.read(path, state)? else { continue };
            if state == MailState::Completed {
                mail.holder = match (&mail.message.recipient, resident) {
                    (Some(role), resident) if resident.is_none_or(|worker| worker.role.name != *role) => {
                        Some(WorkerName::first_of(role))
                    }
                    (_, resident) => resident.map(|worker| worker.name.clone()),
                };
            }
            last.push(mail);
        }
        Ok(last)
    }
}
