//! Each decision of each flow as a table, for the team a, b, c, d with a as its master.

use jiff::Timestamp;

use super::Flow::{Hierarchy, Pipeline};
use super::*;
use crate::model::ids::{Priority, TaskName, WorkerName};
use crate::model::mail::{Condition, Mail, MailState};
use crate::model::message::Status::{Fail, Partial, Pass};
use crate::model::message::{Handoff, MessageKind, Origin, Sender};
use crate::model::task_record::TaskRecord;
use crate::model::team::{Location, Worker, Workspace};
use crate::model::transition::Transition;
use crate::text;

fn name(role: &str) -> RoleName {
    RoleName::as_written(role)
}

fn names(roles: &str) -> Vec<RoleName> {
    roles.split_whitespace().map(name).collect()
}

fn spelled(roles: impl IntoIterator<Item = RoleName>) -> String {
    text::join(roles, " ")
}

/// Each role delegates to the next. b needs approval and orchestrates, and c's copies go back as far as is given.
fn team_of(roles: &str, propagation: Propagation) -> Team {
    let roles = names(roles);
    let worker = |(index, own): (usize, &RoleName)| Worker {
        name: WorkerName::first_of(own),
        workspace: Workspace {
            name: own.to_string(),
            path: own.as_str().into(),
            shared_with: Vec::new(),
            location: Location::Here,
        },
        is_surplus: false,
        role: Role {
            is_on_hosts: false,
            workers: 1,
            runs_checks: true,
            name: own.clone(),
            agent: "claude".into(),
            receive: Receive::Task,
            propagation: if *own == name("c") { propagation } else { Propagation::ForwardOnly },
            needs_approval: *own == name("b"),
            is_orchestrator: *own == name("b"),
            delegates_to: Vec::from_iter(roles.get(index + 1).cloned()),
        },
    };
    Team::new(
        roles.iter().enumerate().map(worker).collect(),
        0,
        3,
        crate::model::branches::Branches::Role,
        crate::model::team::Routes::default(),
    )
}

fn team() -> Team {
    team_of("a b c d", Propagation::ForwardOnly)
}

fn role<'t>(team: &'t Team, role: &str) -> &'t Role {
    team.role(&name(role)).unwrap()
}

/// The delegation that a role of a hierarchy has from the role above it.
fn owed_by(flow: Flow, role: &str) -> Option<Delegation> {
    let (from, depth) = match (flow, role) {
        (Hierarchy, "b") => ("a", 2),
        (Hierarchy, "c") => ("b", 3),
        _ => return None,
    };
    Some(Delegation::for_tests(from, role, depth))
}

fn handoff(from: &str, purpose: Purpose) -> Message {
    let kind = MessageKind::Handoff(Box::new(Handoff { purpose, ..Handoff::default() }));
    let message = Message::new(Sender::Role(name(from)), Vec::new(), Priority::default(), kind);
    Message { tasks: vec![TaskRef::named("t")], is_merge_only: purpose == Purpose::Copy, ..message }
}

fn new_task() -> Message {
    Message {
        from: Sender::Operator(Origin::NewTask),
        kind: MessageKind::Note { line: None },
        ..handoff("", Purpose::Forward)
    }
}

fn task_with(lane: &str) -> Task {
    let task = Task::new(TaskName::as_written("t"), None, TaskRecord::default(), Timestamp::UNIX_EPOCH)
        .started_with(&name(lane));
    Task::restore(TaskRef::named("t"), task.stage().clone(), task.card().cloned(), TaskRecord::default())
}

