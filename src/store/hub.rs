//! What the hub stores for its hosts: the roll, and its notes of what each has last said.

use std::path::PathBuf;

use super::disk::Store;
use super::files;
use super::migrations::SECOND_FORMAT;
use super::tx::Tx;
use crate::atomic;
use crate::error::Result;
use crate::model::hosts::{Host, Roll};
use crate::model::ids::HostName;
use crate::model::letter::Receipt;
use crate::model::report::{Contact, Heard, Refusal};
use crate::on_disk;

impl Store {
    pub(super) fn roll_path(&self) -> PathBuf {
        self.path("cluster/roll.json")
    }

    pub(crate) fn roll(&self) -> Result<Roll> {
        Ok(self.read_json(&self.roll_path())?.unwrap_or_default())
    }

    /// Each worker that has no worktree on this machine has a folder here for its mail.
    pub(crate) fn desks(&self) -> PathBuf {
        self.path("cluster/desks")
    }

    fn note_on(&self, host: &HostName, file: &str) -> PathBuf {
        self.path("cluster/hosts").join(host.as_str()).join(file)
    }

    pub(crate) fn heard(&self, host: &HostName) -> Option<Heard> {
        files::read_note(&self.note_on(host, "heard.json"))
    }

    pub(crate) fn keep_heard(&self, host: &HostName, heard: &Heard) -> Result<()> {
        atomic::write(&self.note_on(host, "heard.json"), files::to_json(heard))
    }

    pub(crate) fn refusal(&self, host: &HostName) -> Option<Refusal> {
        files::read_note(&self.note_on(host, "refusal.json"))
    }

    pub(crate) fn keep_refusal(&self, host: &HostName, refusal: Option<&Refusal>) -> Result<()> {
        let file = self.note_on(host, "refusal.json");
        refusal.map_or_else(|| on_disk::remove(&file), |refusal| atomic::write(&file, files::to_json(refusal)))
    }

    /// A host has one too.
    pub(crate) fn contact(&self) -> Option<Contact> {
        files::read_note(&self.path("cluster/contact.json"))
    }

    pub(crate) fn keep_contact(&self, contact: Option<&Contact>) -> Result<()> {
        let file = self.path("cluster/contact.json");
        contact.map_or_else(|| on_disk::remove(&file), |contact| atomic::write(&file, files::to_json(contact)))
    }
}

impl Tx<'_> {
    pub(crate) fn change_roll<T>(&mut self, change: impl FnOnce(&mut Roll) -> T) -> Result<T> {
        let stored = self.store.roll()?;
        let mut roll = stored.clone();
        let outcome = change(&mut roll);
        if roll != stored {
            self.require_format(SECOND_FORMAT)?;
            self.store.write_json(&self.store.roll_path(), &roll);
        }
        Ok(outcome)
    }

    pub(crate) fn change_host(&mut self, name: &HostName, change: impl FnOnce(&mut Host)) -> Result<()> {
        self.change_roll(|roll| change(roll.hosts.entry(name.clone()).or_default()))
    }

    /// Call this in the transaction in which the letter takes effect.
    pub(crate) fn take_letter(&mut self, receipt: &Receipt) -> Result<()> {
        self.change_host(receipt.host, |host| host.letters = receipt.number)
    }
}
