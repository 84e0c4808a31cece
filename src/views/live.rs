//! What the panes and the daemon add to the overview: dead, limited and waiting agents, and wakes that do not land.

use jiff::Timestamp;
use serde::Serialize;

use super::attention::{Item, ItemKind};
use super::overview::{RoleState, RoleView};
use super::panes::{Panes, hindrance, unguarded};
use super::pending_wake::{self, MAX_MISSES, MAX_REMINDERS};
use super::project::Project;
use super::snapshot::Queue;
use crate::agents::client::Sight;
use crate::agents::wake::Call;
use crate::store::panes::Hindrance;
use crate::store::state::State;
use crate::{text, time};

pub(crate) const DEAD_DAEMON: &str = "the daemon (handoffd) has died, so no agent is woken";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PaneView {
    /// tmux's id for it, unless it is gone.
    pub(crate) id: Option<String>,
    pub(crate) last_lines: Vec<String>,
    /// Whether its client runs our hooks.
    pub(crate) guarded: bool,
}

/// Corrects each role's view by its pane, and returns the Attention items that come of it.
pub(crate) fn refine(project: &Project, state: &State, queues: &[Queue], views: &mut [RoleView]) -> Vec<Item> {
    let mut items = Vec::new();
    if project.store.daemon_is_dead() {
        items.push(Item::new(ItemKind::DeadDaemon, "daemon", DEAD_DAEMON).run(if project.store.is_up() {
            "swarmctl up"
        } else {
            "handoffd"
        }));
    }
    if project.store.is_up() {
        // A sandbox may keep us from tmux. Then the daemon's last look stands in, and nobody is taken for dead on a guess.
        let panes = Panes::look(project).ok();
        let started = queues.iter().zip(views).filter(|(queue, _)| project.store.was_started(&queue.seat.role));
        items.extend(started.filter_map(|(queue, view)| refine_role(project, state, queue, view, panes.as_ref())));
    }
    items
}

fn refine_role(
    project: &Project,
    state: &State,
    queue: &Queue,
    view: &mut RoleView,
    panes: Option<&Panes>,
) -> Option<Item> {
    let (role, now) = (&queue.seat.role, Timestamp::now());
    let (watch, seen) = (project.store.watch(role), panes.and_then(|panes| panes.0.get(role)));
    let errand = pending_wake::of(project, queue.seat, state).ok().flatten();
    let is_reminder = errand.as_ref().is_some_and(|errand| errand.call == Call::Reminder);
    let tries = Some(&watch.tries).filter(|tries| errand.as_ref().is_some_and(|errand| errand.key == tries.errand));
    let last_lines =
        seen.map(|(_, look)| look.last_words.iter().map(|row| text::excerpt(row, 200)).collect()).unwrap_or_default();
    view.pane = Some(PaneView {
        id: seen.and_then(|(id, _)| id.clone()),
        last_lines,
        guarded: unguarded(project, role).is_none(),
    });

    let (attach, restart) = (format!("swarmctl attach {role}"), format!("swarmctl restart {role}"));
    let item = |kind: ItemKind, summary: String, since| {
        Item::new(kind, format!("{}-{role}", kind.name().replace('_', "-")), summary).about(
            role,
            queue.work.tasks().pop(),
            since,
        )
    };
    let hindrance = seen.map_or(watch.hindrance.map(|(kind, _)| kind), |(_, look)| hindrance(look, is_reminder));
    if let Some(hindrance) = hindrance {
        let gone =
            seen.and_then(|(_, look)| if let Sight::Gone(why) = &look.sight { Some(why.as_str()) } else { None });
        let (state, kind, reason, next) = match hindrance {
            Hindrance::Dead => (RoleState::Dead, ItemKind::Dead, gone.unwrap_or("its agent is gone"), &restart),
            Hindrance::Limited => (RoleState::Limited, ItemKind::Limited, "it has hit a usage limit", &attach),
            Hindrance::Dialog => (RoleState::Waiting, ItemKind::Dialog, "its pane shows a dialog", &attach),
            Hindrance::Question => {
                (RoleState::Waiting, ItemKind::Dialog, "it has asked a question in its pane", &attach)
            }
        };
        let since = watch.hindrance.filter(|(kind, _)| *kind == hindrance).map(|(_, since)| since);
        (view.state, view.reason, view.next) = (state, Some(reason.into()), Some(next.clone()));
        (view.since, view.stalled_since) = (since.or(view.since), None);
        return Some(item(kind, format!("{role}: {reason}{}", view.last_lines()), since).run(next));
    }

    if view.state == RoleState::Stalled
        && watch.freed_at.is_some_and(|at| time::since(at, now) < project.settings.timing.stalled_after)
    {
        (view.state, view.reason, view.stalled_since) = (RoleState::Working, None, None);
    }
    let tries = tries?;
    if is_reminder {
        let progress_at = view.progress.as_ref().and_then(|progress| progress.last_at);
        if tries.misses >= MAX_REMINDERS && tries.progress_at == progress_at && view.stalled_since.is_none() {
            (view.state, view.reason) =
                (RoleState::Stalled, Some(format!("{MAX_REMINDERS} turns have brought no progress")));
            view.stalled_since = progress_at.or(view.since);
        }
        return None;
    }
    let (reason, since) = match &tries.deferred {
        Some((since, why)) => (format!("it cannot be woken: its pane {why}"), Some(*since)),
        None if tries.misses > 0 => {
            (format!("it has not acted on {}", text::count(tries.misses as usize, "wake")), tries.woken_at)
        }
        None => return None,
    };
    let summary = format!("{role} has mail waiting, and {reason}{}", view.last_lines());
    view.reason.get_or_insert(reason);
    view.next.get_or_insert(attach.clone());
    (tries.overdue || tries.misses >= MAX_MISSES)
        .then(|| item(ItemKind::MissedWake, summary, since).run(attach).run(restart))
}

impl RoleView {
    /// The end of its pane, to follow a sentence.
    pub(crate) fn last_lines(&self) -> String {
        let lines = self.pane.as_ref().map(|pane| pane.last_lines.join(" | ")).filter(|lines| !lines.is_empty());
        lines.map(|lines| format!(". Its pane ends: {}", text::excerpt(&lines, 600))).unwrap_or_default()
    }
}