#[test]
fn what_a_handoff_means() {
    let team = team();
    #[rustfmt::skip]
    let table = [
        // sender, to, status: purpose, allowed recipients, hold, copies, opens a delegation
        (Pipeline,  "a", "b",   Pass,    Purpose::Forward,    "b",   None,                 "",  false),
        (Pipeline,  "a", "c",   Pass,    Purpose::Forward,    "b",   None,                 "",  false),
        (Pipeline,  "b", "c",   Pass,    Purpose::Forward,    "c",   Some(Hold::Approval), "",  true),
        (Pipeline,  "b", "a",   Fail,    Purpose::Rework,     "a",   None,                 "",  false),
        (Pipeline,  "c", "a",   Pass,    Purpose::Forward,    "d",   None,                 "",  false),
        (Pipeline,  "c", "d",   Fail,    Purpose::Forward,    "d",   Some(Hold::Fail),     "",  false),
        (Pipeline,  "c", "a d", Fail,    Purpose::Forward,    "d",   Some(Hold::Fail),     "",  false),
        (Pipeline,  "c", "d",   Partial, Purpose::Forward,    "d",   Some(Hold::Partial),  "",  false),
        (Pipeline,  "d", "a b", Pass,    Purpose::Terminal,   "a b", None,                 "",  false),
        (Pipeline,  "d", "b",   Pass,    Purpose::Terminal,   "b",   None,                 "a", false),
        (Pipeline,  "d", "b",   Fail,    Purpose::Rework,     "b",   None,                 "",  false),
        (Hierarchy, "a", "b",   Pass,    Purpose::Delegation, "b",   None,                 "",  true),
        (Hierarchy, "a", "d",   Pass,    Purpose::Delegation, "b",   None,                 "",  true),
        (Hierarchy, "b", "c",   Pass,    Purpose::Delegation, "c",   Some(Hold::Approval), "",  true),
        (Hierarchy, "b", "a",   Partial, Purpose::Return,     "a",   None,                 "",  false),
        (Hierarchy, "b", "a c", Pass,    Purpose::Forward,    "c",   Some(Hold::Approval), "",  false),
        (Hierarchy, "c", "b",   Fail,    Purpose::Return,     "b",   None,                 "",  false),
        (Hierarchy, "c", "a",   Pass,    Purpose::Forward,    "d",   None,                 "",  false),
        (Hierarchy, "d", "c",   Pass,    Purpose::Forward,    "",    None,                 "",  false),
    ];
    for (flow, sender, to, status, purpose, allowed, hold, copies, delegates) in table {
        let chain = Chain::new(flow, &team);
        let owed = owed_by(flow, sender);
        let course =
            Course { sender: role(&team, sender), to: &names(to), status, owed: owed.as_ref(), is_approved: false };
        let row = format!("{flow}: {sender} to {to}, {status}");
        assert_eq!(chain.purpose(course), purpose, "{row}");
        assert_eq!(spelled(chain.allowed_recipients(course)), allowed, "{row}");
        assert_eq!(chain.hold(course), hold, "{row}");
        assert_eq!(spelled(chain.copies(course)), copies, "{row}");
        assert_eq!(chain.delegates(course), delegates, "{row}");
    }
}

#[test]
fn copies_go_as_far_back_as_the_role_says_and_never_with_rework() {
    for (propagation, to, status, expected) in [
        (Propagation::BackOne, "d", Pass, "b"),
        (Propagation::BackAll, "d", Pass, "a b"),
        (Propagation::BackAll, "b", Fail, ""),
    ] {
        let team = team_of("a b c d", propagation);
        let course = Course { sender: role(&team, "c"), to: &names(to), status, owed: None, is_approved: false };
        assert_eq!(spelled(Chain::new(Pipeline, &team).copies(course)), expected);
    }
}

#[test]
fn who_is_next_and_who_finishes() {
    // For each role in turn: the next roles; then the roles that finish by sending, and by `done_with_current`.
    for (flow, roles, next, by_sending, by_done) in [
        (Pipeline, "a b c d", "b,c,d,a", "d", ""),
        (Pipeline, "a", "a", "a", "a"),
        (Hierarchy, "a b c d", "b,c,d,", "", "a"),
    ] {
        let team = team_of(roles, Propagation::ForwardOnly);
        let chain = Chain::new(flow, &team);
        assert_eq!(chain.first().name, name("a"));
        assert_eq!(text::join(team.roles().map(|role| spelled(chain.next_roles(role))), ","), next);
        assert_eq!(spelled(names(roles).into_iter().filter(|role| chain.finishes_by_sending(role))), by_sending);
        assert_eq!(spelled(names(roles).into_iter().filter(|role| chain.finishes_by_done(role))), by_done);
    }
}

#[test]
fn what_a_claim_is_told() {
    let team = team();
    for (flow, holder, message, next, back, depth) in [
        (Pipeline, "a", new_task(), Some("b"), None, None),
        (Pipeline, "c", handoff("b", Purpose::Forward), Some("d"), Some("b"), None),
        (Pipeline, "b", handoff("c", Purpose::Rework), Some("c"), None, None),
        (Pipeline, "d", handoff("c", Purpose::Forward), Some("a"), Some("c"), None),
        (Pipeline, "b", handoff("c", Purpose::Copy), None, None, None),
        (Hierarchy, "a", new_task(), Some("b"), None, Some(1)),
        (Hierarchy, "b", handoff("a", Purpose::Delegation), Some("c"), Some("a"), Some(2)),
        (Hierarchy, "c", handoff("b", Purpose::Delegation), Some("b"), Some("b"), Some(3)),
        (Hierarchy, "b", handoff("c", Purpose::Return), Some("a"), Some("a"), Some(2)),
        (Hierarchy, "a", handoff("b", Purpose::Return), None, None, Some(1)),
    ] {
        let owed = owed_by(flow, holder);
        let found = Chain::new(flow, &team).directions(role(&team, holder), &message, owed.as_ref());
        assert_eq!(
            (found.next, found.alternatives, found.back, found.depth),
            (next.map(name), Vec::new(), back.map(name), depth),
            "{flow}: {holder}"
        );
    }
}

