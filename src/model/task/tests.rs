//! Every transition from every stage, as tables.

use super::*;
use crate::model::branches::{ClaimStart, TaskBranch};
use crate::model::plan::Dispatch;
use crate::model::transition::PlanStep;

const BORN: Timestamp = Timestamp::UNIX_EPOCH;
const LATER: Timestamp = Timestamp::constant(60, 0);

fn role(name: &str) -> RoleName {
    RoleName::as_written(name)
}

/// The commit whose id repeats this digit.
fn commit(digit: char) -> CommitId {
    CommitId::parse(&digit.to_string().repeat(40)).unwrap()
}

fn task_at(stage: &Stage) -> Task {
    let card = match stage {
        Stage::OffBoard | Stage::Cancelled => None,
        _ => Some(Card { created: Some(BORN), updated: Some(BORN), audits: 0, route: None }),
    };
    Task::restore(TaskRef::named("t"), stage.clone(), card, TaskRecord::default())
}

/// The columns of the table.
fn stages() -> [Stage; 5] {
    [
        Stage::OffBoard,
        Stage::With(role("a")),
        Stage::Failed { role: role("a"), commit: Some(commit('1')) },
        Stage::Finished(Some(commit('1'))),
        Stage::Cancelled,
    ]
}

fn start(trunk: Option<CommitId>) -> ClaimStart {
    ClaimStart { tip: commit('1'), trunk, parent: None, others: Vec::new() }
}

fn in_short(stage: &Stage) -> String {
    let digit = |commit: &Option<CommitId>| commit.as_ref().unwrap().as_str()[..1].to_owned();
    match stage {
        Stage::OffBoard => "off".into(),
        Stage::Waiting => "waiting".into(),
        Stage::With(role) => format!("with {role}"),
        Stage::Failed { role, commit } => format!("failed {role} {}", digit(commit)),
        Stage::Finished(commit) => format!("finished {}", digit(commit)),
        Stage::Cancelled => "cancelled".into(),
    }
}

#[test]
fn every_transition_from_every_stage() {
    let a = &role("a");
    let b = &role("b");
    let second = || Some(commit('2'));
    let describe = Transition::Describe { by: Actor::Operator, lineage: None, scope: Globs::default() };
    let depart = Transition::Depart { from: a, to: std::slice::from_ref(b), purpose: Purpose::Forward };
    let land = Transition::Land { commit: commit('2'), branch: None };
    // A cell is the stage that follows, or `!` and the objection. A cancelled task takes only late commits.
    let stays = ["off", "with a", "failed a 1", "finished 1"];
    let if_finished = |then| ["!is not finished", "!is not finished", "!is not finished", then];
    #[rustfmt::skip]
    let table = [
        (describe, stays),
        (Transition::Contribute(Vec::new()), stays),
        (Transition::Audit, stays),
        (Transition::HandOn { new_work: second() }, stays),
        (depart, stays),
        (Transition::LeaveLoop, stays),
        (Transition::Amend { by: Actor::Operator, amendment: Amendment::default() }, stays),
        (Transition::Begin(TaskBranch::new("swarm/t".into(), commit('1'))), stays),
        (Transition::Advance { tip: commit('2'), base: commit('1'), merged: start(None) }, stays),
        (Transition::Sync(commit('2')), stays),
        (Transition::SyncTrunk(commit('2')), stays),
        (Transition::Review { commit: second(), comment: None }, stays),
        (Transition::Arrive(b),                          ["off",              "with b",           "failed b 1",       "finished 1"]),
        (Transition::SendBack(b),                        ["off",              "with b",           "with b",           "finished 1"]),
        (Transition::Reopen(b),                          ["off",              "with b",           "with b",           "finished 1"]),
        (Transition::Fail { by: a, commit: second() },   ["failed a 2",       "failed a 2",       "failed a 2",       "!is finished"]),
        (Transition::Fail { by: b, commit: second() },   ["failed b 2",       "!is with a",       "!is with a",       "!is finished"]),
        (Transition::Finish { by: a, commit: second() }, ["off",              "finished 2",       "!has failed",      "finished 2"]),
        (Transition::Finish { by: b, commit: second() }, ["off",              "!is with a",       "!is with a",       "finished 2"]),
        (Transition::Accept,                             ["!has not failed",  "!has not failed",  "finished 1",       "!has not failed"]),
        (land,                                           ["!is not finished", "!is not finished", "!is not finished", "finished 2"]),
        (Transition::Cancel,                             ["cancelled",        "cancelled",        "cancelled",        "cancelled"]),
        (Transition::Join(commit('2')),                  if_finished("finished 1")),
        (Transition::LandOnTrunk { commit: second(), trunk: "main" }, if_finished("finished 1")),
        (Transition::FailToLand { fixer: b, reason: "red".into() },   if_finished("with b")),
        (Transition::Stop("a hook".into()),              if_finished("finished 1")),
        (Transition::Rework { to: b, comment: "again" }, if_finished("with b")),
        (Transition::Revert(commit('2')),                if_finished("finished 1")),
    ];
    for (transition, cells) in table {
        let if_cancelled = if matches!(transition, Transition::Contribute(_)) { "cancelled" } else { "!was cancelled" };
        for (stage, expected) in stages().iter().zip(cells.into_iter().chain([if_cancelled])) {
            let mut task = task_at(stage);
            let found = match task.apply(transition.clone(), LATER) {
                Ok(_) => in_short(task.stage()),
                Err(objection) => {
                    assert_eq!(task, task_at(stage), "a refused {transition:?} changed the task");
                    format!("!{objection}")
                }
            };
            assert_eq!(found.split(',').next(), Some(expected), "{transition:?} from {stage:?}");
        }
    }
}

