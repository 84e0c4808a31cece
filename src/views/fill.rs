//! How full an agent's context is.

use super::project::Project;
use crate::agents::transcript;
use crate::model::team::Worker;
use crate::model::transcript::Transcript;
use crate::model::usage::Fill;

/// The window is the role's setting, or else what the client reports, or else the least of its usual ones that fits.
pub(crate) fn of_transcript(project: &Project, worker: &Worker, transcript: &Transcript) -> Option<Fill> {
    let context = transcript.context;
    let used = context.used?;
    let usual = || transcript::usual_windows(transcript.client).find(|window| window.get() >= context.peak);
    Some(Fill::new(used, project.settings.role(&worker.role.name).context_window.or(context.window).or_else(usual)))
}

/// `None` until its present agent has made a request.
pub(crate) fn of(project: &Project, worker: &Worker) -> Option<Fill> {
    let store = &project.store;
    let meter = store.meter(&worker.name)?;
    let transcript = meter.present()?;
    if store.started(worker).is_some_and(|started| !store.is_up() || started.at > transcript.named_at) {
        return None;
    }
    of_transcript(project, worker, transcript)
}
