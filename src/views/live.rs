//! What the panes and the daemon add to the overview: dead, limited and waiting agents, and wakes that do not land.

use super::activity::{Activity, PaneView, WorkerView};
use super::fresh;
use super::item::{Item, ItemKind};
use super::panes::{self, Panes, Seen};
use super::pending_wake::{self, MAX_MISSES, MAX_REMINDERS, PendingWake};
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use crate::agents::client::Sight;
use crate::agents::wake::Call;
use crate::error::{Result, tolerate};
use crate::model::remedy::Remedy;
use crate::store::panes::{Hindrance, Watch};
use crate::{text, time};

pub(crate) const DEAD_DAEMON: &str = "the daemon (handoffd) has died, so no agent is woken";

/// Corrects each worker's view by its pane, and returns the Attention items that come of it.
pub(crate) fn refine(project: &Project, snapshot: &Snapshot, views: &mut [WorkerView]) -> Result<Vec<Item>> {
    let store = &project.store;
    let mut items = Vec::new();
    if store.daemon_is_dead() {
        let remedy = if store.is_up() { Remedy::Up } else { Remedy::StartDaemon };
        items.push(Item::new(ItemKind::DeadDaemon, "daemon", DEAD_DAEMON).remedy(remedy));
    }
    if !store.is_up() {
        return Ok(items);
    }

    // A sandbox may keep us from tmux. Then the daemon's last look stands in, and nobody is taken for dead on a guess.
    let panes = tolerate(Panes::look(project), "look at the panes");
    let mailroom = project.mailroom();
    for (queue, view) in
        snapshot.queues.iter().zip(views).filter(|(queue, view)| store.was_started(queue.worker) && !view.is_retired)
    {
        let agent = Agent {
            project,
            snapshot,
            queue,
            watch: store.watch(queue.worker),
            wake: pending_wake::of(project, &mailroom, queue.worker)?,
            seen: panes.as_ref().and_then(|panes| panes.of(queue.worker)),
        };
        items.extend(agent.refine(view));
    }
    for pane in panes.iter().flat_map(|panes| &panes.strays) {
        let summary = format!("{} has left the roster, and its agent still runs in the pane {}", pane.role, pane.id);
        let end = Remedy::Shell(panes::tmux(store).end_pane_command(pane));
        items.push(
            Item::new(ItemKind::StrayPane, format!("stray-pane-{}", pane.role), summary).of(&pane.role).remedy(end),
        );
    }
    Ok(items)
}

/// All that is known of one worker's agent.
struct Agent<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot<'a>,
    queue: &'a Queue<'a>,
    watch: Watch,
    wake: Option<PendingWake>,
    seen: Option<&'a Seen>,
}

