//! Watching one worker's pane: look, note what is seen, and wake the agent when it is due and safe.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::restart::Restarter;
use super::wake;
use crate::agents::client::{Client, Look, Sight};
use crate::agents::panes::Pane;
use crate::agents::wake::{Call, WakeResult, Waker};
use crate::error::Result;
use crate::model::profile::Profile;
use crate::model::state::State;
use crate::model::team::Worker;
use crate::ops::pool;
use crate::ops::swarm;
use crate::store::panes::{Hindrance, Stamp, Tries, Watch};
use crate::time;
use crate::views::pending_wake::{self, MAX_REMINDERS, PendingWake};
use crate::views::project::Project;
use crate::views::{fresh, panes, progress};

/// How soon a deferred wake is looked at again, unless `rewake_after` is shorter.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// The least time between two looks at a pane for which nothing waits, unless `rewake_after` is shorter.
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// A client that starts shows an empty box for a moment before it sends its first prompt.
const FIRST_PROMPT: Duration = Duration::from_millis(1500);
const UNSEEN_PASTE: &str = "has not shown the last wake line, as if it were frozen";

/// The panes to watch, or `None` while the swarm is down.
pub(super) fn panes(project: &Project) -> Result<Option<Vec<Pane>>> {
    project.store.is_up().then(|| panes::tmux(&project.store).panes()).transpose()
}

pub(super) struct PaneWatcher {
    worker: Worker,
    watch: Watch,
    saved: Watch,
    client: Option<(Profile, Client)>,
    /// The pane as it was listed before the last look, and the second of that look.
    looked: Option<(Option<Pane>, i64)>,
    looked_at: Option<Instant>,
    idle_since: Option<Timestamp>,
    /// A busy screen's fingerprint, and since when it has been that.
    still: Option<(String, Timestamp)>,
    /// The one wake that an expired busy marker allows has been given.
    marker_spent: bool,
    restarter: Restarter,
    /// The start of the agent whose input box has been seen, and when it first was.
    first_seen: Option<(Option<Timestamp>, Timestamp)>,
}

impl PaneWatcher {
    pub(super) fn new(project: &Project, worker: &Worker) -> Self {
        let watch = project.store.watch(worker);
        Self {
            worker: worker.clone(),
            saved: watch.clone(),
            watch,
            client: None,
            looked: None,
            looked_at: None,
            idle_since: None,
            still: None,
            marker_spent: false,
            restarter: Restarter::default(),
            first_seen: None,
        }
    }

    /// Returns how soon it wants another round, whatever else happens.
    pub(super) fn round(&mut self, project: &Project, panes: &[Pane]) -> Result<Duration> {
        let Some(worker) = project.team.worker(&self.worker.name) else { return Ok(Duration::MAX) };
        let pane = panes.iter().find(|pane| pane.role == worker.name.as_str());
        let (state, pending) = {
            let _paused = project.store.pause_writers()?;
            let mailroom = project.mailroom();
            (mailroom.state()?.clone(), pending_wake::of(project, &mailroom, worker)?)
        };
        let key = pending.as_ref().map(|pending| pending.key.clone()).unwrap_or_default();
        let is_new = key != self.watch.tries.wake;
        if is_new {
            self.watch.tries = Tries { wake: key, ..Tries::default() };
            self.idle_since = None;
            self.marker_spent = false;
        }
        let is_unchanged = self
            .looked
            .as_ref()
            .is_some_and(|(before, at)| before.as_ref() == pane && pane.is_none_or(|pane| pane.active_at < *at));
        let awaits_restart = fresh::awaits_restart(project, &state, worker);
        if !awaits_restart && self.watch.restart_deferred.take().is_some() {
            self.save(project)?;
        }
        if pending.is_none() && !is_new && is_unchanged && !worker.is_surplus && !awaits_restart {
            return Ok(Duration::MAX);
        }

        // Every change in the project starts a round. With no wake to give, a look now and then is enough.
        let is_called = pending.as_ref().is_some_and(|pending| pending.call != Call::Reminder);
        let rest = self
            .looked_at
            .map(|at| BETWEEN_LOOKS.min(project.settings.timing.rewake_after).saturating_sub(at.elapsed()));
        if let Some(rest) = rest.filter(|rest| !rest.is_zero() && !is_called && !awaits_restart) {
            self.looked = None;
            return self.save(project).map(|()| rest);
        }
        self.looked_at = Some(Instant::now());

        let profile = panes::profile(project, worker);
        let client = self
            .client
            .take()
            .filter(|(known, _)| *known == profile)
            .map_or_else(|| Client::new(&profile), |(_, client)| client);
        let again = self.attend(project, worker, &state, pane, &client, pending.as_ref());
        self.client = Some((profile, client));
        self.save(project).and(again)
    }

