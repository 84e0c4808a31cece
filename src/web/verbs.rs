//! Which remedies a form can post.

use crate::model::remedy::Remedy;
use crate::views::item::Item;

/// The item's remedy of that name.
pub(super) fn remedy<'i>(item: &'i Item, name: &str) -> Option<&'i Remedy> {
    item.remedies.iter().find(|remedy| verb(remedy) == Some(name))
}

/// The remedy's name in a form's address. One without a name is shown as a link or a command.
pub(super) fn verb(remedy: &Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::Approve(_) => "approve",
        Remedy::Retry(_) | Remedy::SendBack(_) => "retry",
        Remedy::Reassign(_) => "reassign",
        Remedy::Start(_) => "start",
        Remedy::Skip(_) => "skip",
        Remedy::Answer(_) => "answer",
        Remedy::Cancel(_) => "cancel",
        Remedy::Confirm => "confirm",
        Remedy::Acknowledge => "acknowledge",
        Remedy::Mend => "mend",
        Remedy::Restart(_) => "restart",
        Remedy::Up => "up",
        Remedy::StartDaemon => "daemon",
        Remedy::Show(_)
        | Remedy::History(_)
        | Remedy::Land(_)
        | Remedy::LandAll
        | Remedy::Reopen(_)
        | Remedy::Doctor
        | Remedy::Attach(_)
        | Remedy::Resume(_)
        | Remedy::Checkpoint(_)
        | Remedy::Shell(_) => return None,
    })
}
