//! Telling the operator: each new Attention item and finished card once, and the swarm's state in tmux.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::control::within;
use crate::error::{Error, IoContext, Result};
use crate::ops::checkpoint;
use crate::store::daemon::Told;
use crate::store::panes::Watch;
use crate::views::attention::ItemKind;
use crate::views::overview::Overview;
use crate::views::{Project, mailbox, panes};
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
}

impl Notifier {
    /// Cards that were finished before the first daemon ran are no news.
    pub(super) fn new(project: &Project) -> Self {
        let first = || Told { journal: project.store.journal_len(), ..Told::default() };
        Self { told: project.store.told().unwrap_or_else(first), basis: None }
    }

    /// `passing` is for a process that ends after this round, and so must not show itself as the daemon.
    pub(super) fn round(&mut self, project: &Project, passing: bool) -> Result<()> {
        let store = &project.store;
        let basis = Basis {
            journal: store.journal_len(),
            watches: project.roster.seats().iter().map(|seat| store.watch(&seat.role)).collect(),
            is_up: store.is_up(),
            fault: project.fault.as_ref().map(|fault| fault.message().clone()),
        };
        if self.basis.as_ref().is_some_and(|(last, until)| *last == basis && Instant::now() < *until) {
            return Ok(());
        }
        let overview = Overview::take(project)?;
        let timing = &project.settings.timing;
        let has_work = overview.roles.iter().any(|role| role.progress.is_some() || role.queued > 0);
        let holds = if has_work {
            (timing.stalled_after.min(timing.stale_after) / 10).min(Duration::from_secs(30))
        } else {
            AT_REST
        };
        self.tell(project, &overview, basis.journal)?;
        if basis.is_up && !passing {
            show(project, &overview)?;
        }
        self.basis = Some((basis, Instant::now() + holds));
        Ok(())
    }

    fn tell(&mut self, project: &Project, overview: &Overview, journal_len: u64) -> Result<()> {
        let (mut news, mut open) = (Vec::new(), BTreeSet::new());
        for item in overview.attention.iter().filter(|item| item.kind != ItemKind::DeadDaemon) {
            let key = format!("{} {}", item.kind.name(), item.id);
            if !self.told.items.contains(&key) {
                news.push(json!(item));
                if let Some(seat) = item
                    .role
                    .as_ref()
                    .filter(|_| item.kind == ItemKind::Stalled)
                    .and_then(|role| project.roster.find(role))
                {
                    checkpoint::automatic(project, seat, "it has stalled", &|line| project.store.log_daemon(line));
                }
            }
            open.insert(key);
        }
        let journal = project.store.read_journal(self.told.journal.min(journal_len), |event| {
            for task in event.tasks.iter().filter(|_| event.event == "finished") {
                let (summary, commands) = (format!("{} is finished", task.name), [format!("swarmctl land {}", text::quote(&task.name))]);
                let (id, role, task, since) = (&task.id, &event.role, &task.name, event.at);
                news.push(json!({ "id": id, "kind": "finished", "role": role, "summary": summary, "task": task, "since": since, "commands": commands }));
            }
            Ok(())
        })?;
        for item in &news {
            let about =
                format!("{} {}", item["kind"].as_str().unwrap_or_default(), item["id"].as_str().unwrap_or_default());
            match notify(project, item) {
                Ok(()) => project.store.log_daemon(&format!("notified {about}")),
                Err(error) => project.store.log_daemon(&format!("notify-failed {about}: {}", error.message())),
            }
        }
        // Recorded afterwards: after a kill, twice is better than never.
        let told = Told { items: open, journal };
        let is_changed = told != std::mem::replace(&mut self.told, told.clone());
        if is_changed || project.store.told().is_none() { project.store.keep_told(&told) } else { Ok(()) }
    }
}

/// Whether a round could do anything: somebody is there to be told, or a claim is old enough to have stalled.
pub(super) fn may_have_work(project: &Project) -> bool {
    let claimed_at = |seat| mailbox::work(project, seat).ok()?.claimed_at();
    let is_old = |at| time::since(at, Timestamp::now()) > project.settings.timing.stalled_after;
    project.settings.notify.is_some()
        || project.store.is_up()
        || project.roster.seats().iter().filter_map(claimed_at).any(is_old)
}

fn notify(project: &Project, item: &Value) -> Result<()> {
    let outcome = project.settings.notify.as_ref().map(|line| {
        let mut shell = Command::new("/bin/sh");
        run(shell.args(["-c", line]).current_dir(project.root()), &format!("{item}\n"))
    });
    // A notifier that fails must not leave the operator with nothing.
    if !matches!(outcome, Some(Ok(()))) && project.store.is_up() {
        let summary = text::excerpt(item["summary"].as_str().unwrap_or_default(), 200);
        let _ = panes::tmux(&project.store).announce(&summary);
        let _ = run(&mut desktop(&summary), "");
    }
    outcome.unwrap_or(Ok(()))
}

/// The text travels as an argument, and is never part of a script.
fn desktop(summary: &str) -> Command {
    let mut command = Command::new(if cfg!(target_os = "macos") { "osascript" } else { "notify-send" });
    if cfg!(target_os = "macos") {
        let script = ["on run argv", "display notification (item 1 of argv) with title \"swarm\"", "end run"];
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", summary]);
    } else {
        command.args(["--", "swarm", &summary.replace('&', "&amp;").replace('<', "&lt;")]);
    }
    command
}

fn run(command: &mut Command, input: &str) -> Result<()> {
    // From a file, the input cannot block on a notifier that does not read it.
    let staged = tempfile::tempfile()
        .and_then(|mut file| file.write_all(input.as_bytes()).and_then(|()| file.rewind()).map(|()| file));
    let stdin = staged.on("write", &std::env::temp_dir())?;
    let spawned = command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn();
    let mut child = spawned.on("run", command.get_program().as_ref())?;
    if !within(NOTIFIER_LIMIT, || !matches!(child.try_wait(), Ok(None))) {
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    }
    match child.wait().on("run", command.get_program().as_ref())? {
        status if status.success() => Ok(()),
        status => Err(Error::failed(format!("the notifier ended with {status}"))),
    }
}

fn show(project: &Project, overview: &Overview) -> Result<()> {
    let tmux = panes::tmux(&project.store);
    let panes = tmux.panes()?;
    let mut counts: Vec<(String, usize)> = Vec::new();
    let mut states = Vec::new();
    for role in &overview.roles {
        let state = role.state.name();
        let task = role.task.as_ref().map(|task| format!(": {task}")).unwrap_or_default();
        states.extend(
            panes.iter().find(|pane| pane.role == role.role.as_str()).map(|pane| (pane, format!("{state}{task}"))),
        );
        match counts.iter_mut().find(|(known, _)| *known == state) {
            Some((_, count)) => *count += 1,
            None => counts.push((state, 1)),
        }
    }
    let mut parts: Vec<_> = counts.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let queued: usize = overview.roles.iter().map(|role| role.queued).sum();
    parts.extend((queued > 0).then(|| format!("{queued} queued")));
    parts.extend(
        (!overview.attention.is_empty()).then(|| format!("{} FOR YOU (swarmctl attention)", overview.attention.len())),
    );
    if panes.is_empty() { Ok(()) } else { tmux.show_status(&parts.join(", "), &states) }
}
