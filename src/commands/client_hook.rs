//! What `swarm_hook` does inside an agent client: guard a tool, count tokens, keep a turn going, checkpoint, and give context.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::agents::client;
use crate::agents::hook::{self, HookEvent, Payload};
use crate::agents::tool_use::ToolUse;
use crate::error::{Result, tolerate};
use crate::model::team::{Actor, Worker};
use crate::ops::edit::{self, Intent};
use crate::ops::sink::Sink;
use crate::ops::{checkpoint, full_context};
use crate::store::files;
use crate::store::panes::Stamp;
use crate::time;
use crate::views::context::Context;
use crate::views::project::Project;
use crate::views::{fresh, identity, mailbox};

/// The least time between two checkpoints for a client that cannot say whether it will compact.
const CHECKPOINT_GAP: Duration = Duration::from_mins(10);

/// Returns what to print for the client, if anything. A refusal is a denial.
pub(crate) fn handle(payload: &Payload, role: Option<&str>, sink: Sink) -> Result<Option<serde_json::Value>> {
    if payload.event == HookEvent::Other {
        return Ok(None);
    }
    let cwd = payload.cwd.as_deref().map_or_else(Project::current_dir, |cwd| Ok(files::canonical(cwd)))?;
    // Claude Code's `cwd` follows `cd`, even out of the project.
    let started_in = std::env::var_os("CLAUDE_PROJECT_DIR").map(|dir| files::canonical(&PathBuf::from(dir)));
    let mut homes = [Some(cwd.clone()), Project::current_dir().ok(), started_in].into_iter().flatten();
    // Outside a swarm there is nothing to guard.
    let Some((root, home)) = homes.find_map(|dir| Some((Project::root_around(&dir)?, dir))) else { return Ok(None) };
    let project = &Project::open(&root)?;
    let actor = match role {
        Some(role) => Actor::Worker(identity::of_role_in(project, role, &home)?),
        None => identity::actor(project, &home)?,
    };
    // A denial has no room for any other word.
    let warnings = if let HookEvent::Tool(tool) = &payload.event { guard(project, actor, tool, &cwd)? } else { None };
    let nearly_full = match actor {
        Actor::Worker(worker) => {
            tolerate(full_context::watch(project, worker, payload, sink), "count tokens").flatten()
        }
        Actor::Operator => None,
    };
    match (&payload.event, actor) {
        (HookEvent::Tool(_), _) => {
            let notes = paragraphs([warnings, nearly_full, missed_context(project, actor, payload)?]);
            Ok(notes.map(|notes| payload.warning(&notes)))
        }
        (HookEvent::Stop { continued: false }, Actor::Worker(worker)) => {
            let reasons = paragraphs([nearly_full, waiting(project, worker)?.map(String::from)]);
            Ok(reasons.as_deref().map(hook::go_on))
        }
        (HookEvent::Start | HookEvent::Prompt, Actor::Worker(worker)) => {
            tolerate(
                project.store.set_stamp(worker, Stamp::Hooked, project.now()),
                "note that the client runs our hooks",
            );
            Ok(Some(payload.context(&Context::for_agent(project, worker)?)))
        }
        (HookEvent::Compact { certain }, Actor::Worker(worker)) => {
            let last = project.store.stamp(worker, Stamp::Compacted);
            if *certain || last.is_none_or(|at| time::since(at, project.now()) > CHECKPOINT_GAP) {
                checkpoint::create(project, actor, "before compaction")?;
                project.store.set_stamp(worker, Stamp::Compacted, project.now())?;
            }
            Ok(None)
        }
        _ => Ok(None),
    }
}

fn paragraphs(texts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    texts.into_iter().flatten().reduce(|first, next| first + "\n\n" + &next)
}

/// Returns the warnings.
fn guard(project: &Project, actor: Actor, tool: &ToolUse, cwd: &Path) -> Result<Option<String>> {
    let name = match actor {
        Actor::Operator => None,
        Actor::Worker(worker) => {
            let own = project.settings.agent(&worker.role.agent);
            project
                .settings
                .role(&worker.role.name)
                .deny_tools
                .iter()
                .find(|name| client::covers(name, &tool.name, own))
        }
    };
    if name.is_none() && tool.paths.is_empty() && tool.command.is_none() {
        return Ok(None);
    }
    let paths = tool.paths.iter().flat_map(|path| tool.lookup.files(cwd, path)).collect();
    let intent = Intent { paths, tool: name.map(String::as_str), shell_line: tool.command.as_deref() };
    let warnings = RefCell::new(Vec::new());
    edit::check(project, actor, &intent, &|line| warnings.borrow_mut().push(line.to_owned()))?;
    Ok(Some(warnings.into_inner().join("\n")).filter(|warnings| !warnings.is_empty()))
}

/// The context that the model could not be given at its start or after a compaction. It is returned once.
fn missed_context(project: &Project, actor: Actor, payload: &Payload) -> Result<Option<String>> {
    let Actor::Worker(worker) = actor else { return Ok(None) };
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

/// Why the turn should go on.
fn waiting(project: &Project, worker: &Worker) -> Result<Option<&'static str>> {
    let mailroom = project.mailroom();
    if fresh::awaits_restart(project, mailroom.state()?, worker) {
        return Ok(None);
    }
    if mailroom.state()?.of(worker).has_news() {
        return Ok(Some("A message for you is waiting. Run ready_for_next.sh to read it."));
    }
    Ok(mailbox::mail_waits(project, &mailroom, worker)?
        .then_some("Handoff mail is waiting for you. Run ready_for_next.sh."))
}
