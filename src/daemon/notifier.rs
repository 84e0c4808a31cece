//! Telling the operator: each new Attention item and finished card once, and the swarm's state in tmux.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;

use crate::error::{Error, Result, tolerate};
use crate::exec::Program;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, TaskName, TaskRef};
use crate::model::remedy::Remedy;
use crate::ops::checkpoint;
use crate::store::daemon::Told;
use crate::store::panes::Watch;
use crate::views::activity::Activity;
use crate::views::budget::{Budgets, Overrun};
use crate::views::host_attention;
use crate::views::item::{Item, ItemKind};
use crate::views::overview::Overview;
use crate::views::panes;
use crate::views::progress;
use crate::views::project::Project;
use crate::{text, time};

const NOTIFIER_LIMIT: Duration = Duration::from_secs(30);
/// With no work anywhere, only a hand edit can change the overview unannounced.
const AT_REST: Duration = Duration::from_secs(300);

pub(super) struct Notifier {
    told: Told,
    /// What the last overview was made from, and until when it holds if none of that changes.
    basis: Option<(Basis, Instant)>,
}

#[derive(PartialEq)]
struct Basis {
    journal: u64,
    watches: Vec<Watch>,
    is_up: bool,
    fault: Option<String>,
    trunk: Option<CommitId>,
    /// The ids of the budgets that are passed, which no event announces.
    overruns: Vec<String>,
    /// The same for what is wrong on other machines, or with the server.
    far_troubles: String,
}

/// What the notify command reads. An Attention item has the same fields.
#[derive(Serialize)]
struct News {
    id: String,
    kind: String,
    role: Option<String>,
    summary: String,
    task: Option<TaskName>,
    since: Option<Timestamp>,
    commands: Vec<Remedy>,
}

impl News {
    fn of(item: Item) -> Self {
        let Item { id, kind, role, summary, tasks, since, remedies, .. } = item;
        let task = tasks.into_iter().next();
        Self { id, kind: kind.to_string(), role, summary, task, since, commands: remedies }
    }

    fn of_finish(event: &Event, task: &TaskRef) -> Self {
        Self {
            id: task.id.to_string(),
            kind: event.kind.to_string(),
            role: event.role.clone(),
            summary: format!("{} is finished", task.name),
            task: Some(task.name.clone()),
            since: Some(event.at),
            commands: vec![Remedy::Land(task.name.clone())],
        }
    }
}

impl Notifier {
    /// Cards that were finished before the first daemon ran are no news.
    pub(super) fn new(project: &Project) -> Self {
        let first = || Told { journal: project.store.journal_len(), ..Told::default() };
        Self { told: project.store.told().unwrap_or_else(first), basis: None }
    }

    /// For `--once`, which must not show itself in tmux as the daemon.
    pub(super) fn only_round(&mut self, project: &Project) -> Result<()> {
        if !may_have_work(project)? {
            return Ok(());
        }
        let journal = project.store.journal_len();
        self.tell(project, &Overview::take(project)?, journal)
    }

    pub(super) fn round(&mut self, project: &Project) -> Result<()> {
        let store = &project.store;
        let basis = Basis {
            journal: store.journal_len(),
            watches: project.team.workers().iter().map(|worker| store.watch(worker)).collect(),
            is_up: store.is_up(),
            fault: project.fault.as_ref().map(Error::message),
            trunk: project.trunk_commit()?,
            overruns: overruns(project)?,
            far_troubles: host_attention::fingerprint(project),
        };
        if self.basis.as_ref().is_some_and(|(last, until)| *last == basis && Instant::now() < *until) {
            return Ok(());
        }
        let overview = Overview::take(project)?;
        let timing = &project.settings.timing;
        let has_work = overview.workers().any(|view| view.progress.is_some() || view.queued > 0);
        let holds = if has_work {
            (timing.stalled_after.min(timing.stale_after) / 10).min(Duration::from_secs(30))
        } else {
            AT_REST
        };
        self.tell(project, &overview, basis.journal)?;
        if basis.is_up {
            show(project, &overview)?;
        }
        self.basis = Some((basis, Instant::now() + holds));
        Ok(())
    }

    fn tell(&mut self, project: &Project, overview: &Overview, journal_len: u64) -> Result<()> {
        let mut news = Vec::new();
        let mut open = BTreeSet::new();
        for item in overview.attention.iter().filter(|item| item.kind != ItemKind::DeadDaemon) {
            let key = format!("{} {}", item.kind, item.id);
            if !self.told.items.contains(&key) {
                news.push(News::of(item.clone()));
                if item.kind == ItemKind::Stalled
                    && let Some(name) = &item.role
                {
                    checkpoint::automatic(project, project.worker(name)?, "it has stalled", &|line| {
                        project.log_daemon(line);
                    });
                }
            }
            open.insert(key);
        }
        let journal = project.store.read_journal(self.told.journal.min(journal_len), |event| {
            if event.kind == EventKind::Finished {
                for task in &event.tasks {
                    // A subtask is finished for its parent, and not for the operator.
                    if project.store.record_of(task)?.ties.parent.is_none() {
                        news.push(News::of_finish(&event, task));
                    }
                }
            }
            Ok(())
        })?;
        for item in &news {
            announce(project, item);
        }
        // Recorded afterwards: after a kill, twice is better than never.
        let told = Told { items: open, journal };
        let is_changed = told != std::mem::replace(&mut self.told, told.clone());
        if is_changed || project.store.told().is_none() { project.store.keep_told(&told) } else { Ok(()) }
    }
}

