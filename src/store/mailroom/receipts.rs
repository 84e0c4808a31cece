//! A receipt in ROOT for every delivery. It stops a second delivery without listing history. While the mail is open it
//! also holds a copy, so the mail is still known when `git clean` has removed it from a worktree.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::error::Result;
use crate::format::headers::Headers;
use crate::format::message;
use crate::model::ids::RoleName;
use crate::model::mail::Mail;
use crate::model::message::Message;
use crate::store::disk::Store;
use crate::store::files;
use crate::text::MIB;

/// Delivered mail that is not finished.
pub(super) struct Receipt {
    pub(super) file_name: String,
    pub(super) message: Message,
}

impl Store {
    fn open_receipts(&self) -> PathBuf {
        self.path("state/receipts/open")
    }

    fn open_receipt_path(&self, role: &RoleName, key: &str) -> PathBuf {
        self.open_receipts().join(role.as_str()).join(key)
    }

    fn closed_receipt_path(&self, role: &RoleName, key: &str) -> PathBuf {
        self.path("state/receipts/closed").join(role.as_str()).join(key)
    }

    pub(super) fn has_open_receipt(&self, role: &RoleName, key: &str) -> bool {
        self.exists(&self.open_receipt_path(role, key))
    }

    pub(super) fn has_closed_receipt(&self, role: &RoleName, key: &str) -> bool {
        self.exists(&self.closed_receipt_path(role, key))
    }

    /// Every role that mail was ever delivered to, whether or not it is still in the roster.
    pub(super) fn recipients(&self) -> Result<Vec<RoleName>> {
        let folders = self.list(&self.open_receipts())?;
        Ok(folders.iter().map(|(folder, _)| RoleName::as_written(&files::name_of(folder))).collect())
    }

    /// The role's open receipts, but for those with these keys. One that was damaged by hand is passed over.
    pub(super) fn receipts_except(&self, role: &RoleName, keys: &HashSet<&str>) -> Result<Vec<Receipt>> {
        let parse = |text: &str| {
            let (file_name, copy) = Headers::parse(text).ok()?.1.split_once('\n')?;
            Some(Receipt { file_name: file_name.to_owned(), message: message::parse(copy).ok()? })
        };
        let mut receipts = Vec::new();
        for (path, _) in self.list(&self.open_receipts().join(role.as_str()))? {
            if !keys.contains(files::name_of(&path).as_str()) {
                receipts.extend(self.read_text(&path, 32 * MIB)?.as_deref().and_then(parse));
            }
        }
        Ok(receipts)
    }

    pub(super) fn open_receipt(&mut self, role: &RoleName, copy: &Mail) {
        let mut headers = Headers::default();
        headers.set("recipient", role);
        let receipt = headers.render(&format!("{}\n{}", copy.name(), message::render(&copy.message)));
        self.remove(&self.closed_receipt_path(role, &copy.key));
        self.write(&self.open_receipt_path(role, &copy.key), receipt);
    }

    pub(super) fn close_receipt(&mut self, role: &RoleName, key: &str) {
        if self.has_open_receipt(role, key) {
            self.rename(&self.open_receipt_path(role, key), &self.closed_receipt_path(role, key));
        }
    }
}
