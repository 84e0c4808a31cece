//! What the trunk, the landing queue and the cards that wait for it need the operator for.

use super::item::{Item, ItemKind};
use super::project::Project;
use super::snapshot::Snapshot;
use super::tasks::TaskView;
use super::trunk::Trunk;
use crate::error::Result;
use crate::model::landing::{MAX_FAILURES, Obstruction, QueueTrouble};
use crate::model::remedy::Remedy;
use crate::text;
use crate::views::plan::Holdup;
use crate::views::plan::Wait;

pub(super) fn items(project: &Project, snapshot: &Snapshot, trunk: &Result<Trunk>, tasks: &[TaskView]) -> Vec<Item> {
    let trunk = match trunk {
        Ok(trunk) => trunk,
        Err(missing) => {
            let summary = format!("{}. {}", missing.message(), missing.hints.join(" "));
            return vec![Item::new(ItemKind::NoTrunk, "trunk", summary).remedy(Remedy::Doctor)];
        }
    };
    let mut items: Vec<_> = tasks.iter().filter_map(|task| of_task(task, trunk)).collect();
    let is_free = |task: &TaskView| task.landing.stopped.is_none() && task.setback.is_none();
    let mut waiting: Vec<_> = tasks.iter().filter(|task| task.is_due() && is_free(task)).collect();
    if waiting.is_empty() {
        return items;
    }
    let names = |tasks: &[&TaskView]| text::excerpt(&text::join(tasks.iter().map(|task| &task.name), ", "), 200);
    if let Some(trouble) = snapshot.state.landing.trouble.as_ref().filter(|trouble| trouble.trunk == trunk.commit) {
        let is_held_up = |task: &mut &TaskView| {
            trouble.cause == Obstruction::Fault
                || trouble.set_aside.iter().any(|aside| task.commit.as_ref() == Some(&aside.tip))
        };
        let held_up: Vec<_> = waiting.extract_if(.., is_held_up).collect();
        if !held_up.is_empty() {
            items.push(of_trouble(trouble, &names(&held_up)));
        }
    }
    if project.store.daemon_is_running() {
        waiting.retain(|task| !task.is_pushed_by_daemon);
    }
    if !waiting.is_empty() && waits_for_land(project) {
        let summary =
            format!("{} to land on {trunk}: {}", text::count(waiting.len(), "finished task"), names(&waiting));
        let since = waiting.iter().filter_map(|task| task.updated).min();
        items.push(Item::new(ItemKind::ToLand, "to-land", summary).since(since).remedy(Remedy::LandAll));
    }
    items
}

/// Whether finished tasks stay as they are until the operator runs `land`.
fn waits_for_land(project: &Project) -> bool {
    let lands_by_itself = project.settings.land.auto && project.store.daemon_is_running();
    !lands_by_itself && !project.store.queue_is_running()
}

/// A waiting card that no agent's work will start.
pub(super) fn of_waiting(project: &Project, task: &TaskView) -> Option<Item> {
    let wait = task.wait.as_ref()?;
    let name = &task.name;
    let item = |summary| Item::new(ItemKind::Waiting, &task.id, summary).about(name).since(task.updated);
    let awaited = match wait {
        Wait::Tasks(awaited) => awaited,
        Wait::Start(Some(stopped)) if stopped == name => {
            let item = item(format!("{name} stands still, since its cancel was cut short"));
            return Some(item.or_for_task(Remedy::Cancel).or_for_task(Remedy::Start));
        }
        Wait::Start(Some(parent)) => {
            let item = item(format!("{name} is parked, and {parent} cannot go on without it"));
            return Some(item.or_for_task(Remedy::Start).or_for_task(Remedy::Cancel));
        }
        _ => return None,
    };
    let item = item(format!("{name} waits for {wait}"));
    if awaited.iter().any(|(_, holdup)| matches!(holdup, Holdup::Cancelled | Holdup::Undone)) {
        return Some(item.or_for_task(Remedy::Start).or_for_task(Remedy::Cancel));
    }
    let needs_only_land = awaited.iter().all(|(_, holdup)| *holdup == Holdup::Unlanded);
    (needs_only_land && waits_for_land(project)).then(|| item.remedy(Remedy::LandAll))
}

fn of_task(task: &TaskView, trunk: &Trunk) -> Option<Item> {
    let name = &task.name;
    let (kind, summary) = match &task.landing.stopped {
        Some(reason) if task.can_land() => {
            let or_there =
                if task.rests_with_github { " It goes on once that is mended on GitHub, or passes there." } else { "" };
            (ItemKind::LandingFailed, format!("{name} cannot land: {}{or_there}", text::excerpt(reason, 1000)))
        }
        _ if task.has_left() => (
            ItemKind::LeftTrunk,
            format!(
                "{name} has landed before, and {trunk} {} it",
                if trunk.remote.is_some() { "lacks" } else { "no longer has" }
            ),
        ),
        _ => return None,
    };
    let item = Item::new(kind, &task.id, summary).about(name).since(task.updated);
    if kind == ItemKind::LandingFailed && task.landing.needs_force {
        let force = Remedy::Shell(format!("{} --force", Remedy::Land(name.clone())));
        return Some(item.remedy(force).or_for_task(Remedy::Cancel));
    }
    // What has failed three times as it is would fail again.
    let remedies = if task.landing.failures >= MAX_FAILURES {
        [Remedy::Reopen, Remedy::Land]
    } else {
        [Remedy::Land, Remedy::Reopen]
    };
    Some(remedies.into_iter().fold(item, Item::or_for_task).or_for_task(Remedy::Cancel))
}

fn of_trouble(trouble: &QueueTrouble, waiting: &str) -> Item {
    let (kind, id) = match trouble.cause {
        Obstruction::RedTrunk => (ItemKind::RedTrunk, "red-trunk"),
        Obstruction::Checkout | Obstruction::Fault => (ItemKind::LandingBlocked, "landing-blocked"),
    };
    let summary = format!("{waiting} cannot land: {}", text::excerpt(&trouble.summary, 1500));
    Item::new(kind, id, summary).since(Some(trouble.at)).remedy(Remedy::LandAll)
}