fn overruns(project: &Project) -> Result<Vec<String>> {
    let store = &project.store;
    if !project.settings.budget.is_set() {
        return Ok(Vec::new());
    }
    let overruns = Budgets::read(project, &store.read_state()?)?.overruns(&store.board()?, project.now());
    Ok(overruns.iter().map(Overrun::id).collect())
}

/// Whether a round could do anything: somebody is there to be told, or a claim is old enough to have stalled.
fn may_have_work(project: &Project) -> Result<bool> {
    if project.settings.notify.is_some() || project.store.is_up() {
        return Ok(true);
    }
    let mailroom = project.mailroom();
    let is_old = |at| time::since(at, project.now()) > project.settings.timing.stalled_after;
    for worker in project.team.workers() {
        if progress::claimed_at(project, mailroom.state()?.of(worker), &mailroom.claim(worker)?).is_some_and(is_old) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The daemon's last word, when it cannot go on.
pub(super) fn announce_end(project: &Project, why: &Error) {
    let summary = format!("the daemon (handoffd) has stopped, so no agent is woken: {}", why.message());
    project.log_daemon(&format!("error {}", why.message()));
    announce(project, &News::of(Item::new(ItemKind::DeadDaemon, "daemon", summary).remedy(Remedy::Mend)));
}

fn announce(project: &Project, news: &News) {
    let News { kind, id, .. } = news;
    match notify(project, news) {
        Ok(()) => project.log_daemon(&format!("notified {kind} {id}")),
        Err(error) => project.log_daemon(&format!("notify-failed {kind} {id}: {}", error.message())),
    }
}

fn notify(project: &Project, news: &News) -> Result<()> {
    let outcome =
        project.settings.notify.as_ref().map(|line| {
            run(Program::shell(line).current_dir(project.root()), &format!("{}\n", serde_json::json!(news)))
        });
    // A notifier that fails must not leave the operator with nothing.
    if !matches!(outcome, Some(Ok(()))) && project.store.is_up() {
        let summary = text::excerpt(&news.summary, 200);
        if let Err(error) = panes::tmux(&project.store).announce(&summary) {
            project.log_daemon(&format!("announce-failed {} {}: {}", news.kind, news.id, error.message()));
        }
        tolerate(run(&mut desktop(&summary), ""), "show a desktop notification");
    }
    outcome.unwrap_or(Ok(()))
}

/// The text travels as an argument, and is never part of a script.
fn desktop(summary: &str) -> Program {
    let mut command = Program::new(if cfg!(target_os = "macos") { "osascript" } else { "notify-send" });
    if cfg!(target_os = "macos") {
        let script = ["on run argv", "display notification (item 1 of argv) with title \"swarm\"", "end run"];
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", summary]);
    } else {
        command.args(["--", "swarm", &summary.replace('&', "&amp;").replace('<', "&lt;")]);
    }
    command
}

fn run(notifier: &mut Program, input: &str) -> Result<()> {
    match notifier.input(input).stdout(Stdio::null()).stderr(Stdio::null()).timeout(NOTIFIER_LIMIT).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::failed(format!("the notifier ended with {status}"))),
        Err(cause) => Err(Error::failed(format!("the notifier failed: {cause}"))),
    }
}

fn show(project: &Project, overview: &Overview) -> Result<()> {
    let tmux = panes::tmux(&project.store);
    let panes = tmux.panes()?;
    let mut counts: Vec<(Activity, usize)> = Vec::new();
    let mut states = Vec::new();
    for view in overview.workers() {
        let state = view.state;
        let task = view.task.as_ref().map(|task| format!(": {task}")).unwrap_or_default();
        states.extend(
            panes.iter().find(|pane| pane.role == view.worker.as_str()).map(|pane| (pane, format!("{state}{task}"))),
        );
        match counts.iter_mut().find(|(known, _)| *known == state) {
            Some((_, count)) => *count += 1,
            None => counts.push((state, 1)),
        }
    }
    let mut parts: Vec<_> = counts.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let queued: usize = overview.summaries().map(|view| view.queued).sum();
    if queued > 0 {
        parts.push(format!("{queued} queued"));
    }
    if !overview.attention.is_empty() {
        parts.push(format!("{} FOR YOU (swarmctl attention)", overview.attention.len()));
    }
    if panes.is_empty() { Ok(()) } else { tmux.show_status(&parts.join(", "), &states) }
}
