//! A message's file. This is the only code that knows the names of its headers.

use super::headers::Headers;
use crate::error::Result;
use crate::model::branches::ClaimStart;
use crate::model::ids::RouteName;
use crate::model::ids::WorkerName;
use crate::model::ids::{CommitId, CommitRef, MessageId, Priority, RoleName};
use crate::model::message::{Dialect, Handoff, Message, MessageKind, Sender, Stamps, Status, Terms};
use crate::{text, time};

pub(crate) const GIT_HANDOFF: &str = "git_handoff";
pub(crate) const NOTE: &str = "note";

/// The order of an inbox copy's headers. All others follow alphabetically.
const ORDER: [&str; 18] = [
    "id",
    "from",
    "to",
    "recipient",
    "priority",
    "type",
    "role",
    "task_id",
    "task",
    "commit",
    "artifacts",
    "card_type",
    "task_base_commit",
    "message",
    "created_at",
    "enqueued_at",
    "dequeued_at",
    "completed_at",
];

pub(crate) fn parse(source: &str) -> Result<Message, String> {
    let (headers, body) = Headers::parse(source)?;
    Ok(Message { body: body.to_owned(), ..read(&headers) })
}

pub(crate) fn render(message: &Message) -> String {
    headers_of(message).render(&message.body)
}

fn roles(headers: &Headers, name: &str) -> Vec<RoleName> {
    headers.list(name).map(RoleName::as_written).collect()
}

fn read(headers: &Headers) -> Message {
    Message {
        id: headers.get("id").map(MessageId::as_written),
        from: match headers.get("from") {
            Some(name) => name.parse().map_or_else(|_| Sender::Role(RoleName::as_written(name)), Sender::Operator),
            None => Sender::Unknown,
        },
        to: roles(headers, "to"),
        recipient: headers.get("recipient").map(RoleName::as_written),
        priority: headers.get("priority").and_then(Priority::parse).unwrap_or_default(),
        tasks: headers.tasks(),
        route: headers.get("card_type").map(RouteName::as_written),
        taken_from: headers.get("taken_from").map(WorkerName::as_written),
        kind: match headers.get("type") {
            Some(GIT_HANDOFF) => MessageKind::Handoff(Box::new(read_handoff(headers))),
            Some(NOTE) => MessageKind::Note { line: headers.get("message").map(String::from) },
            _ => MessageKind::Unknown,
        },
        is_merge_only: headers.get("non-forwarding") == Some("true"),
        base: headers.get("task_base_commit").map(CommitRef::as_written),
        start: headers.get("tip").and_then(CommitId::parse).map(|tip| ClaimStart {
            tip,
            trunk: headers.get("merge_trunk").and_then(CommitId::parse),
            parent: headers.get("merge_parent").and_then(CommitId::parse),
            others: headers.list("merge_also").filter_map(CommitId::parse).collect(),
        }),
        stamps: Stamps {
            created: headers.typed("created_at"),
            delivered: headers.typed("enqueued_at"),
            claimed: headers.typed("dequeued_at"),
            completed: headers.typed("completed_at"),
        },
        first_file_name: headers.get("file").map(String::from),
        body: String::new(),
        as_read: headers.0.clone(),
    }
}

fn read_handoff(headers: &Headers) -> Handoff {
    let purpose = headers.typed("route");
    // The full id counts only if it agrees with the short one, which is what people and SwarmForge edit.
    let commit = headers.get("commit").map(|short| match headers.get("commit_id") {
        Some(full) if full.starts_with(short) => full,
        _ => short,
    });
    let terms = headers.get("delegation_id").map(|id| Terms {
        id: id.to_owned(),
        depth: headers.typed("depth").unwrap_or(2),
        scope: headers.get("scope").and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default(),
    });
    Handoff {
        commit: commit.map(CommitRef::as_written),
        purpose: purpose.unwrap_or_default(),
        status: headers.typed("status").unwrap_or_default(),
        reason: headers.get("reason").map(String::from),
        artifacts: headers.raw("artifacts").map(String::from),
        hold: headers.typed("held"),
        is_approved: headers.get("approved").is_some(),
        copies_to: roles(headers, "reverse_to"),
        terms,
        dialect: if purpose.is_some() { Dialect::Ours } else { Dialect::SwarmForge },
    }
}