    /// For `--once`, which cannot come back for a second look.
    pub(super) fn only_round(mut self, project: &Project, panes: &[Pane]) -> Result<Duration> {
        self.first_seen = project.store.started(&self.worker).map(|started| (Some(started.at), Timestamp::UNIX_EPOCH));
        self.round(project, panes)
    }

    fn save(&mut self, project: &Project) -> Result<()> {
        if self.watch != self.saved {
            project.store.keep_watch(&self.worker, &self.watch)?;
            self.saved = self.watch.clone();
        }
        Ok(())
    }

    /// In this order, so that the helpers and the next daemon know whatever the log says.
    fn save_and_log(&mut self, project: &Project, line: &str) -> Result<()> {
        self.save(project)?;
        project.log_daemon(line);
        Ok(())
    }

    fn attend(
        &mut self,
        project: &Project,
        worker: &Worker,
        state: &State,
        pane: Option<&Pane>,
        client: &Client,
        pending: Option<&PendingWake>,
    ) -> Result<Duration> {
        let tmux = panes::tmux(&project.store);
        let timing = &project.settings.timing;
        let now = project.now();
        let look = pane.map_or_else(|| Ok(Look::absent()), |pane| client.look(&tmux, &pane.id))?;
        self.looked = Some((pane.cloned(), now.as_second()));
        let marker_expired = self.marker_has_expired(&look, timing.stalled_after, now);
        let look = if marker_expired { look.without_marker() } else { look };
        self.note(project, &look, pending.map(|pending| pending.call), now)?;

        // A helper in a sandbox cannot reach tmux to do this itself.
        if state.of(worker).last_active > project.store.stamp(&self.worker, Stamp::PaneSaved)
            && project.mailroom().claim(worker)?.is_empty()
        {
            swarm::save_pane(project, worker);
        }
        let is_over = worker.is_surplus && state.of(worker).claim.is_empty() && project.store.was_started(worker);
        if is_over && (look.can_wake() || matches!(look.sight, Sight::Gone(_))) {
            pool::retire(project, worker, pane)?;
            project.log_daemon(&format!("stopped {}, which its pool no longer has", worker.name));
            return Ok(Duration::MAX);
        }
        if fresh::awaits_restart(project, state, worker) && !matches!(look.sight, Sight::Gone(_)) {
            return Ok(self.restarter.attend(project, worker, client, &look, &mut self.watch));
        }
        let (Some(PendingWake { call, .. }), Some(pane)) = (pending, pane) else { return Ok(Duration::MAX) };
        match wake::due_in(timing, &self.watch, *call, self.idle_since, now) {
            Some(Duration::ZERO) => {}
            later => return Ok(later.unwrap_or(Duration::MAX)),
        }
        let warming = self.first_seen.map(|(_, at)| FIRST_PROMPT.saturating_sub(time::since(at, now)));
        if let Some(left) = warming.filter(|left| !left.is_zero()) {
            return Ok(left);
        }
        let is_probe = self.is_probing();
        if !is_probe && look.sight != Sight::Busy {
            self.watch.tries.misses = self.watch.tries.wakes;
        }
        if *call == Call::Reminder && !is_probe && !self.deserves_reminder(project, worker, state)? {
            return Ok(Duration::MAX);
        }

        let obstacle = if !look.can_wake() {
            Some(look.sight.describe().to_owned())
        } else if self.watch.no_echo == Some(self.this_agents(project, &look.fingerprint)) {
            Some(UNSEEN_PASTE.to_owned())
        } else {
            self.wake(project, &Waker { tmux: &tmux, pane: &pane.id, client, marker_expired }, *call, &look)?
        };
        if let Some(why) = obstacle {
            // A long turn on a task is normal, and what the operator said can wait for its end.
            let limit = if look.sight == Sight::Busy && *call == Call::News {
                timing.stalled_after
            } else {
                pending_wake::patience(timing)
            };
            self.defer(project, why, limit);
        }
        // A deferral that has reached Attention may last for hours, and is no longer worth looking at so often.
        Ok(if self.watch.tries.overdue {
            wake::rescan(timing)
        } else {
            LOOK_AGAIN.min(timing.rewake_after).max(LOOK_AGAIN / 5)
        })
    }

    /// Whether a wake would only ask if a usage limit has lifted.
    fn is_probing(&self) -> bool {
        matches!(self.watch.hindrance, Some((Hindrance::Limited, _)))
    }

