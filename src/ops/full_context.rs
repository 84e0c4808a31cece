//! What is done when an agent's context is nearly full: a checkpoint, and one word to the agent.

use super::checkpoint;
use super::metering::{self, Occasion, Report};
use super::sink::Sink;
use crate::agents::hook::{HookEvent, Payload};
use crate::error::Result;
use crate::model::team::{Actor, Worker};
use crate::model::transcript::{Precaution, Transcript};
use crate::model::usage::Fill;
use crate::views::fill;
use crate::views::project::Project;

/// What has fallen due at one hook.
struct Due {
    fill: Fill,
    checkpoint: bool,
    word: bool,
}

/// Counts the tokens up to this hook, and returns what the agent must be told of its context.
pub(crate) fn watch(project: &Project, worker: &Worker, payload: &Payload, sink: Sink) -> Result<Option<String>> {
    let occasion = match payload.event {
        HookEvent::Start => Occasion::Start,
        HookEvent::Tool(_) => Occasion::Tool,
        HookEvent::Stop { .. } if !payload.is_for_subagent => Occasion::TurnEnd,
        HookEvent::Compact { .. } if payload.leaves_compaction_unrecorded() => Occasion::UnrecordedCompaction,
        _ => Occasion::Other,
    };
    let report =
        Report { transcript: payload.transcript(project.now()), side_file: payload.subagent_transcript(), occasion };
    let decide = |transcript: &mut Transcript| take_due(project, worker, payload, transcript);
    let Some(due) = metering::update(project, worker, report, sink, decide).transpose()?.flatten() else {
        return Ok(None);
    };
    if due.checkpoint
        && let Err(error) =
            checkpoint::create(project, Actor::Worker(worker), &format!("its context is {} full", due.fill))
    {
        sink(&format!("NOTICE: no checkpoint of {} could be taken: {}", worker.name, error.message()));
    }
    Ok(due.word.then(|| {
        format!(
            "Your context is {} full, and will soon be compacted. Commit your work now, and write down where you stand in \
             the commit's message: what is done, and what is next. Then carry on with your task.",
            due.fill
        )
    }))
}

/// Notes what is due as done, so that two hooks at once do not both do it.
fn take_due(project: &Project, worker: &Worker, payload: &Payload, transcript: &mut Transcript) -> Result<Option<Due>> {
    let fill = fill::of_transcript(project, worker, transcript);
    let Some(fill) = fill.filter(|fill| fill.is_nearly_full() && transcript.checkpoint != Precaution::Told) else {
        return Ok(None);
    };
    // Without a task it has nothing to commit, so the word waits for the next one.
    let word = payload.reaches_agent() && !project.store.read_state()?.of(worker).claim.is_empty();
    let before = std::mem::replace(&mut transcript.checkpoint, if word { Precaution::Told } else { Precaution::Saved });
    Ok(Some(Due { fill, checkpoint: before == Precaution::None, word }))
}