#[test]
fn the_ways_into_and_out_of_waiting() {
    let a = &role("a");
    let split = || Transition::Plan(PlanStep::Split(Dispatch::start(a)));
    let start = || Transition::Plan(PlanStep::Start { to: a, home: None });
    let depend = Transition::Plan(PlanStep::Depend { by: Actor::Operator, after: vec![TaskRef::named("u")] });
    let [_, with_a, _, finished, cancelled] = stages();
    for (stage, steps, expected) in [
        (&with_a, vec![depend], "waiting"),
        (&with_a, vec![split(), Transition::Arrive(a), Transition::SendBack(a), Transition::Reopen(a)], "waiting"),
        (&with_a, vec![split(), start()], "with a"),
        (&with_a, vec![start()], "!is not waiting"),
        (&Stage::Waiting, vec![start()], "with a"),
        (&Stage::Waiting, vec![Transition::Cancel], "cancelled"),
        (&Stage::Waiting, vec![Transition::Finish { by: a, commit: None }], "!is with waiting"),
        (&finished, vec![split()], "!is finished"),
        (&cancelled, vec![start()], "!was cancelled"),
    ] {
        let mut task = task_at(stage);
        let outcome = steps.iter().try_for_each(|step| task.apply(step.clone(), LATER).map(drop));
        let found = outcome.map_or_else(|objection| format!("!{objection}"), |()| in_short(task.stage()));
        assert_eq!(found.split(',').next(), Some(expected), "{steps:?} from {stage:?}");
    }
}

#[test]
fn the_journal_hears_of_each_end_and_who_brought_it_about() {
    let [_, with_a, failed, finished, _] = stages();
    let a = &role("a");
    for (stage, transition, expected) in [
        (&with_a, Transition::Arrive(a), None),
        (&with_a, Transition::Finish { by: a, commit: None }, Some((EventKind::Finished, "a"))),
        (&failed, Transition::Accept, Some((EventKind::Finished, OPERATOR))),
        (&finished, Transition::Land { commit: commit('1'), branch: None }, Some((EventKind::Landed, OPERATOR))),
        (&with_a, Transition::Cancel, Some((EventKind::Cancelled, OPERATOR))),
    ] {
        let mut task = task_at(stage);
        let events = task.apply(transition, LATER).unwrap();
        let found: Vec<_> = events.iter().map(|event| (event.kind.clone(), event.role.as_deref().unwrap())).collect();
        assert_eq!(found, Vec::from_iter(expected));
        assert!(events.iter().all(|event| event.tasks == [task.key().clone()]));
    }
}

