//! Putting new messages into the outbox.

use std::path::PathBuf;

use crate::error::Result;
use crate::format::message::{self, Message, NON_FORWARDING, Route};
use crate::format::payload;
use crate::model::ids::{CommitId, Priority, RoleName, Task};
use crate::store::Tx;
use crate::store::journal::Event;
use crate::store::queue::{self, Folder, Mail};
use crate::views::Project;
use crate::{text, time};

/// In a held handoff: the roles that get a merge-only copy once it is released.
pub(super) const COPIES: &str = "reverse_to";

/// The headers that every message opens with. The `id` is filled in when it is posted.
pub(super) fn envelope(from: &str, to: &[RoleName], priority: Priority, kind: &str) -> Message {
    let mut message = Message::default();
    message.set("id", "").set("from", from).set("to", text::join(to, ",")).set("priority", priority).set("type", kind);
    message
}

/// Gives a message its `id` and time, and returns its file name.
pub(super) fn stamp(tx: &mut Tx, message: &mut Message) -> String {
    let sender = message.sender().trim_matches(['(', ')']).replace(' ', "_");
    // SwarmForge gives the operator's mail no number.
    let serial = match message.sender().starts_with('(') && !message.is_git() {
        true => time::fine(tx.now),
        false => format!("{}_{:06}", time::stamp(tx.now), tx.next_sequence()),
    };
    let id = format!("{serial}_from_{sender}");
    message.set("id", &id).set("created_at", time::iso(tx.now));
    queue::file_name(&format!("{}_{id}_to_{}", message.priority(), message.list("to").join("_")))
}

pub(super) fn post(tx: &mut Tx, project: &Project, folder: Folder, mut message: Message) -> Mail {
    let name = stamp(tx, &mut message);
    tx.put(&folder.of(project.root()), &name, &message)
}

/// A task as the operator hands it to a role. `from` is in brackets, as no role's name can be.
pub(super) fn assignment(from: &str, to: &RoleName, priority: Priority, task: &Task, text: &str) -> Message {
    let mut note = envelope(from, std::slice::from_ref(to), priority, message::NOTE);
    note.set_tasks(std::slice::from_ref(task)).body = text.to_owned();
    note
}

/// A merge-only item for a commit that no role sent.
pub(super) fn merge_only(from: &str, to: &RoleName, commit: &CommitId) -> Message {
    let mut item = envelope(from, std::slice::from_ref(to), Priority::FIRST, message::GIT_HANDOFF);
    item.set_commit(commit).set(NON_FORWARDING, "true").set("route", Route::Copy.word());
    item.body = payload::handoff(from, commit, true);
    item
}

/// Lets a handoff go: counts it against its tasks, and posts its reverse copies. Returns their files.
pub(super) fn release(tx: &mut Tx, project: &Project, handoff: &Message, copies: &[RoleName]) -> Result<Vec<PathBuf>> {
    let (route, sender) = (handoff.route(), project.roster.find(handoff.sender()));
    for task in handoff.tasks() {
        let task = tx.board()?.identify(&task);
        let record = tx.task(&task)?;
        record.setbacks += u32::from(route == Some(Route::Rework));
        if let (Some(sender), Some(Route::Forward | Route::Rework | Route::Delegation)) = (sender, route) {
            handoff
                .list("to")
                .iter()
                .filter_map(|name| project.roster.find(name))
                .for_each(|to| record.count_hop(&sender.role, &to.role));
        }
    }
    let Some(commit) = handoff.commit().and_then(CommitId::parse) else { return Ok(Vec::new()) };
    let copy = |to: &RoleName| {
        let mut copy = handoff.clone();
        copy.unset(&[COPIES, "held", "approved", "status", "reason", "scope", "delegation_id", "depth"]);
        copy.set("to", to)
            .set("priority", Priority::FIRST)
            .set(NON_FORWARDING, "true")
            .set("route", Route::Copy.word());
        copy.body = payload::handoff(handoff.sender(), &commit, true);
        let copy = post(tx, project, Folder::Outbox, copy);
        tx.log(Event::stage("sent", handoff.sender(), &copy.message).detail(format!("to {to}")));
        copy.path
    };
    Ok(copies.iter().map(copy).collect())
}

/// The roster's roles among the names in a header.
pub(super) fn roles_in(project: &Project, message: &Message, header: &str) -> Vec<RoleName> {
    message.list(header).iter().filter_map(|name| project.roster.find(name)).map(|seat| seat.role.clone()).collect()
}