/// The headers of a new message with these fields, in the order that SwarmForge queues them.
fn write(message: &Message) -> Headers {
    let mut headers = Headers::default();
    headers.set_some("id", message.id.as_ref());
    if message.from != Sender::Unknown {
        headers.set("from", &message.from);
    }
    headers.set("to", text::join(&message.to, ","));
    headers.set_some("recipient", message.recipient.as_ref());
    headers.set("priority", message.priority);
    match &message.kind {
        MessageKind::Handoff(handoff) => {
            headers.set("type", GIT_HANDOFF);
            headers.set_some("role", message.from.role());
            headers.set_first_task(&message.tasks);
            headers.set_some("commit", handoff.commit.as_ref().map(CommitRef::short));
            headers.set_some("artifacts", handoff.artifacts.as_ref());
            headers.set_some("card_type", message.route.as_ref());
        }
        MessageKind::Note { line } => {
            headers.set("type", NOTE);
            headers.set_first_task(&message.tasks);
            headers.set_some("message", line.as_ref());
        }
        MessageKind::Unknown => headers.set_first_task(&message.tasks),
    }
    headers.set_some("task_base_commit", message.base.as_ref());
    if message.is_merge_only {
        headers.set("non-forwarding", "true");
    }
    headers.set_some("created_at", message.stamps.created.map(time::iso));
    headers.set_task_lists(&message.tasks);
    if let Some(handoff) = message.handoff() {
        write_handoff(&mut headers, handoff);
    }
    if let Some(ClaimStart { tip, trunk, parent, others }) = &message.start {
        headers.set("tip", tip);
        headers.set_some("merge_trunk", trunk.as_ref());
        headers.set_some("merge_parent", parent.as_ref());
        if !others.is_empty() {
            headers.set("merge_also", text::join(others, ","));
        }
    }
    headers.set_some("taken_from", message.taken_from.as_ref());
    headers.set_some("enqueued_at", message.stamps.delivered.map(time::iso));
    headers.set_some("dequeued_at", message.stamps.claimed.map(time::iso));
    headers.set_some("completed_at", message.stamps.completed.map(time::iso));
    headers.set_some("file", message.first_file_name.as_ref());
    headers
}

/// The headers that we add to SwarmForge's, and its `approved`.
fn write_handoff(headers: &mut Headers, handoff: &Handoff) {
    headers.set_some("commit_id", handoff.commit.as_ref().and_then(CommitRef::id));
    if handoff.dialect == Dialect::Ours {
        headers.set("route", handoff.purpose);
    }
    if handoff.status != Status::Pass {
        headers.set("status", handoff.status);
    }
    headers.set_some("reason", handoff.reason.as_ref());
    if let Some(terms) = &handoff.terms {
        headers.set("delegation_id", &terms.id);
        headers.set("depth", terms.depth);
        if !terms.scope.is_empty() {
            headers.set("scope", serde_json::json!(terms.scope));
        }
    }
    if handoff.dialect == Dialect::Ours {
        headers.set_some("held", handoff.hold);
        if !handoff.copies_to.is_empty() {
            headers.set("reverse_to", text::join(&handoff.copies_to, ","));
        }
    }
    if handoff.is_approved {
        headers.set("approved", "true");
    }
}

