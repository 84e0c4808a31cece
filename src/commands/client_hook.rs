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
use crate::ops::{checkpoint, full_context, late_notes};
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
    let warnings = match (&payload.event, actor) {
        (HookEvent::Tool(tool), Actor::Worker(worker)) => guard(project, actor, tool, &cwd)
            .map_err(|denial| late_notes::fit_denial(project, worker, payload, denial))?,
        (HookEvent::Tool(tool), Actor::Operator) => guard(project, actor, tool, &cwd)?,
        _ => None,
    };
    let Actor::Worker(worker) = actor else { return Ok(warnings.map(|warnings| payload.warning(&warnings))) };
    let nearly_full = tolerate(full_context::watch(project, worker, payload, sink), "count tokens").flatten();
    match &payload.event {
        HookEvent::Tool(_) => {
            let denial = late_notes::take_denial(project, worker, payload)?;
            let context = late_notes::take_context(project, worker, payload)?;
            Ok(paragraphs([denial, warnings, nearly_full, context]).map(|notes| payload.warning(&notes)))
        }
        HookEvent::Stop { continued: false } => {
            let reason = match late_notes::take_denial(project, worker, payload)? {
                Some(denial) => Some(denial),
                None => waiting(project, worker)?.map(String::from),
            };
            Ok(paragraphs([nearly_full, reason]).as_deref().map(hook::go_on))
        }
        HookEvent::Start | HookEvent::Prompt => {
            tolerate(
                project.store.set_stamp(worker, Stamp::Hooked, project.now()),
                "note that the client runs our hooks",
            );
            Ok(Some(payload.context(&Context::for_agent(project, worker)?)))
        }
        HookEvent::Compact { certain } => {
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
