//! What a client does not pass to its model when it is due, and we pass on with a later hook.

use crate::agents::hook::Payload;
use crate::error::{Cause, Error, Result, tolerate};
use crate::model::team::Worker;
use crate::store::panes::Stamp;
use crate::views::context::Context;
use crate::views::project::Project;

const REST_FOLLOWS: &str = "…\nAll of this, with the ways out, follows your next tool call.";

/// The context that the model could not be given at its start or after a compaction. It is returned once.
pub(crate) fn take_context(project: &Project, worker: &Worker, payload: &Payload) -> Result<Option<String>> {
    let is_new = |stamp| project.store.stamp(worker, stamp) > project.store.stamp(worker, Stamp::Briefed);
    let is_missed = (payload.misses_context_at_start() && is_new(Stamp::Hooked))
        || (payload.misses_context_after_compaction() && is_new(Stamp::Compacted));
    if !is_missed {
        return Ok(None);
    }
    let context = Context::for_agent(project, worker)?;
    project.store.set_stamp(worker, Stamp::Briefed, project.now())?;
    Ok(Some(context))
}

/// Shortens a denial that the client would cut, and keeps the whole for [`take_denial`].
pub(crate) fn fit_denial(project: &Project, worker: &Worker, payload: &Payload, denial: Error) -> Error {
    let (Some(limit), Cause::Blocked { .. }) = (payload.denial_limit(), &denial.cause) else { return denial };
    let whole = denial.to_string();
    if whole.chars().count() <= limit {
        return denial;
    }
    let keep = || {
        // Calls that are made together are denied one after the other.
        let earlier = take_denial(project, worker, payload)?.map(|text| text + "\n\n").unwrap_or_default();
        let note = format!("An earlier tool call was denied. This is the whole reason:\n{whole}");
        project.store.keep_denials(worker, &(earlier.replace(&format!("{note}\n\n"), "") + &note))
    };
    if tolerate(keep(), "keep a denial for the next hook").is_none() {
        return denial;
    }
    let start: String = whole.chars().take(limit - REST_FOLLOWS.chars().count()).collect();
    Error::new(Cause::Blocked { reports: vec![start + REST_FOLLOWS] })
}

/// The denials that were shortened since the model last got one whole. They are returned once.
pub(crate) fn take_denial(project: &Project, worker: &Worker, payload: &Payload) -> Result<Option<String>> {
    if payload.denial_limit().is_none() {
        return Ok(None);
    }
    project.store.take_denials(worker)
}