impl Agent<'_> {
    fn refine(&self, view: &mut WorkerView) -> Option<Item> {
        let last_words = self.seen.map_or(&[][..], |seen| &seen.look.last_words);
        view.pane = Some(PaneView {
            id: self.seen.and_then(|seen| seen.pane.clone()),
            last_lines: last_words.iter().map(|row| text::excerpt(row, 200)).collect(),
            guarded: panes::unguarded(self.project, self.queue.worker).is_none(),
            outdated: fresh::outdated(self.project, self.queue.worker),
        });
        let call = self.wake.as_ref().map(|wake| wake.call);
        let hindrance = match self.seen {
            Some(seen) => panes::hindrance(&seen.look, call),
            None => self.watch.hindrance.map(|(kind, _)| kind),
        };
        match hindrance {
            Some(Hindrance::Dead) if fresh::is_being_replaced(self.project, self.queue.worker, self.snapshot.now) => {
                return None;
            }
            Some(hindrance) => return Some(self.hindered(hindrance, view)),
            None if fresh::awaits_restart(self.project, &self.snapshot.state, self.queue.worker) => {
                return self.missed_restart(view);
            }
            None => {}
        }
        let is_just_freed = |at| time::since(at, self.snapshot.now) < self.project.settings.timing.stalled_after;
        if view.state == Activity::Stalled && self.watch.freed_at.is_some_and(is_just_freed) {
            view.state = Activity::Working;
            view.reason = None;
            view.stalled_since = None;
        }
        match &self.wake {
            Some(wake) if wake.key != self.watch.tries.wake => None,
            Some(wake) if wake.call == Call::Reminder => {
                self.note_fruitless_reminders(view);
                None
            }
            Some(_) => self.missed_wakes(view),
            None => None,
        }
    }

    fn missed_restart(&self, view: &mut WorkerView) -> Option<Item> {
        let (since, why) = self.watch.restart_deferred.as_ref()?;
        let name = view.worker.clone();
        let reason = format!("it gets no task until a fresh agent is started, and {why}");
        let item = self.item(ItemKind::MissedRestart, format!("{name}: {reason}"), view).since(Some(*since));
        view.reason.get_or_insert(reason);
        let is_overdue = time::since(*since, self.snapshot.now) > self.project.settings.timing.stalled_after;
        is_overdue.then(|| item.remedy(Remedy::Attach(name.clone())).remedy(Remedy::Restart(name)))
    }

    fn item(&self, kind: ItemKind, matter: String, view: &WorkerView) -> Item {
        let id = kind.id_for(&view.worker);
        Item::new(kind, id, matter).of(&view.worker).on(self.queue.claim.tasks().last()).with_pane_end(view.pane_end())
    }

    fn hindered(&self, hindrance: Hindrance, view: &mut WorkerView) -> Item {
        let why_gone = match self.seen.map(|seen| &seen.look.sight) {
            Some(Sight::Gone(why)) => why,
            _ => "its agent is gone",
        };
        let (state, kind, reason) = match hindrance {
            Hindrance::Dead => (Activity::Dead, ItemKind::Dead, why_gone),
            Hindrance::Limited => (Activity::Limited, ItemKind::Limited, "it has hit a usage limit"),
            Hindrance::Dialog => (Activity::Waiting, ItemKind::Dialog, "its pane shows a dialog"),
            Hindrance::Question => (Activity::Waiting, ItemKind::Dialog, "it has asked a question in its pane"),
        };
        let name = view.worker.clone();
        let remedy = if hindrance == Hindrance::Dead { Remedy::Restart(name) } else { Remedy::Attach(name) };
        let since = self.watch.hindrance.filter(|(known, _)| *known == hindrance).map(|(_, since)| since);
        view.set(state, reason, Some(remedy.clone()));
        view.since = since.or(view.since);
        view.stalled_since = None;
        if let (Hindrance::Dead, Some(pane)) = (hindrance, &mut view.pane) {
            pane.outdated.clear();
        }
        let item = self.item(kind, format!("{}: {reason}", view.worker), view).since(since).remedy(remedy);
        match self.queue.reassignment(self.project) {
            Some(reassign) if state != Activity::Waiting => item.remedy(reassign),
            _ => item,
        }
    }

    fn note_fruitless_reminders(&self, view: &mut WorkerView) {
        let tries = &self.watch.tries;
        let progress_at = view.progress.as_ref().and_then(|progress| progress.last_at);
        if tries.misses >= MAX_REMINDERS && tries.progress_at == progress_at && view.stalled_since.is_none() {
            view.set(Activity::Stalled, format!("{MAX_REMINDERS} turns have brought no progress"), view.next.clone());
            view.stalled_since = progress_at.or(view.since);
        }
    }

    fn missed_wakes(&self, view: &mut WorkerView) -> Option<Item> {
        let tries = &self.watch.tries;
        let (reason, since) = match &tries.deferred {
            Some((since, why)) => (format!("it cannot be woken: its pane {why}"), Some(*since)),
            None if tries.misses > 0 => {
                (format!("it has not acted on {}", text::count(tries.misses as usize, "wake")), tries.woken_at)
            }
            None => return None,
        };
        let name = view.worker.clone();
        let item = self.item(ItemKind::MissedWake, format!("{name} has mail waiting, and {reason}"), view).since(since);
        view.reason.get_or_insert(reason);
        view.next.get_or_insert(Remedy::Attach(name.clone()));
        let needs_operator = tries.overdue || tries.misses >= MAX_MISSES;
        needs_operator.then(|| item.remedy(Remedy::Attach(name.clone())).remedy(Remedy::Restart(name)))
    }
}
