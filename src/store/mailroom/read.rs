//! Finding live mail.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::folders;
use super::receipts::Receipt;
use crate::error::Result;
use crate::format::board::Board;
use crate::format::{message, swarmforge};
use crate::model::claim::Claim;
use crate::model::flow::Chain;
use crate::model::ids::{RoleName, TaskRef, WorkerName};
use crate::model::mail::{Condition, Mail, MailState};
use crate::model::message::Message;
use crate::model::state::State;
use crate::model::team::{Actor, Receive, Team, Worker};
use crate::on_disk;
use crate::store::disk::Store;
use crate::store::files::{self, EntryKind};
use crate::text::MIB;

/// A look at the mail. It remembers the board and the state that it has read, so make a new one for each look.
pub(crate) struct Mailroom<'a> {
    pub(super) store: &'a Store,
    pub(super) chain: Chain<'a>,
    board: OnceCell<Board>,
    state: OnceCell<Cow<'a, State>>,
}

/// All that is in one worker's own folders.
pub(crate) struct Mailbox {
    /// Delivered and unclaimed, in the order in which it is claimed.
    pub(crate) inbox: Vec<Mail>,
    pub(crate) claim: Claim,
    /// Files of mail that is finished or another role's, which something like `git stash pop` has brought back.
    pub(crate) echoes: Vec<Mail>,
}

impl<'a> Mailroom<'a> {
    pub(crate) fn new(store: &'a Store, chain: Chain<'a>) -> Self {
        Self { store, chain, board: OnceCell::new(), state: OnceCell::new() }
    }

    pub(crate) fn with_state(store: &'a Store, chain: Chain<'a>, state: &'a State) -> Self {
        Self { state: OnceCell::from(Cow::Borrowed(state)), ..Self::new(store, chain) }
    }

