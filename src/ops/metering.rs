//! Counting what the agents spend: reading on in each one's transcript, and entering what is new in its ledger.
//!
//! Hooks name the transcripts. Whoever then needs the counts catches up first, so a killed agent loses none.

use std::path::PathBuf;

use jiff::Timestamp;

use super::sink::Sink;
use super::transact;
use crate::agents::transcript::{self, Fault, Moment};
use crate::error::{Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::RoleName;
use crate::model::meter::Meter;
use crate::model::notice::AlertKind;
use crate::model::state::State;
use crate::model::team::Worker;
use crate::model::transcript::{Precaution, Request, RequestKind, Transcript};
use crate::model::usage::{Amount, Entry, Fill};
use crate::store::migrations::SECOND_FORMAT;
use crate::store::tx::Tx;
use crate::views::fill;
use crate::views::project::Project;

/// With sums for more tasks than this, a meter drops those that have left the board.
const KEPT_TASKS: usize = 200;

const UNRECORDED_COMPACTION: &str = "its client does not record what a compaction costs";

/// What a hook adds to what the meter knows.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) transcript: Option<Transcript>,
    /// The record of a subagent, where that is not found beside the transcript.
    pub(crate) side_file: Option<PathBuf>,
    pub(crate) occasion: Occasion,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Occasion {
    Start,
    Tool,
    TurnEnd,
    /// A compaction of which the transcript will have no counts.
    UnrecordedCompaction,
    #[default]
    Other,
}

/// Reads on in every worker's transcripts.
pub(crate) fn catch_up(project: &Project, sink: Sink) {
    for worker in project.team.workers().iter().filter(|worker| worker.is_here()) {
        update(project, worker, Report::default(), sink, |_| ());
    }
}

/// The same, only if a budget needs it.
pub(crate) fn catch_up_for_budget(project: &Project, sink: Sink) {
    if project.settings.budget.is_set() {
        catch_up(project, sink);
    }
}

/// Reads on in one worker's transcripts, and lets `then` change the present one. `None` if it has none, or if the counts
/// cannot be stored. That stops no command, and the next reading makes up for it.
pub(crate) fn update<T>(
    project: &Project,
    worker: &Worker,
    report: Report,
    sink: Sink,
    then: impl FnOnce(&mut Transcript) -> T,
) -> Option<T> {
    if report.transcript.is_none() && !project.store.is_metered(&worker.name) {
        return None;
    }
    let mut counting = Counting { project, worker, now: project.now(), settled: Vec::new(), troubles: Vec::new() };
    let outcome = counting.count(report, then);
    // Nothing can note that this was said, so it is said only where it matters, and while Attention does not have it.
    if let Err(error) = &outcome {
        let is_news = project.store.read_state().is_ok_and(|state| needs_alert(project, &state, worker));
        counting.troubles =
            Vec::from_iter(is_news.then(|| format!("its counts cannot be stored: {}", error.message())));
    }
    for why in &counting.troubles {
        tolerate(announce(project, worker, why, sink), "record that usage is unknown");
    }
    tolerate(outcome, "count tokens").flatten()
}

/// One reading of one worker's transcripts.
struct Counting<'p> {
    project: &'p Project,
    worker: &'p Worker,
    now: Timestamp,
    settled: Vec<Entry>,
    /// Why usage is unknown, where that has not been said yet.
    troubles: Vec<String>,
}

