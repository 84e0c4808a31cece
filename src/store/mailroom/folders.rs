//! SwarmForge's folders, and the names of the files in them.

use std::path::{Path, PathBuf};

use crate::model::ids::RoleName;
use crate::model::mail::MailState;
use crate::store::disk::STATE_DIR;
use crate::store::files;

pub(super) const EXTENSION: &str = "handoff";

pub(in crate::store) fn of(state: MailState, worktree: &Path) -> PathBuf {
    let name = match state {
        MailState::Queued => "outbox",
        MailState::Held => "pending_approval",
        MailState::Delivered => "inbox/new",
        MailState::Claimed => "inbox/in_process",
        MailState::Completed => "inbox/completed",
        MailState::Sent => "sent",
        MailState::Failed => "failed",
        MailState::Withdrawn => "withdrawn",
    };
    worktree.join(STATE_DIR).join("handoffs").join(name)
}

/// The inbox that a role's workers share. It lies in ROOT, where each of their sandboxes can write.
pub(super) fn of_pool(role: &RoleName, root: &Path) -> PathBuf {
    root.join(STATE_DIR).join("handoffs/pools").join(role.as_str())
}

/// The states of mail that lies in a worker's own worktree.
pub(super) const INBOX: [MailState; 3] = [MailState::Delivered, MailState::Claimed, MailState::Completed];

pub(in crate::store) fn is_batch(dir: &Path) -> bool {
    files::name_of(dir).starts_with("batch_")
}

pub(super) fn file_name(stem: &str) -> String {
    // Recipients make the name long, and a reason file and a prefix must still fit in 255 bytes.
    format!("{}.{EXTENSION}", &stem[..stem.floor_char_boundary(200)])
}

/// Where the reason for a failure may be: beside the mail, or in the outbox, where SwarmForge leaves it.
pub(super) fn reason_files(mail: &Path) -> [PathBuf; 2] {
    let name = format!("{}.error", files::name_of(mail));
    let handoffs = mail.ancestors().nth(2).unwrap_or(mail);
    [mail.with_file_name(&name), handoffs.join("outbox").join(name)]
}

/// Where SwarmForge's dashboard stores comments on a held handoff.
pub(super) fn reviews_file(mail: &Path) -> PathBuf {
    mail.with_extension("reviews.json")
}
