//! SwarmForge's older mail. Its helper says less than ours does, and this file makes up the difference, so that all
//! other code sees one kind of message.

use super::board::Board;
use crate::model::flow::Chain;
use crate::model::mail::MailState;
use crate::model::message::{Dialect, Hold, Message, Purpose};
use crate::model::team::Propagation;
use crate::model::team::Team;

/// Fills in what a message leaves unsaid, as it is read. `chain` is along the message's route.
pub(crate) fn normalise(message: &mut Message, state: MailState, chain: Chain) {
    let sender = message.from.role().and_then(|name| chain.team.role(name));
    let is_merge_only = message.is_merge_only;
    let master = &chain.master().name;
    let reaches_master = message.to.contains(master) || message.is_from(master);
    let Some(handoff) = message.handoff_mut() else { return };
    if state == MailState::Queued {
        // To move a held handoff into the outbox is SwarmForge's way of releasing it.
        handoff.hold = None;
    }
    if handoff.dialect == Dialect::Ours {
        return;
    }
    handoff.purpose = match sender {
        Some(sender) if chain.finishes_by_sending(&sender.name) => Purpose::Terminal,
        _ if is_merge_only => Purpose::Copy,
        _ => Purpose::Forward,
    };
    // SwarmForge's daemon decides the rest at delivery.
    let (MailState::Queued, Some(sender)) = (state, sender) else { return };
    if sender.needs_approval && !handoff.is_approved && !is_merge_only {
        handoff.hold = Some(Hold::Approval);
    }
    let is_copied = sender.propagation == Propagation::BackAll && chain.passes(master);
    if handoff.purpose == Purpose::Terminal && !reaches_master && !is_copied {
        handoff.copies_to = vec![master.clone()];
    }
}

/// Gives a card's id to a task that the message names by the card's name alone.
pub(crate) fn identify_tasks(message: &mut Message, board: &Board) {
    let is_ours = message.handoff().is_some_and(|handoff| handoff.dialect == Dialect::Ours);
    for task in message.tasks.iter_mut().filter(|task| !task.has_own_id()) {
        let Some(row) = board.with_id(&task.id).or_else(|| board.named(&task.name)) else { continue };
        // Our own mail from before the card was made is about another task, which has no card.
        if !is_ours || row.card().created <= message.stamps.created {
            if task.id == row.task.id {
                task.name = row.task.name.clone();
            }
            task.id = row.task.id.clone();
        }
    }
}

fn is_older(message: &Message) -> bool {
    message.handoff().is_some_and(|handoff| handoff.dialect == Dialect::SwarmForge)
}

/// Whether a daemon that keeps no receipts may have delivered it already.
pub(crate) fn may_lack_receipts(message: &Message) -> bool {
    is_older(message)
}

/// Whether its sender may still hold what it handed on. SwarmForge queues a handoff and closes the claim in two steps.
pub(crate) fn may_have_left_claim_open(message: &Message) -> bool {
    is_older(message)
}

/// Whether it finishes all that the last role has taken, wherever the board has those cards. SwarmForge's handoff names
/// only one task of a batch. With card types it closes only that one, since the others may have further to go.
pub(crate) fn finishes_all_taken(message: &Message, team: &Team) -> bool {
    is_older(message) && message.purpose() == Some(Purpose::Terminal) && team.routes.all.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{message, team};

    #[test]
    fn purpose_hold_and_copies_are_worked_out_and_never_written() {
        let (settings, team) = team::for_tests("role\na\nb\nc\n", "approve = ['a']");
        let chain = Chain::new(settings.flow, &team);
        for (headers, expected) in [
            ("from: a\nto: b", "forward Some(Approval) "),
            ("from: a\nto: b\napproved: true", "forward None "),
            ("from: a\nto: b\nroute: forward\nheld: loop", "forward None "),
            ("from: b\nto: a\nnon-forwarding: true", "copy None "),
            ("from: C\nto: b", "terminal None a"),
            ("from: c\nto: a", "terminal None "),
            ("to: b", "forward None "),
        ] {
            let source = format!("type: git_handoff\n{headers}\n\n");
            let mut read = message::parse(&source).unwrap();
            normalise(&mut read, MailState::Queued, chain);
            let handoff = read.handoff().unwrap();
            let copies = crate::text::join(&handoff.copies_to, ",");
            assert_eq!(format!("{} {:?} {copies}", handoff.purpose, handoff.hold), expected, "{headers}");
            assert_eq!(message::render(&read), source.replace("held: loop\n", ""));
        }
    }

    #[test]
    fn a_name_stands_for_a_card_and_another_id_never_does() {
        let board = Board::parse("x\ta\t2026-01-02T00:00:00Z\t2026-01-02T00:00:00Z\tnew-x\t0\n");
        for (headers, id) in [
            ("task: X", "new-x"),
            ("task: x\ntask_id: old-x", "old-x"),
            ("task: x\nroute: forward\ncreated_at: 2026-01-01T00:00:00Z", "x"),
            ("task: x\nroute: forward\ncreated_at: 2026-01-03T00:00:00Z", "new-x"),
        ] {
            let mut read = message::parse(&format!("type: git_handoff\n{headers}\n")).unwrap();
            identify_tasks(&mut read, &board);
            assert_eq!(read.tasks[0].id.as_str(), id, "{headers}");
        }
    }
}
