//! `session = "task"`: replacing an agent that has done its task, once its turn has ended.

use std::time::{Duration, Instant};

use super::wake;
use crate::agents::client::{Client, Look, Sight};
use crate::error::Result;
use crate::model::team::Worker;
use crate::ops::{launch, metering};
use crate::store::panes::Watch;
use crate::time;
use crate::views::project::Project;
use crate::views::{fresh, panes};

/// How long the input box must have been empty. A client may show one between two steps of a turn, and some write their
/// counts only after its end.
const AT_REST: Duration = Duration::from_secs(1);
/// The same where the profile cannot tell a running turn, and only a still screen shows that none runs.
const STILL: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Restarter {
    /// Since when the pane has been at rest, and its fingerprint then.
    resting: Option<(Instant, String)>,
}

impl Restarter {
    /// For an agent that awaits its restart. Returns how soon to look again.
    pub(super) fn attend(
        &mut self,
        project: &Project,
        worker: &Worker,
        client: &Client,
        look: &Look,
        watch: &mut Watch,
    ) -> Duration {
        let slowly = wake::rescan(&project.settings.timing);
        if !look.can_wake() {
            self.resting = None;
            let waited = defer(project, worker, watch, format!("its pane {}", look.sight.describe()));
            return if waited > project.settings.timing.stalled_after { slowly } else { LOOK_AGAIN * 2 };
        }
        self.resting.take_if(|(_, screen)| !client.shows_turns() && *screen != look.fingerprint);
        let (since, _) = self.resting.get_or_insert_with(|| (Instant::now(), look.fingerprint.clone()));
        if since.elapsed() < if client.shows_turns() { AT_REST } else { STILL } {
            if !client.shows_turns() {
                defer(project, worker, watch, "its screen has not come to rest".into());
            }
            return LOOK_AGAIN;
        }
        self.resting = None;
        match restart(project, worker, client, look) {
            Ok(()) => LOOK_AGAIN,
            Err(error) => {
                defer(project, worker, watch, format!("that fails: {}", error.message()));
                slowly
            }
        }
    }
}

/// Returns for how long the restart has been put off.
fn defer(project: &Project, worker: &Worker, watch: &mut Watch, why: String) -> Duration {
    let now = project.now();
    if watch.restart_deferred.as_ref().is_none_or(|(_, before)| *before != why) {
        project.log_daemon(&format!("deferred the restart of {}: {why}", worker.name));
    }
    let since = watch.restart_deferred.take().map_or(now, |(since, _)| since);
    watch.restart_deferred = Some((since, why));
    time::since(since, now)
}

/// `seen` is the last look at its pane.
fn restart(project: &Project, worker: &Worker, client: &Client, seen: &Look) -> Result<()> {
    let store = &project.store;
    let log = |line: &str| project.log_daemon(line);
    metering::catch_up(project, &log);
    launch::clear_last_task(project, worker, &log);
    let _lock = store.lock_panes()?;
    // Meanwhile the operator may have restarted it, stopped the swarm or begun to type.
    let tmux = panes::tmux(store);
    let Some(pane) = tmux.pane(worker.name.as_str())? else { return Ok(()) };
    let look = client.look(&tmux, &pane.id)?;
    let is_at_rest = look.fingerprint == seen.fingerprint || (client.shows_turns() && look.can_wake());
    if is_at_rest
        && !matches!(look.sight, Sight::Barred(_))
        && fresh::awaits_restart(project, &store.read_state()?, worker)
    {
        launch::start_again(project, &tmux, worker)?;
        project.log_daemon(&format!("restarted {} for a fresh context", worker.name));
    }
    Ok(())
}
