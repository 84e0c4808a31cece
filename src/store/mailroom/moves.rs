//! Posting and moving mail. Each move keeps the receipts, the record of the claim and the batch folders in step.

use std::path::{Path, PathBuf};

use super::folders;
use crate::error::{Error, Result};
use crate::format::message;
use crate::model::ids;
use crate::model::ids::{MessageId, RoleName, UnknownFields};
use crate::model::mail::{self, Condition, Mail, MailState};
use crate::model::message::{Message, Sender};
use crate::model::state::ClaimedItem;
use crate::model::team::{Receive, Worker};
use crate::store::disk::{STATE_DIR, Store};
use crate::store::tx::Tx;
use crate::store::{files, steps};
use crate::text::{self, MIB};
use crate::time;

/// Where mail can go.
#[derive(Clone, Copy)]
pub(crate) enum Destination<'a> {
    Outbox,
    Held,
    /// The worker's own, or its role's if that is a pool.
    Inbox(&'a Worker),
    /// The worker's own inbox in any case, for mail that the hub has claimed in its name.
    Assigned(&'a Worker),
    /// Alone, or in the batch that has this folder.
    Claim(&'a Worker, Option<&'a Path>),
    Completed(&'a Worker),
    /// Among the sent mail of this worktree.
    Sent(&'a Path),
    Failed,
    Withdrawn,
}

impl<'a> Destination<'a> {
    fn state(self) -> MailState {
        match self {
            Self::Outbox => MailState::Queued,
            Self::Held => MailState::Held,
            Self::Inbox(_) | Self::Assigned(_) => MailState::Delivered,
            Self::Claim(..) => MailState::Claimed,
            Self::Completed(_) => MailState::Completed,
            Self::Sent(_) => MailState::Sent,
            Self::Failed => MailState::Failed,
            Self::Withdrawn => MailState::Withdrawn,
        }
    }

    fn holder(self) -> Option<&'a Worker> {
        match self {
            Self::Inbox(worker) | Self::Assigned(worker) | Self::Claim(worker, _) | Self::Completed(worker) => {
                Some(worker)
            }
            Self::Outbox | Self::Held | Self::Sent(_) | Self::Failed | Self::Withdrawn => None,
        }
    }

    fn folder(self, root: &Path) -> PathBuf {
        match self {
            Self::Claim(_, Some(batch)) => batch.to_owned(),
            Self::Inbox(worker) if worker.role.is_pool() => folders::of_pool(&worker.role.name, root),
            Self::Sent(worktree) => folders::of(MailState::Sent, worktree),
            _ => folders::of(self.state(), self.holder().map_or(root, |worker| &worker.workspace.path)),
        }
    }
}

impl Store {
    pub(crate) fn create_inbox(worktree: &Path) -> Result<()> {
        for state in folders::INBOX {
            steps::ensure_dir(&folders::of(state, worktree))?;
        }
        Ok(())
    }

    pub(crate) fn has_inbox(worktree: &Path) -> bool {
        folders::of(MailState::Delivered, worktree).is_dir()
    }

    /// A lock folder that a killed SwarmForge helper left. It means nothing to us.
    pub(crate) fn stale_sequence_lock(&self) -> Option<PathBuf> {
        let folder = self.path("handoffs/sequence.lock");
        folder.is_dir().then_some(folder)
    }
}

impl Tx<'_> {
    pub(crate) fn remove_stale_sequence_lock(&mut self) {
        if let Some(folder) = self.store.stale_sequence_lock() {
            self.store.remove_folder(&folder);
        }
    }

    /// A file that holds no number starts the count again, since the time is part of every id as well.
    fn next_sequence(&mut self) -> Result<u64> {
        let path = self.store.path("handoffs/sequence");
        let last = self.store.read_text(&path, MIB)?.and_then(|text| text.trim().parse::<u64>().ok());
        let next = last.unwrap_or(0).wrapping_add(1);
        self.store.write(&path, format!("{next:06}\n"));
        Ok(next)
    }

    /// A path in the folder that replaces nothing. A clash puts the time in front of the name.
    fn vacancy(&self, dir: &Path, name: &str) -> PathBuf {
        let stem = mail::stem_of(Path::new(name));
        let mut path = dir.join(name);
        let mut padding = String::new();
        while self.store.exists(&path) {
            path = dir.join(folders::file_name(&format!("{}{padding}_{stem}", time::iso(self.now))));
            padding.push('_');
        }
        path
    }

    /// The folder in which the worker's next claim goes, if it takes batches: one that no earlier batch has had.
    pub(crate) fn new_batch(&self, worker: &Worker) -> Option<PathBuf> {
        if worker.role.receive != Receive::Batch {
            return None;
        }
        let [claimed, completed] =
            [MailState::Claimed, MailState::Completed].map(|state| folders::of(state, &worker.workspace.path));
        let mut names = (1..).map(|number| format!("batch_{}_{number:06}", time::stamp(self.now)));
        let is_free =
            |name: &String| !self.store.exists(&claimed.join(name)) && !self.store.exists(&completed.join(name));
        names.find(is_free).map(|name| claimed.join(name))
    }

    /// Gives a new message its id, its time and its file.
    pub(crate) fn post(&mut self, to: Destination, mut message: Message) -> Result<Mail> {
        // SwarmForge gives the operator's notes no number.
        let serial = match (&message.from, message.handoff()) {
            (Sender::Operator(_), None) => {
                // So two of them must not share an instant.
                self.now = self.now.checked_add(jiff::SignedDuration::from_micros(1)).unwrap_or(self.now);
                time::fine(self.now)
            }
            _ => format!("{}_{:06}", time::stamp(self.now), self.next_sequence()?),
        };
        let id = format!("{serial}_from_{}", message.from.to_string().trim_matches(['(', ')']).replace(' ', "_"));
        let name = folders::file_name(&match message.tasks.first() {
            // This is SwarmForge's name for a task that is put straight back into a worker's hands.
            Some(task) if to.holder().is_some() => {
                format!("50_retry_{}", ids::slug(task.id.as_str()).replace('-', "_"))
            }
            _ => format!("{}_{id}_to_{}", message.priority, text::join(&message.to, "_")),
        });
        message.id = Some(MessageId::as_written(&id));
        message.stamps.created = Some(self.now);
        let path = self.vacancy(&to.folder(self.store.root()), &name);
        self.store.write(&path, message::render(&message));
        self.arrive(&path, to)
    }

    /// Gives a worker its own copy of a message. `to` is its inbox, or its completed mail for one that needs no claim.
    pub(crate) fn deliver(&mut self, original: &Mail, to: Destination, mut copy: Message) -> Result<Mail> {
        let mut name = original.name();
        if let Some(worker) = to.holder()
            && folders::INBOX
                .iter()
                .any(|state| self.store.exists(&folders::of(*state, &worker.workspace.path).join(&name)))
        {
            if copy.id.is_none() {
                copy.first_file_name.get_or_insert(name);
            }
            let stem = original.stem();
            name = folders::file_name(&format!("{}_for_{}", &stem[..stem.floor_char_boundary(130)], worker.role.name));
        }
        let path = self.vacancy(&to.folder(self.store.root()), &name);
        self.store.write(&path, message::render(&copy));
        let mail = self.arrive(&path, to)?;
        if let Destination::Completed(worker) = to {
            self.store.open_receipt(&worker.role.name, &mail);
            self.store.close_receipt(&worker.role.name, &mail.key);
        }
        Ok(mail)
    }

    /// Gives a worker on this host the mail that the hub has claimed for it, under the name that it has there.
    pub(crate) fn assign(&mut self, worker: &Worker, stem: &str, message: &Message) -> Result<Mail> {
        let to = Destination::Assigned(worker);
        let path = self.vacancy(&to.folder(self.store.root()), &folders::file_name(stem));
        self.store.write(&path, message::render(message));
        self.arrive(&path, to)
    }

    /// Moves mail as it is.
    pub(crate) fn move_mail(&mut self, mail: &Mail, to: Destination) -> Result<Mail> {
        self.move_changed(mail, to, &mail.message)
    }

    /// Moves mail, and makes it this message in the same step.
    pub(crate) fn move_changed(&mut self, mail: &Mail, to: Destination, message: &Message) -> Result<Mail> {
        let path = self.move_file(mail, to, message)?;
        if let (MailState::Delivered | MailState::Claimed, Some(holder)) = (mail.state, &mail.holder) {
            let worker = self.chain.team.worker(holder);
            let stays_open = matches!(to, Destination::Inbox(_) | Destination::Claim(..))
                && to.holder().map(|new| &new.role) == worker.map(|old| &old.role);
            if !stays_open {
                let role =
                    worker.map_or_else(|| RoleName::as_written(holder.as_str()), |worker| worker.role.name.clone());
                self.store.close_receipt(&role, &mail.key);
            }
            if let Some(worker) = worker {
                let file = Self::claimed_file(worker, &mail.path);
                let own = self.state.of_mut(worker);
                own.claim.retain(|item| item.file != file);
                if own.claim.is_empty() {
                    own.stints.end(self.now);
                }
            }
        }
        self.arrive(&path, to)
    }

    /// Sets aside a second file of some mail. The receipt and the claim are the first one's, and stay.
    pub(crate) fn withdraw_duplicate(&mut self, mail: &Mail) -> Result<()> {
        self.move_file(mail, Destination::Withdrawn, &mail.message)?;
        Ok(())
    }

    /// Takes note that lost mail was finished or set aside by hand.
    pub(crate) fn write_off(&mut self, worker: &Worker, mail: &Mail) {
        self.store.close_receipt(&worker.role.name, &mail.key);
    }

    /// Makes mail this message where it lies. For lost mail, that brings its file back.
    pub(crate) fn rewrite(&mut self, mail: &Mail, message: &Message) -> Result<()> {
        self.store.write(&mail.path, message::render(message));
        if let Some(worker) = mail.holder.as_ref().and_then(|holder| self.chain.team.worker(holder))
            && let Some(rewritten) = self.mailroom().read(&mail.path, mail.state)?
        {
            self.store.open_receipt(&worker.role.name, &rewritten);
        }
        Ok(())
    }

    /// Makes mail that nobody has claimed this message, under a name that sorts by its priority.
    pub(crate) fn revise(&mut self, mail: &Mail, message: &Message) -> Result<()> {
        let name = mail.name();
        let path = match name.split_once('_') {
            // Without an id, the name is all that tells a message from another.
            Some((_, rest)) if message.id.is_some() && message.priority != mail.message.priority => {
                self.vacancy(mail.path.parent().unwrap_or(&mail.path), &format!("{}_{rest}", message.priority))
            }
            _ => mail.path.clone(),
        };
        self.store.remove(&mail.path);
        if path != mail.path && self.store.exists(&folders::reviews_file(&mail.path)) {
            self.store.rename(&folders::reviews_file(&mail.path), &folders::reviews_file(&path));
        }
        if let Some(worker) = mail.holder.as_ref().and_then(|holder| self.chain.team.worker(holder)) {
            self.store.close_receipt(&worker.role.name, &mail.key);
        }
        self.rewrite(&Mail { path, ..mail.clone() }, message)
    }

    /// Moves mail to the failed mail, as this message and with the reason beside it.
    pub(crate) fn fail(&mut self, mail: &Mail, message: &Message, reason: &str) -> Result<Mail> {
        let failed = self.move_changed(mail, Destination::Failed, message)?;
        self.store.write(&failed.path.with_added_extension("error"), format!("{reason}\n"));
        Ok(failed)
    }

    fn move_file(&mut self, mail: &Mail, to: Destination, message: &Message) -> Result<PathBuf> {
        let mut dir = to.folder(self.store.root());
        if let (Destination::Completed(_), Some(batch)) = (to, &mail.batch) {
            dir.push(files::name_of(batch));
        }
        let path = self.vacancy(&dir, &mail.name());
        match mail.condition {
            Condition::Lost => self.store.write(&path, message::render(message)),
            Condition::Whole if *message != mail.message => {
                self.store.write(&path, message::render(message));
                self.store.remove(&mail.path);
            }
            Condition::Whole | Condition::Broken(_) => self.store.rename(&mail.path, &path),
        }
        if matches!(mail.state, MailState::Held | MailState::Failed) {
            for sidecar in folders::reason_files(&mail.path).into_iter().chain([folders::reviews_file(&mail.path)]) {
                self.store.remove(&sidecar);
            }
        }
        if let Some(batch) = &mail.batch {
            self.remove_batch_if_empty(batch)?;
        }
        Ok(path)
    }

    /// Removes a batch folder once its messages have left. Other files in it would keep it there, so they move out.
    pub(crate) fn remove_batch_if_empty(&mut self, batch: &Path) -> Result<()> {
        if !self.store.list_files(batch, folders::EXTENSION)?.is_empty() {
            return Ok(());
        }
        let worktree = batch.ancestors().find(|dir| dir.ends_with(STATE_DIR)).and_then(Path::parent).unwrap_or(batch);
        for (stray, _) in self.store.list(batch)? {
            let name = format!("{}_{}", files::name_of(batch), files::name_of(&stray));
            self.store.rename(&stray, &folders::of(MailState::Withdrawn, worktree).join(name));
        }
        self.store.remove_folder(batch);
        Ok(())
    }

    fn claimed_file(worker: &Worker, path: &Path) -> PathBuf {
        path.strip_prefix(folders::of(MailState::Claimed, &worker.workspace.path)).unwrap_or(path).to_owned()
    }

    /// Reads back the mail that was just put at a path, and records that a worker now has it.
    fn arrive(&mut self, path: &Path, at: Destination) -> Result<Mail> {
        let mail = self.mailroom().read(path, at.state())?.ok_or_else(|| {
            Error::failed(format!("{} vanished while it was being moved", path.display()))
                .hint("Run the command again.")
        })?;
        let mail = Mail { holder: at.holder().map(|worker| worker.name.clone()), ..mail };
        match at {
            Destination::Inbox(worker) | Destination::Assigned(worker) => {
                self.store.open_receipt(&worker.role.name, &mail);
            }
            Destination::Claim(worker, _) => {
                // Mail with no id that was put into an inbox by hand may be put there again, and is then new mail.
                let role = &worker.role.name;
                let needs_receipt = mail.message.id.is_some() || self.store.has_closed_receipt(role, &mail.key);
                if needs_receipt && !self.store.has_open_receipt(role, &mail.key) {
                    self.store.open_receipt(role, &mail);
                }
                let item = ClaimedItem {
                    file: Self::claimed_file(worker, path),
                    at: mail.message.stamps.claimed,
                    base: mail.message.base.clone(),
                    start: mail.message.start.clone(),
                    unknown: UnknownFields::new(),
                };
                let own = self.state.of_mut(worker);
                own.claim.push(item);
                own.stints.claim(&mail.message, self.now);
            }
            _ => {}
        }
        Ok(mail)
    }
}
