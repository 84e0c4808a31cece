//! A receipt in ROOT for every delivery. It stops a second delivery without listing history, and while the message is
//! open it is the copy from which `doctor` restores what `git clean` removed.

use std::path::PathBuf;

use super::queue::{self, Folder, Mail};
use super::tx::Tx;
use super::{Store, files};
use crate::error::Result;
use crate::format::message::Message;
use crate::format::roster::Seat;
use crate::model::ids::RoleName;

/// In an inbox copy that has no `id` and had to take another name: the name that identifies it.
const FILE: &str = "file";

/// A delivered message that is not finished.
pub(crate) struct Receipt {
    pub(crate) name: String,
    pub(crate) message: Message,
}

impl Mail {
    /// The same for the original and for its copy, even one that had to take another name.
    fn receipt_key(&self) -> String {
        self.message.get(FILE).map_or_else(|| self.fingerprint(), |name| self.message.fingerprint(name))
    }

    pub(crate) fn is_copy_of(&self, other: &Mail) -> bool {
        self.receipt_key() == other.receipt_key()
    }
}

impl Store {
    fn receipts(&self, role: &RoleName, open: bool) -> PathBuf {
        self.path("state/receipts").join(if open { "open" } else { "closed" }).join(role.as_str())
    }

    fn receipt(&self, role: &RoleName, mail: &Mail, open: bool) -> PathBuf {
        self.receipts(role, open).join(mail.receipt_key())
    }

    pub(crate) fn was_delivered(&self, role: &RoleName, mail: &Mail) -> bool {
        self.receipt(role, mail, true).exists() || self.is_finished(role, mail)
    }

    pub(crate) fn is_finished(&self, role: &RoleName, mail: &Mail) -> bool {
        self.receipt(role, mail, false).exists()
    }

    /// What was delivered to the role, is not finished, and is not among the mail that it has.
    pub(crate) fn lost<'m>(&self, role: &RoleName, present: impl Iterator<Item = &'m Mail>) -> Result<Vec<Receipt>> {
        let present: std::collections::HashSet<_> = present.map(Mail::receipt_key).collect();
        let missing = files::list(&self.receipts(role, true))?
            .into_iter()
            .filter(|(path, _)| !present.contains(&files::name_of(path)));
        let receipt = |mail: Mail| {
            let (name, body) = mail.message.body.split_once('\n')?;
            Some(Receipt { name: name.to_owned(), message: Message::parse(body).ok()? })
        };
        Ok(missing.filter_map(|(path, _)| receipt(Mail::read(&path)?)).collect())
    }
}

impl Tx<'_> {
    /// Puts a copy into one of the role's inbox folders, with its receipt.
    pub(crate) fn deliver(&mut self, seat: &Seat, folder: Folder, name: &str, message: &Message) -> Mail {
        let clashes = |folder: &Folder| self.is_taken(&folder.of(&seat.path).join(name));
        let mut message = message.clone();
        let mut own_name = name.to_owned();
        if [Folder::New, Folder::InProcess, Folder::Completed].iter().any(clashes) {
            let stem = name.strip_suffix(".handoff").unwrap_or(name);
            own_name = queue::file_name(&format!("{}_for_{}", &stem[..stem.floor_char_boundary(130)], seat.role));
            if message.get("id").is_none() && message.get(FILE).is_none() {
                message.set(FILE, name);
            }
        }
        let copy = self.put(&folder.of(&seat.path), &own_name, &message);
        self.open_receipt(&seat.role, &copy);
        if folder == Folder::Completed {
            self.close_receipt(&seat.role, &copy);
        }
        copy
    }

    pub(crate) fn open_receipt(&mut self, role: &RoleName, copy: &Mail) {
        let mut receipt = Message::default();
        receipt.set("recipient", role).body = format!("{}\n{}", copy.name(), copy.message.render());
        self.remove_current(&self.store.receipt(role, copy, false));
        self.write(self.store.receipt(role, copy, true), receipt.render());
    }

    pub(crate) fn close_receipt(&mut self, role: &RoleName, mail: &Mail) {
        let open = self.store.receipt(role, mail, true);
        if self.is_taken(&open) {
            self.rename(&open, self.store.receipt(role, mail, false));
        }
    }
}
