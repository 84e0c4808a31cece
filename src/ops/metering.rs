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
use crate::model::meter::Meter;
use crate::model::notice::AlertKind;
use crate::model::team::Worker;
use crate::model::transcript::{Precaution, Request, RequestKind, Transcript};
use crate::model::usage::{Amount, Entry, Fill};
use crate::store::migrations::SECOND_FORMAT;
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
    pub(crate) is_start: bool,
    pub(crate) ends_turn: bool,
    pub(crate) is_unrecorded_compaction: bool,
}

/// Reads on in every worker's transcripts. What fails stops no command: the next reading makes up for it.
pub(crate) fn catch_up(project: &Project, sink: Sink) {
    for worker in project.team.workers() {
        tolerate(update(project, worker, Report::default(), sink, |_| ()), "count tokens");
    }
}

/// The same, only if a budget needs it.
pub(crate) fn catch_up_for_budget(project: &Project, sink: Sink) {
    if project.settings.budget.is_set() {
        catch_up(project, sink);
    }
}

/// Reads on in one worker's transcripts, and lets `then` change the present one. `None` for a worker that has none.
pub(crate) fn update<T>(
    project: &Project,
    worker: &Worker,
    report: Report,
    sink: Sink,
    then: impl FnOnce(&mut Transcript) -> T,
) -> Result<Option<T>> {
    if report.transcript.is_none() && !project.store.is_metered(&worker.name) {
        return Ok(None);
    }
    let mut open = project.store.open_meter(&worker.name, project.now())?;
    let mut counting = Counting { project, worker, now: project.now(), settled: Vec::new(), troubles: Vec::new() };
    if open.was_lost {
        let why = "its meter was lost, and what had not been read by then is not counted".to_owned();
        counting.settled.push(counting.unknown(why.clone()));
        counting.troubles.push(why);
    }
    counting.read_all(&mut open.meter, report)?;
    let outcome = open.meter.transcripts.last_mut().map(then);
    open.save(&counting.settled)?;
    for why in &counting.troubles {
        announce(project, worker, why, sink)?;
    }
    Ok(outcome)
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
    fn read_all(&mut self, meter: &mut Meter, report: Report) -> Result<()> {
        let stints = self.project.store.read_state()?.of(self.worker).stints.clone();
        let is_another = report.transcript.is_some_and(|named| meter.turn_to(named));
        // An agent that was killed has ended its turn without saying so.
        if report.ends_turn || (report.is_start && is_another) {
            meter.end_turn(self.now);
        }
        if let (Some(file), Some(present)) = (report.side_file, meter.transcripts.last_mut())
            && file != present.path
        {
            present.side_files.entry(file).or_default();
        }
        let mut transcripts = std::mem::take(&mut meter.transcripts);
        let count = transcripts.len();
        for (index, transcript) in transcripts.iter_mut().enumerate() {
            let moment = match (index + 1 == count, report.ends_turn) {
                (false, _) => Moment::Afterwards,
                (true, true) => Moment::TurnEnd,
                (true, false) => Moment::Any,
            };
            let last_look = transcript.cursor.read_at;
            let entries = self.read(meter, transcript, moment);
            self.settled.extend(meter.settle(entries, &stints, last_look, self.now));
        }
        meter.transcripts = transcripts;
        if report.is_unrecorded_compaction {
            self.settled.extend(meter.settle(
                vec![self.unknown(UNRECORDED_COMPACTION.into())],
                &stints,
                None,
                self.now,
            ));
        }
        if meter.by_task.len() > KEPT_TASKS && !self.settled.is_empty() {
            let board = self.project.store.board()?;
            meter.by_task.retain(|id, _| board.with_id(id).is_some());
        }
        Ok(())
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
        if moment == Moment::TurnEnd && !reading.is_put_off {
            transcript.turns += 1;
            // A client may write a turn's counts only after its end.
            if transcript.turns > 1 && !transcript.has_counts {
                fault.get_or_insert(Fault::NoCounts);
            }
        }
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

/// With a budget, the operator must hear of it, since the budget may then be passed unseen.
fn announce(project: &Project, worker: &Worker, why: &str, sink: Sink) -> Result<()> {
    let Worker { name, role, .. } = worker;
    sink(&format!("NOTICE: some usage of {name} is unknown: {why}."));
    transact::change(project, |tx| {
        let is_told =
            tx.state.alerts.iter().any(|alert| alert.kind == AlertKind::Unmeasured && alert.role == role.name);
        if project.settings.budget.is_set() && !is_told {
            tx.require_format(SECOND_FORMAT)?;
            let summary =
                format!("the budget cannot be measured in full, since some usage of {name} is unknown: {why}");
            tx.alert(AlertKind::Unmeasured, &role.name, None, summary);
        } else {
            tx.log(Event::new(EventKind::UsageUnknown, name).detail(why));
        }
        Ok(())
    })
}