/// The message's headers as its file has them: those that were read, with only what has changed since rewritten.
pub(crate) fn headers_of(message: &Message) -> Headers {
    let mut headers = Headers(message.as_read.clone());
    let before = if headers.0.is_empty() { Headers::default() } else { write(&read(&headers)) };
    let now = write(message);
    if headers.get("batch_task_ids").is_some() && headers.tasks() != message.tasks {
        // It would bring back a task that has been taken out. The lists below say what is left.
        headers.0.retain(|(name, _)| name != "batch_task_ids");
        headers.set_task_lists(&message.tasks);
    }
    headers.0.retain(|(name, _)| now.raw(name).is_some() || before.raw(name).is_none());
    for (name, value) in &now.0 {
        if before.raw(name) != Some(value) {
            headers.set(name, value);
        }
    }
    let is_being_delivered = now.raw("enqueued_at") != before.raw("enqueued_at");
    if is_being_delivered {
        let rank = |name: &str| ORDER.iter().position(|known| *known == name).unwrap_or(ORDER.len());
        headers.0.sort_by(|(a, _), (b, _)| (rank(a), a).cmp(&(rank(b), b)));
    }
    headers
}

/// The message's `type` as it is written, even one that is none of ours.
pub(crate) fn type_of(message: &Message) -> String {
    headers_of(message).get("type").unwrap_or("unknown").to_owned()
}

/// The headers that `ready_for_next` shows, under its tokens and spelled as in the file.
pub(crate) fn tokens(message: &Message) -> Vec<(&'static str, String)> {
    let headers = headers_of(message);
    let shown = [
        ("FROM", "from", Some("unknown")),
        ("TYPE", "type", Some("unknown")),
        ("PRIORITY", "priority", Some("50")),
        ("TASK_NAME", "task", None),
        ("TASK_ID", "task_id", None),
    ];
    let token = |(token, name, default): (_, _, Option<&str>)| Some((token, headers.get(name).or(default)?.to_owned()));
    shown.into_iter().filter_map(token).collect()
}

/// Equal for a message that was read and its copies at every stage. Without an `id`, the file's name stands in.
pub(crate) fn fingerprint(message: &Message, file_name: &str) -> String {
    let headers = Headers(message.as_read.clone());
    let part = |name| headers.get(name).unwrap_or_default();
    let id = headers.get("id").or(headers.get("file")).unwrap_or(file_name);
    let parts = [id, part("from"), part("type"), part("commit"), message.body.trim_end()];
    text::digest(parts.join("\0"))[..32].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_or_empty_file_is_no_message() {
        for source in ["", "\n\n", "id: 1\nfro", "id: 1\nfrom: co", "just prose: here\n", "id: \0\n\n"] {
            assert!(parse(source).is_err(), "{source:?}");
        }
        assert_eq!(parse("to: a\n").unwrap().to, [RoleName::as_written("a")]);
    }

    #[test]
    fn several_tasks_survive_commas_in_their_names() {
        let tasks = vec![crate::model::ids::TaskRef::named("a, b"), crate::model::ids::TaskRef::named("100%2C")];
        let kind = MessageKind::Note { line: Some("two\nlines".into()) };
        let read = parse(&render(&Message { tasks: tasks.clone(), kind, ..Message::default() })).unwrap();
        assert_eq!(crate::model::ids::task_names(&read.tasks), "a, b, 100%2C");
        assert_eq!(read.tasks, tasks);
        assert_eq!(read.kind, MessageKind::Note { line: Some("two\\nlines".into()) });
    }

    #[test]
    fn only_what_has_changed_is_rewritten() {
        let source = "mood: fine\npriority: high\ntype: poem\ncreated_at: 2026-01-01T00:00:00Z\ntask: t\n\
                      task_base_commit: abc\n\nbody\n";
        let mut message = parse(source).unwrap();
        assert_eq!(render(&message), source);
        message.base = None;
        message.stamps.claimed = Some("2026-01-02T00:00:00Z".parse().unwrap());
        assert_eq!(
            render(&message),
            source.replace("task_base_commit: abc", "dequeued_at: 2026-01-02T00:00:00.000000Z")
        );
    }
}