#[test]
fn a_departure_counts_towards_a_loop_or_as_a_setback_by_its_purpose() {
    let a = &role("a");
    let to = &[role("b")];
    for (purpose, hops, setbacks) in [
        (Purpose::Forward, 1, 0),
        (Purpose::Delegation, 1, 0),
        (Purpose::Rework, 1, 1),
        (Purpose::Return, 0, 0),
        (Purpose::Terminal, 0, 0),
        (Purpose::Copy, 0, 0),
    ] {
        let mut task = task_at(&Stage::With(a.clone()));
        task.apply(Transition::Depart { from: a, to, purpose }, LATER).unwrap();
        assert_eq!((task.hops(a, &to[0]), task.record().setbacks), (hops, setbacks), "{purpose}");
        task.apply(Transition::LeaveLoop, LATER).unwrap();
        assert_eq!(task.hops(a, &to[0]), 0);
    }
}

#[test]
fn a_card_is_stamped_only_when_it_moves() {
    let mut task = task_at(&Stage::With(role("a")));
    task.apply(Transition::Arrive(&role("a")), LATER).unwrap();
    assert_eq!(task.card().unwrap().updated, Some(BORN));
    task.apply(Transition::SendBack(&role("b")), LATER).unwrap();
    assert_eq!(task.card(), Some(&Card { created: Some(BORN), updated: Some(LATER), audits: 1, route: None }));
}

#[test]
fn two_tasks_of_one_name_are_two_tasks() {
    let named = |at| Task::new(TaskName::as_written("x"), None, TaskRecord::default(), at);
    assert_ne!(named(BORN).key(), named(LATER).key());
}

#[test]
fn a_third_failure_to_land_waits_for_the_operator_whose_reopening_starts_the_count_again() {
    let a = &role("a");
    let mut task = task_at(&Stage::With(a.clone()));
    task.apply(Transition::Begin(TaskBranch::new("swarm/t".into(), commit('1'))), LATER).unwrap();
    let mut fail = |before: Option<Transition>| {
        task.apply(before.unwrap_or(Transition::Audit), LATER).unwrap();
        task.apply(Transition::Depart { from: a, to: &[role("b")], purpose: Purpose::Forward }, LATER).unwrap();
        task.apply(Transition::Finish { by: a, commit: Some(commit('1')) }, LATER).unwrap();
        task.apply(Transition::FailToLand { fixer: a, reason: "red".into() }, LATER).unwrap();
        assert_eq!(task.hops(a, &role("b")), 0);
        (task.is_finished(), task.record().landing.stopped.is_some())
    };
    assert_eq!([fail(None), fail(None), fail(None)], [(false, false), (false, false), (true, true)]);
    assert_eq!(fail(Some(Transition::Rework { to: a, comment: "again" })), (false, false));
}

#[test]
fn the_reason_of_a_failed_landing_stays_until_a_claim_has_merged_the_trunk() {
    let a = &role("a");
    let mut task = task_at(&Stage::Finished(Some(commit('1'))));
    task.apply(Transition::Begin(TaskBranch::new("swarm/t".into(), commit('1'))), LATER).unwrap();
    task.apply(Transition::FailToLand { fixer: a, reason: "red".into() }, LATER).unwrap();
    task.apply(Transition::Advance { tip: commit('2'), base: commit('1'), merged: start(None) }, LATER).unwrap();
    assert_eq!(task.record().comeback.reason().unwrap(), "red");
    task.apply(Transition::Advance { tip: commit('3'), base: commit('4'), merged: start(Some(commit('4'))) }, LATER)
        .unwrap();
    let branch = task.record().branch.as_ref().unwrap();
    assert_eq!((&task.record().comeback.reason(), &branch.tip, &branch.base), (&None, &commit('3'), &commit('4')));
}