impl Counting<'_> {
    fn count<T>(&mut self, report: Report, then: impl FnOnce(&mut Transcript) -> T) -> Result<Option<T>> {
        let mut open = self.project.store.open_meter(&self.worker.name, self.now)?;
        // Others may have counted while this waited for the lock.
        self.now = self.project.now();
        if let Some(damage) = open.damage {
            self.settled.push(self.unknown(damage.into()));
            self.troubles.push(damage.into());
        }
        self.read_all(&mut open.meter, report)?;
        let outcome = open.meter.transcripts.last_mut().map(then);
        open.save(&self.settled)?;
        Ok(outcome)
    }

    fn read_all(&mut self, meter: &mut Meter, report: Report) -> Result<()> {
        let stints = self.project.store.read_state()?.of(self.worker).stints.clone();
        let occasion = report.occasion;
        let is_another = report.transcript.is_some_and(|named| meter.turn_to(named));
        // An agent that was killed has ended its turn without saying so.
        if occasion == Occasion::TurnEnd || (occasion == Occasion::Start && is_another) {
            meter.end_turn(self.now);
        }
        if let Some(present) = meter.transcripts.last_mut() {
            present.is_in_turn |= occasion == Occasion::Tool;
            if let Some(file) = report.side_file.filter(|file| *file != present.path) {
                present.side_files.entry(file).or_default();
            }
        }
        let mut transcripts = std::mem::take(&mut meter.transcripts);
        let count = transcripts.len();
        for (index, transcript) in transcripts.iter_mut().enumerate() {
            let moment = match (index + 1 == count, occasion) {
                (false, _) => Moment::Afterwards,
                (true, Occasion::TurnEnd) => Moment::TurnEnd,
                (true, _) => Moment::Any,
            };
            let last_look = transcript.cursor.read_at;
            let entries = self.read(meter, transcript, moment);
            self.settled.extend(meter.settle(entries, &stints, last_look, self.now));
        }
        meter.transcripts = transcripts;
        if occasion == Occasion::UnrecordedCompaction {
            self.settled.extend(meter.settle(
                vec![self.unknown(UNRECORDED_COMPACTION.into())],
                &stints,
                None,
                self.now,
            ));
        }
        if self.settled.is_empty() { Ok(()) } else { forget_old_tasks(self.project, meter) }
    }

    /// Returns the new entries, which have no task yet.
    fn read(&mut self, meter: &mut Meter, transcript: &mut Transcript, moment: Moment) -> Vec<Entry> {
        let reading = transcript::read_on(transcript, moment, self.now);
        let mut entries: Vec<_> = reading.requests.iter().filter_map(|request| self.entry(meter, request)).collect();
        transcript.has_counts |= !reading.requests.is_empty();
        if fill::of_transcript(self.project, self.worker, transcript).is_none_or(Fill::has_room_again) {
            transcript.checkpoint = Precaution::None;
        }
        let mut fault = reading.fault;
        // A client may write a turn's counts only after its end, so they are due at the next, or with the next agent.
        let are_counts_due = match moment {
            Moment::TurnEnd => !reading.is_put_off,
            Moment::Afterwards => transcript.trouble.is_none(),
            Moment::Any => false,
        };
        if are_counts_due && transcript.turns > 0 && !transcript.has_counts {
            fault.get_or_insert(Fault::NoCounts);
        }
        transcript.turns += u64::from(moment == Moment::TurnEnd);
        transcript.is_in_turn &= moment == Moment::Any;
        if let Some(fault) = fault {
            let why = format!("its transcript {} {fault}", transcript.path.display());
            entries.push(self.unknown(why.clone()));
            if transcript.trouble.is_none() {
                self.troubles.push(why.clone());
            }
            transcript.trouble = Some(why);
        }
        entries
    }

    fn entry(&self, meter: &mut Meter, request: &Request) -> Option<Entry> {
        let tokens = meter.count(request)?;
        if request.tokens.is_none() {
            return Some(self.unknown(UNRECORDED_COMPACTION.into()));
        }
        let role = &self.worker.role.name;
        let chosen = &self.project.settings.role(role).model;
        let alias = if request.kind == RequestKind::Aside || *chosen == request.model { None } else { chosen.clone() };
        let amount = Amount::Counted { tokens, model: request.model.clone(), alias };
        Some(Entry { at: meter.time_of(request, self.now), role: role.clone(), task: None, amount })
    }

    fn unknown(&self, why: String) -> Entry {
        Entry { at: self.now, role: self.worker.role.name.clone(), task: None, amount: Amount::Unknown { why } }
    }
}

/// With a budget, the operator must hear of unknown usage, since the budget may be passed unseen.
fn needs_alert(project: &Project, state: &State, worker: &Worker) -> bool {
    let is_told = state
        .alerts
        .iter()
        .any(|alert| alert.kind == AlertKind::Unmeasured && alert.role.as_str() == worker.name.as_str());
    project.settings.budget.is_set() && !is_told
}

fn announce(project: &Project, worker: &Worker, why: &str, sink: Sink) -> Result<()> {
    sink(&format!("NOTICE: some usage of {} is unknown: {why}.", worker.name));
    transact::change(project, |tx| note_unknown(project, tx, worker, why))
}

pub(crate) fn note_unknown(project: &Project, tx: &mut Tx, worker: &Worker, why: &str) -> Result<()> {
    let name = &worker.name;
    if needs_alert(project, &tx.state, worker) {
        tx.require_format(SECOND_FORMAT)?;
        let summary = format!("the budget cannot be measured in full, since some usage of {name} is unknown: {why}");
        tx.alert(AlertKind::Unmeasured, &RoleName::as_written(name.as_str()), None, summary);
    } else {
        tx.log(Event::new(EventKind::UsageUnknown, name).detail(why));
    }
    Ok(())
}

pub(crate) fn forget_old_tasks(project: &Project, meter: &mut Meter) -> Result<()> {
    if meter.by_task.len() > KEPT_TASKS {
        let board = project.store.board()?;
        meter.by_task.retain(|id, _| board.with_id(id).is_some());
    }
    Ok(())
}