    pub(crate) fn store(&self) -> &'a Store {
        self.store
    }

    pub(crate) fn team(&self) -> &'a Team {
        self.chain.team
    }

    pub(crate) fn state(&self) -> Result<&State> {
        if let Some(state) = self.state.get() {
            return Ok(state);
        }
        let state = self.store.read_state()?;
        Ok(self.state.get_or_init(|| Cow::Owned(state)))
    }

    fn board(&self) -> Result<&Board> {
        if let Some(board) = self.board.get() {
            return Ok(board);
        }
        let board = self.store.board()?;
        Ok(self.board.get_or_init(|| board))
    }

    /// ROOT and each workspace, once.
    pub(super) fn worktrees(&self) -> impl Iterator<Item = &'a Path> {
        self.chain.team.worktrees(self.store.root())
    }

    /// The chain along the message's route: the one that it names, or else that of its first task's card.
    pub(crate) fn chain_of(&self, message: &Message) -> Result<Chain<'a>> {
        if self.team().routes.all.is_empty() || message.route.is_some() {
            return Ok(self.chain.along(message.route.as_ref()));
        }
        let Some(task) = message.tasks.first() else { return Ok(self.chain) };
        Ok(self.board()?.with_id(&task.id).map_or(self.chain, |row| self.chain.along(row.route.as_ref())))
    }

    fn mail(&self, path: &Path, state: MailState, mut message: Message, condition: Condition) -> Result<Mail> {
        if !message.tasks.iter().all(TaskRef::has_own_id) {
            swarmforge::identify_tasks(&mut message, self.board()?);
        }
        let chain = self.chain_of(&message)?;
        swarmforge::normalise(&mut message, state, chain);
        Ok(Mail {
            key: message::fingerprint(&message, &files::name_of(path)),
            message,
            state,
            holder: None,
            path: path.to_owned(),
            batch: path.parent().filter(|dir| folders::is_batch(dir)).map(Path::to_owned),
            condition,
            modified: on_disk::modified(path),
        })
    }

    /// `None` if there is no such file.
    pub(super) fn read(&self, path: &Path, state: MailState) -> Result<Option<Mail>> {
        let parsed = match self.store.read_text(path, 16 * MIB) {
            Ok(None) => return Ok(None),
            Ok(Some(text)) => message::parse(&text),
            Err(error) => Err(error.message()),
        };
        let mail = match parsed {
            Ok(message) => self.mail(path, state, message, Condition::Whole),
            Err(why) => self.mail(path, state, Message::default(), Condition::Broken(why)),
        };
        mail.map(Some)
    }

    /// The mail in one folder, sorted by name.
    pub(super) fn list(&self, dir: &Path, state: MailState) -> Result<Vec<Mail>> {
        let paths = self.store.list_files(dir, folders::EXTENSION)?;
        paths.iter().filter_map(|path| self.read(path, state).transpose()).collect()
    }

    pub(super) fn batches(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let folders = self.store.list(dir)?.into_iter().filter(|(_, kind)| *kind == EntryKind::Folder);
        Ok(folders.map(|(path, _)| path).filter(|path| folders::is_batch(path)).collect())
    }

    /// The worker's part of the mail in its worktree. Where roles share one, mail is for its `recipient`, else for
    /// those in `to`, else for anyone.
    pub(super) fn own(worker: &Worker, mut all: Vec<Mail>) -> Vec<Mail> {
        let is_for = |mail: &Mail, role: &RoleName| match &mail.message.recipient {
            Some(recipient) => recipient == role,
            None => mail.message.to.contains(role),
        };
        all.retain(|mail| {
            is_for(mail, &worker.role.name) || !worker.workspace.shared_with.iter().any(|other| is_for(mail, other))
        });
        for mail in &mut all {
            mail.holder = Some(worker.name.clone());
        }
        all
    }

    /// Mail that bears the time of its completion was put back on purpose, to be done again.
    fn is_echo(&self, worker: &Worker, mail: &Mail) -> bool {
        let role = &worker.role.name;
        // All worktrees share one stash, so a file can turn up with a role that it was never delivered to.
        let is_anothers = |other: &RoleName| {
            other != role
                && self.team().role(other).is_some()
                && self.was_delivered(other, mail)
                && !self.was_delivered(role, mail)
        };
        mail.message.stamps.completed.is_none()
            && (self.store.has_closed_receipt(role, &mail.key)
                || mail.message.recipient.as_ref().is_some_and(is_anothers))
    }

    /// The unclaimed mail in the worker's own worktree.
    pub(crate) fn own_inbox(&self, worker: &Worker) -> Result<Vec<Mail>> {
        let dir = folders::of(MailState::Delivered, &worker.workspace.path);
        Ok(Self::own(worker, self.list(&dir, MailState::Delivered)?))
    }

    /// The inbox that the worker shares with its pool. A role that is no pool any more may still have mail there.
    fn pool_folder(&self, worker: &Worker) -> Option<PathBuf> {
        self.team().has_task_branches().then(|| folders::of_pool(&worker.role.name, self.store.root()))
    }

    /// The worker's own unclaimed mail, and that of its role's pool, which is in the first worker's name.
    fn inbox_files(&self, worker: &Worker) -> Result<Vec<Mail>> {
        let mut inbox = self.own_inbox(worker)?;
        if let Some(folder) = self.pool_folder(worker) {
            let holder = Some(WorkerName::first_of(&worker.role.name));
            let shared = self.list(&folder, MailState::Delivered)?;
            inbox.extend(shared.into_iter().map(|mail| Mail { holder: holder.clone(), ..mail }));
        }
        Ok(inbox)
    }

    /// Up to `most` of the sound, wanted messages that wait for the worker or are on their way to it, in no order. It reads
    /// no more than it must, since every worker's watcher asks after every change, however long the backlog.
    pub(crate) fn some_waiting(
        &self,
        worker: &Worker,
        most: usize,
        is_wanted: impl Fn(&Mail) -> bool,
    ) -> Result<Vec<Mail>> {
        let is_wanted = |mail: &Mail| mail.defect().is_none() && is_wanted(mail);
        let own = folders::of(MailState::Delivered, &worker.workspace.path);
        let mut found = Vec::new();
        for folder in [own].into_iter().chain(self.pool_folder(worker)) {
            for path in self.store.files_in_any_order(&folder, folders::EXTENSION)? {
                let mail = Self::own(worker, Vec::from_iter(self.read(&path?, MailState::Delivered)?));
                found.extend(mail.into_iter().filter(|mail| is_wanted(mail) && !self.is_echo(worker, mail)));
                if found.len() >= most {
                    return Ok(found);
                }
            }
        }
        found.extend(self.on_its_way(&worker.role.name)?.into_iter().filter(is_wanted));
        found.truncate(most);
        Ok(found)
    }

    /// Whether another worker of the role has claimed this mail, of which the stash may have brought a file here.
    fn is_with_colleague(&self, worker: &Worker, mail: &Mail) -> Result<bool> {
        let pool = self.team().workers_of(&worker.role.name);
        if pool.len() < 2 {
            return Ok(false);
        }
        let state = self.state()?;
        let has_it = |worker: &Worker| state.of(worker).claim.iter().any(|item| mail.path.ends_with(&item.file));
        let is_back_in_pool =
            || self.store.exists(&folders::of_pool(&worker.role.name, self.store.root()).join(mail.name()));
        Ok(!has_it(worker) && (pool.iter().any(has_it) || is_back_in_pool()))
    }

    /// The claim, and the echoes among its files.
    fn claim_and_echoes(&self, worker: &Worker) -> Result<(Claim, Vec<Mail>)> {
        let dir = folders::of(MailState::Claimed, &worker.workspace.path);
        let mut items = Self::own(worker, self.list(&dir, MailState::Claimed)?);
        let mut empty_batches = Vec::new();
        for batch in self.batches(&dir)? {
            let all = self.list(&batch, MailState::Claimed)?;
            if all.is_empty() {
                empty_batches.push(batch);
            }
            items.extend(Self::own(worker, all));
        }
        let mut echoes: Vec<_> = items.extract_if(.., |mail| self.is_echo(worker, mail)).collect();
        for mail in std::mem::take(&mut items) {
            if self.is_with_colleague(worker, &mail)? { echoes.push(mail) } else { items.push(mail) }
        }
        items.extend(self.claimed_without_file(worker, &dir)?);
        let mut batches: Vec<_> = items.iter().filter_map(|item| item.batch.clone()).chain(empty_batches).collect();
        batches.sort();
        batches.dedup();
        Ok((Claim { items, batches }, echoes))
    }

    /// The items that the state knows to be claimed, and whose files are gone.
    fn claimed_without_file(&self, worker: &Worker, dir: &Path) -> Result<Vec<Mail>> {
        let mut lost = Vec::new();
        for item in &self.state()?.of(worker).claim {
            let path = dir.join(&item.file);
            let name = files::name_of(&path);
            let elsewhere = [
                folders::of(MailState::Delivered, &worker.workspace.path).join(&name),
                folders::of(MailState::Completed, &worker.workspace.path).join(&item.file),
                folders::of(MailState::Failed, self.store.root()).join(&name),
            ];
            // Somebody may have moved the file by hand, and then that is what they meant.
            if self.store.exists(&path) || elsewhere.iter().any(|moved| self.store.exists(moved)) {
                continue;
            }
            let receipts = self.store.receipts_except(&worker.role.name, &HashSet::new())?;
            if let Some(Receipt { mut message, .. }) = receipts.into_iter().find(|receipt| receipt.file_name == name) {
                message.stamps.claimed = item.at;
                message.base.clone_from(&item.base);
                message.start.clone_from(&item.start);
                lost.push(self.mail(&path, MailState::Claimed, message, Condition::Lost)?);
            }
        }
        Ok(Self::own(worker, lost))
    }

    pub(crate) fn claim(&self, worker: &Worker) -> Result<Claim> {
        Ok(self.claim_and_echoes(worker)?.0)
    }

    /// The operator claims nothing.
    pub(crate) fn claim_of(&self, actor: Actor) -> Result<Claim> {
        match actor {
            Actor::Operator => Ok(Claim::default()),
            Actor::Worker(worker) => self.claim(worker),
        }
    }

    pub(crate) fn inbox(&self, worker: &Worker) -> Result<Vec<Mail>> {
        let mut inbox = self.inbox_files(worker)?;
        inbox.retain(|mail| !self.is_echo(worker, mail));
        Ok(inbox)
    }

    pub(crate) fn mailbox(&self, worker: &Worker) -> Result<Mailbox> {
        self.mailbox_with(worker, self.inbox_files(worker)?)
    }

    /// The same, but only a pool's first worker has the pool's mail. So all workers together have each message once.
    pub(crate) fn own_mailbox(&self, worker: &Worker) -> Result<Mailbox> {
        self.mailbox_with(worker, if worker.is_first() { self.inbox_files(worker)? } else { self.own_inbox(worker)? })
    }

    fn mailbox_with(&self, worker: &Worker, mut inbox: Vec<Mail>) -> Result<Mailbox> {
        let (claim, mut echoes) = self.claim_and_echoes(worker)?;
        echoes.extend(inbox.extract_if(.., |mail| self.is_echo(worker, mail)));
        Ok(Mailbox { inbox, claim, echoes })
    }

    fn by_receipt(&self, role: &RoleName, worktree: &Path, present: &HashSet<&str>) -> Result<Vec<Mail>> {
        let dir = folders::of(MailState::Delivered, worktree);
        let mail = |Receipt { file_name, message }| {
            let mail = self.mail(&dir.join(file_name), MailState::Delivered, message, Condition::Lost)?;
            Ok(Mail { holder: Some(WorkerName::first_of(role)), ..mail })
        };
        self.store.receipts_except(role, present)?.into_iter().map(mail).collect()
    }

    /// What was delivered to the worker's role, is not finished, and is with none of its workers. It counts as the
    /// first one's.
    pub(crate) fn lost(&self, worker: &Worker, mailbox: &Mailbox) -> Result<Vec<Mail>> {
        if !worker.is_first() {
            return Ok(Vec::new());
        }
        let mut elsewhere = Vec::new();
        for colleague in self.team().workers_of(&worker.role.name).iter().skip(1) {
            elsewhere.extend(self.claim(colleague)?.items);
            elsewhere.extend(self.own_inbox(colleague)?);
        }
        let present = mailbox.inbox.iter().chain(&mailbox.claim.items).chain(&elsewhere);
        self.by_receipt(&worker.role.name, &worker.workspace.path, &present.map(|mail| mail.key.as_str()).collect())
    }

    /// Unfinished mail of roles that have left the roster. What a renamed role has found in its old worktree, or has
    /// been given since, is left out.
    pub(crate) fn orphans(&self) -> Result<Vec<Mail>> {
        let mut orphans = Vec::new();
        for role in self.store.recipients()?.iter().filter(|role| self.team().role(role).is_none()) {
            let worktree = self.store.root().join(".worktrees").join(role.as_str());
            orphans.extend(self.by_receipt(role, &worktree, &HashSet::new())?);
        }
        let mut unattended = Vec::new();
        for mail in orphans {
            if !self.is_adopted(&mail)? {
                unattended.push(mail);
            }
        }
        Ok(unattended)
    }

    fn is_adopted(&self, orphan: &Mail) -> Result<bool> {
        for worker in self.team().workers().iter().filter(|worker| !orphan.message.to.contains(&worker.role.name)) {
            if self.has_had(worker, orphan)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The mail in every outbox. Our helpers use only ROOT's, but SwarmForge polls them all.
    pub(crate) fn outbox(&self) -> Result<Vec<Mail>> {
        let mut all = Vec::new();
        for worktree in self.worktrees() {
            match self.list(&folders::of(MailState::Queued, worktree), MailState::Queued) {
                // A sandbox may hide another role's worktree.
                Err(error) if error.is_denied() && worktree != self.store.root() => {}
                listed => all.extend(listed?),
            }
        }
        Ok(all)
    }

    pub(crate) fn held(&self) -> Result<Vec<Mail>> {
        self.list(&folders::of(MailState::Held, self.store.root()), MailState::Held)
    }

    pub(crate) fn failed(&self) -> Result<Vec<Mail>> {
        let mut all = Vec::new();
        for worktree in self.worktrees() {
            all.extend(self.list(&folders::of(MailState::Failed, worktree), MailState::Failed)?);
        }
        Ok(all)
    }

    /// Whether a receipt shows that the role has got this message.
    pub(crate) fn was_delivered(&self, role: &RoleName, mail: &Mail) -> bool {
        self.store.has_open_receipt(role, &mail.key) || self.store.has_closed_receipt(role, &mail.key)
    }

    /// Whether the worker has had this message, at any stage, receipt or no receipt.
    pub(crate) fn has_had(&self, worker: &Worker, mail: &Mail) -> Result<bool> {
        if self.was_delivered(&worker.role.name, mail) {
            return Ok(true);
        }
        let folder = |state| folders::of(state, &worker.workspace.path);
        let mut dirs = Vec::from(folders::INBOX.map(folder));
        dirs.extend(self.batches(&folder(MailState::Claimed))?);
        if worker.role.receive == Receive::Batch && swarmforge::may_lack_receipts(&mail.message) {
            dirs.extend(self.batches(&folder(MailState::Completed))?);
        }
        for dir in dirs {
            let copies = Vec::from_iter(self.read(&dir.join(mail.name()), MailState::Delivered)?);
            let is_own = |copy: &Mail| {
                let is_anothers = |role: &RoleName| *role != worker.role.name && self.team().role(role).is_some();
                !copy.message.recipient.as_ref().is_some_and(is_anothers)
            };
            if copies.iter().any(|copy| copy.key == mail.key && is_own(copy)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the next delivery pass would bring this queued mail to the role.
    pub(crate) fn is_on_its_way(&self, role: &RoleName, mail: &Mail) -> bool {
        mail.message.to.contains(role)
            && mail.message.to.iter().all(|name| self.team().role(name).is_some())
            && mail.message.hold().is_none()
            && !self.was_delivered(role, mail)
    }

    /// The queued mail that the next delivery pass would bring to the role.
    pub(crate) fn on_its_way(&self, role: &RoleName) -> Result<Vec<Mail>> {
        let mut outbox = self.outbox()?;
        outbox.retain(|mail| self.is_on_its_way(role, mail));
        Ok(outbox)
    }

    /// Why failed mail has failed.
    pub(crate) fn failure(&self, mail: &Mail) -> Result<String> {
        for file in folders::reason_files(&mail.path) {
            if let Some(reason) = self.store.read_text(&file, 16 * MIB)? {
                return Ok(reason.trim().to_owned());
            }
        }
        Ok(mail.defect().unwrap_or("no reason was recorded").to_owned())
    }

    /// Comments by file that SwarmForge's dashboard stored beside a held handoff. Any other shape of file has none.
    pub(crate) fn reviews(&self, mail: &Mail) -> Result<BTreeMap<String, String>> {
        let stored = self.store.read(&folders::reviews_file(&mail.path), 16 * MIB)?;
        Ok(stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }
}
