//! What a host stores: its membership, the hub's rules, and the letters for which it has no receipt yet.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::config::ConfigText;
use super::disk::Store;
use super::files;
use super::migrations::SECOND_FORMAT;
use super::tx::Tx;
use crate::error::{Error, Result};
use crate::model::hosts::Membership;
use crate::model::ids::RoleName;
use crate::model::letter::{Deed, Letter};
use crate::model::report::HubContact;
use crate::model::team::Worker;
use crate::{atomic, on_disk};

const LETTER: &str = "letter";

/// What a host takes from the hub in place of its own files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Charter {
    pub(crate) config: ConfigText,
    /// All that each role is told.
    pub(crate) prompts: BTreeMap<RoleName, String>,
}

impl Store {
    pub(super) fn membership_path(&self) -> PathBuf {
        self.path("cluster/membership.json")
    }

    /// `None` unless this clone is a host.
    pub(crate) fn membership(&self) -> Result<Option<Membership>> {
        self.read_json(&self.membership_path()).map_err(|error| {
            Error::new(error.cause).hint("Remove that file, drop this host with `swarmctl leave HOST` at the hub, and run `swarmctl join` again.")
        })
    }

    pub(crate) fn require_membership(&self) -> Result<Membership> {
        self.membership()?
            .ok_or_else(|| Error::failed("this clone is no host").hint("Make it one with `swarmctl join`."))
    }

    fn charter_path(&self) -> PathBuf {
        self.path("cluster/charter.json")
    }

    pub(crate) fn charter(&self) -> Result<Charter> {
        files::read_note(&self.charter_path()).ok_or_else(|| {
            Error::failed(format!("{} is missing or damaged", self.charter_path().display()))
                .hint("Run `swarmctl join` again, which fetches it from the hub.")
        })
    }

    pub(crate) fn keep_charter(&self, charter: &Charter) -> Result<()> {
        atomic::write(&self.charter_path(), files::to_json(charter))
    }

    /// Whether this clone is or has been a host.
    pub(crate) fn has_charter(&self) -> bool {
        self.charter_path().exists()
    }

    /// Takes back a first attempt to join. A clone that has never been set up is left as it was.
    pub(crate) fn end_membership(&self) -> Result<()> {
        if self.has_baseline() { on_disk::remove(&self.membership_path()) } else { self.purge() }
    }

    /// For a clone that has no membership, and so nothing that a transaction could be taken in.
    pub(crate) fn begin_membership(&self, membership: &Membership) -> Result<()> {
        atomic::write(&self.membership_path(), files::to_json(membership))
    }

    fn letter_path(&self, number: u64) -> PathBuf {
        self.path(format!("cluster/outbox/{number:09}.{LETTER}"))
    }

    /// Oldest first.
    pub(crate) fn letters(&self) -> Result<Vec<Letter>> {
        self.letter_files()?.iter().filter_map(|file| self.read_json(file).transpose()).collect()
    }

    pub(crate) fn letter_files(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&self.path("cluster/outbox"), LETTER)
    }

    pub(crate) fn hub_contact(&self) -> HubContact {
        files::read_note(&self.path("cluster/hub-contact.json")).unwrap_or_default()
    }

    pub(crate) fn keep_hub_contact(&self, contact: &HubContact) -> Result<()> {
        atomic::write(&self.path("cluster/hub-contact.json"), files::to_json(contact))
    }
}

impl Tx<'_> {
    pub(crate) fn change_membership<T>(&mut self, change: impl FnOnce(&mut Membership) -> T) -> Result<T> {
        let stored = self.store.require_membership()?;
        let mut membership = stored.clone();
        let outcome = change(&mut membership);
        self.require_format(SECOND_FORMAT)?;
        if membership != stored {
            self.store.write_json(&self.store.membership_path(), &membership);
        }
        Ok(outcome)
    }

    /// Queues what the worker has done for the hub. Call it before the claim is closed. Returns the letter's file.
    pub(crate) fn write_letter(&mut self, worker: &Worker, deed: Deed) -> Result<PathBuf> {
        let number = self.change_membership(|membership| {
            membership.letters += 1;
            membership.letters
        })?;
        let claim = self.mailroom().claim(worker)?.numbered(self.state.of(worker).remote.claim);
        let path = self.store.letter_path(number);
        self.store.write_json(&path, &Letter { number, worker: worker.name.clone(), claim, deed });
        Ok(path)
    }

    /// For a letter that the hub has stored.
    pub(crate) fn drop_letter(&mut self, letter: &Letter) {
        self.store.remove(&self.store.letter_path(letter.number));
    }
}