#[test]
fn who_may_send_a_task_that_it_has_not_claimed() {
    let team = team();
    let mut with_b = task_with("b");
    let departure = Transition::Depart { from: &name("a"), to: &names("b"), purpose: Purpose::Forward };
    with_b.apply(departure, Timestamp::UNIX_EPOCH).unwrap();
    let open = [Delegation::for_tests("a", "b", 2)];
    for (flow, sender, to, may) in [
        (Pipeline, "b", "c", true),
        (Pipeline, "a", "b", true),
        (Pipeline, "a", "c", false),
        (Pipeline, "c", "b", true),
        (Pipeline, "d", "b", false),
        (Pipeline, "c", "d", false),
        (Pipeline, "d", "a", false),
        (Hierarchy, "a", "b", true),
        (Hierarchy, "c", "d", false),
    ] {
        let course =
            Course { sender: role(&team, sender), to: &names(to), status: Pass, owed: None, is_approved: false };
        assert_eq!(Chain::new(flow, &team).may_send_unclaimed(course, &with_b, &open), may, "{flow}: {sender} to {to}");
    }
}

fn claim_of(message: Message) -> Claim {
    let mail = Mail {
        message,
        state: MailState::Claimed,
        holder: None,
        path: "mail".into(),
        batch: None,
        condition: Condition::Whole,
        modified: None,
        key: String::new(),
    };
    Claim { items: vec![mail], batches: Vec::new() }
}

#[test]
fn who_waits_when_a_role_finishes_without_sending() {
    let team = team();
    // The lane is the task's. The flag says that the holder has delegated it.
    for (flow, holder, message, lane, is_delegated, expected) in [
        (Pipeline, "a", new_task(), "a", false, Some("b")),
        (Pipeline, "b", handoff("a", Purpose::Forward), "c", false, Some("c")),
        (Pipeline, "d", handoff("c", Purpose::Forward), "d", false, Some("a")),
        (Pipeline, "b", handoff("c", Purpose::Copy), "d", false, None),
        (Hierarchy, "a", new_task(), "a", false, None),
        (Hierarchy, "b", handoff("a", Purpose::Delegation), "b", false, Some("a")),
        (Hierarchy, "b", handoff("a", Purpose::Delegation), "c", true, None),
    ] {
        let owed = owed_by(flow, holder);
        let standing = [ClaimedTask { task: task_with(lane), owed: owed.as_ref(), is_delegated }];
        let awaited = Chain::new(flow, &team).awaiting_handoff(role(&team, holder), &claim_of(message), &standing);
        assert_eq!(awaited.map(|awaited| awaited.by), expected.map(name), "{flow}: {holder}");
    }
}

#[test]
fn how_far_a_delegation_reaches_and_what_closes_it() {
    let team = team();
    let open = [Delegation::for_tests("b", "c", 2)];
    let below_b = |flow| spelled(Chain::new(flow, &team).role_and_delegates(&name("b"), &open[0].task, &open));
    assert_eq!([Pipeline, Hierarchy].map(below_b), ["b c d", "b c"]);

    let chain = Chain::new(Pipeline, &team);
    for (purpose, recipient, closes) in [
        (Purpose::Rework, "a", true),
        (Purpose::Rework, "b", true),
        (Purpose::Rework, "c", false),
        (Purpose::Copy, "b", false),
    ] {
        assert_eq!(chain.delivery_closes(&open[0], &handoff("d", purpose), &name(recipient)), closes, "{recipient}");
    }
}

#[test]
fn who_inherits_the_mail_of_a_role_that_has_left() {
    let team = team();
    for (flow, message, heir) in [
        (Pipeline, handoff("b", Purpose::Forward), "c"),
        (Pipeline, handoff("d", Purpose::Forward), "d"),
        (Pipeline, handoff("c", Purpose::Rework), "b"),
        (Pipeline, handoff("gone", Purpose::Forward), "a"),
        (Pipeline, new_task(), "a"),
        (Hierarchy, handoff("b", Purpose::Delegation), "a"),
    ] {
        assert_eq!(Chain::new(flow, &team).heir(&message).name, name(heir), "{flow}: from {}", message.from);
    }
}