    /// A turn that ends in an API error can leave its marker behind. A turn that runs keeps its screen moving.
    fn marker_has_expired(&mut self, look: &Look, limit: Duration, now: Timestamp) -> bool {
        if look.sight != Sight::Busy {
            self.still = None;
            self.marker_spent = false;
            return false;
        }
        let still = self.still.take().filter(|(screen, _)| *screen == look.fingerprint);
        let (_, since) = self.still.insert(still.unwrap_or_else(|| (look.fingerprint.clone(), now)));
        !self.marker_spent && time::since(*since, now) > limit
    }

    fn note(&mut self, project: &Project, look: &Look, call: Option<Call>, now: Timestamp) -> Result<()> {
        let before = self.watch.hindrance.map(|(kind, _)| kind);
        let hindrance = panes::hindrance(look, call);
        if hindrance != before {
            // An agent that only ever asks is making no progress.
            if before.is_some_and(|before| before != Hindrance::Question) {
                self.watch.freed_at = Some(now);
            }
            self.watch.hindrance = hindrance.map(|kind| (kind, now));
            let seen = hindrance.map_or("clear".into(), |kind| format!("{kind:?}").to_lowercase());
            self.save_and_log(project, &format!("pane {} {seen}", self.worker.name))?;
        }
        self.idle_since = look.can_wake().then(|| self.idle_since.unwrap_or(now));
        let started = project.store.started(&self.worker).map(|started| started.at);
        self.first_seen.take_if(|(known, _)| *known != started);
        if look.sight == Sight::Ready {
            self.first_seen.get_or_insert((started, now));
        }
        let present = self.this_agents(project, &look.fingerprint);
        self.watch.no_echo.take_if(|screen| *screen != present);
        Ok(())
    }

    /// A screen's fingerprint, tied to the present agent. Its successor may show the very same screen, and is not frozen.
    fn this_agents(&self, project: &Project, fingerprint: &str) -> String {
        format!("{fingerprint} {:?}", project.store.started(&self.worker).map(|started| started.at))
    }

    /// Progress starts the count again. Without any, reminders end where the stall begins.
    fn deserves_reminder(&mut self, project: &Project, worker: &Worker, state: &State) -> Result<bool> {
        let progress_at = progress::progress(project, worker, state, &project.mailroom().claim(worker)?)?.last_at;
        let tries = &mut self.watch.tries;
        if tries.progress_at != progress_at {
            tries.progress_at = progress_at;
            tries.wakes = 0;
            tries.misses = 0;
        }
        if tries.wakes >= MAX_REMINDERS {
            // Looking at the worktree is costly, so the next look waits as a reminder would.
            tries.woken_at = Some(project.now());
        }
        Ok(tries.wakes < MAX_REMINDERS)
    }

    /// Returns what stood in the way, if anything did.
    fn wake(&mut self, project: &Project, waker: &Waker, call: Call, look: &Look) -> Result<Option<String>> {
        // Noted beforehand, so that a daemon that is killed in mid-wake is not followed by one that pastes again.
        self.watch.no_echo = (look.sight == Sight::Ready).then(|| self.this_agents(project, &look.fingerprint));
        self.save(project)?;
        let outcome = waker.wake(call);
        self.watch.no_echo = None;
        let verb = match outcome? {
            WakeResult::Deferred(sight) => return Ok(Some(sight.describe().into())),
            WakeResult::NoEcho(screen) => {
                self.watch.no_echo = Some(self.this_agents(project, &screen));
                return Ok(Some(UNSEEN_PASTE.into()));
            }
            WakeResult::Submitted => "woke",
            WakeResult::Stuck => "could-not-submit",
        };
        let is_probe = self.is_probing();
        let tries = &mut self.watch.tries;
        if is_probe {
            tries.probes += 1;
        } else {
            tries.wakes += 1;
        }
        tries.woken_at = Some(project.now());
        tries.deferred = None;
        tries.overdue = false;
        let count = tries.wakes + tries.probes;
        self.idle_since = None;
        self.marker_spent = waker.marker_expired;
        let reason = format!("{call:?}").to_lowercase();
        self.save_and_log(project, &format!("{verb} {} for {reason} (try {count})", self.worker.name))?;
        Ok(None)
    }

    fn defer(&mut self, project: &Project, why: String, limit: Duration) {
        let tries = &mut self.watch.tries;
        let now = project.now();
        if tries.deferred.as_ref().is_none_or(|(_, before)| *before != why) {
            project.log_daemon(&format!("deferred {}: its pane {why}", self.worker.name));
        }
        let since = tries.deferred.take().map_or(now, |(since, _)| since);
        tries.deferred = Some((since, why));
        tries.overdue = time::since(since, now) > limit;
    }
}
