//! `queue` and `show`.

use jiff::Timestamp;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::error::{Error, Result};
use crate::format::message;
use crate::model::ids::{TaskName, WorkerName};
use crate::model::mail::{Mail, MailState};
use crate::model::remedy::short_id;
use crate::model::request::{Request, Topic};
use crate::text;
use crate::views::evidence::Evidence;
use crate::views::messages::{self, Detail, MessageView};
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::{pick, tasks};

/// How many finished messages of each folder are listed without `--all`.
const RECENT: usize = 5;

/// List messages in every state: held, failed, claimed, delivered, queued, and the latest finished ones
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl queue\n  swarmctl queue coder --all --json")]
pub(super) struct Queue {
    /// Only this role's messages
    role: Option<String>,
    /// List every finished message
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

impl Queue {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let worker = self.role.map(|name| project.worker(&name)).transpose()?;
        let past = project.mailroom().past(if self.all { usize::MAX } else { RECENT })?;
        let snapshot = Snapshot::take(&project)?;
        let shown = snapshot.live().chain(past.iter().rev()).filter(|mail| {
            worker.is_none_or(|worker| project.team.meant_by(worker).iter().any(|meant| mail.concerns(meant)))
        });
        let views: Vec<_> = shown.map(|mail| MessageView::of(&project, mail)).collect::<Result<_>>()?;
        if self.format.json {
            out::json(&views);
        } else if views.is_empty() {
            out::say("No messages.");
        } else {
            let mut table = Table::new(&["ID", "STATE", "FROM…", "TO…", "TASK…", "AGE"]);
            for view in &views {
                let style = match view.state {
                    MailState::Held => out::WARN,
                    MailState::Failed => out::BAD,
                    MailState::Completed | MailState::Sent | MailState::Withdrawn => out::DIM,
                    _ => out::PLAIN,
                };
                let to = view.role.as_ref().map_or_else(|| text::join(&view.to, ","), WorkerName::to_string);
                table.add(
                    style,
                    [
                        short_id(&view.id),
                        &view.state.to_string(),
                        &view.from,
                        &to,
                        view.task.as_ref().map_or("", TaskName::as_str),
                        &out::age(view.since, snapshot.now),
                    ],
                );
            }
            table.print();
        }
        Ok(0)
    }
}

/// Show one message with its evidence and diff, or one question or chat message
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl show 50_20260101T120000Z_000007")]
pub(super) struct Show {
    /// Its file name or its id, a unique prefix of either, or the name of its task
    id: String,
    #[command(flatten)]
    format: Format,
}

fn find_request(project: &Project, id: &str) -> Result<Request> {
    let all = [project.store.all_requests(Topic::Question)?, project.store.all_requests(Topic::Chat)?];
    pick::one(
        id,
        "question",
        "swarmctl attention",
        all.concat().into_iter().map(|request| (vec![request.id.clone()], request)).collect(),
    )
}

impl Show {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let may_be_request = self.id.starts_with("clar") || self.id.starts_with("req-");
        let is_task = || Ok::<_, Error>(tasks::find_exactly(&project.store.whole_board()?, &self.id).is_some());
        if may_be_request && (find_request(&project, &self.id).is_ok() || !is_task()?) {
            let request = find_request(&project, &self.id)?;
            if self.format.json {
                out::json(&request);
            } else {
                print_request(&request, project.now());
            }
            return Ok(0);
        }
        let mail = messages::find(&project, &Snapshot::take(&project)?, &self.id)?;
        let detail = Detail::of(&project, &mail)?;
        if self.format.json {
            out::json(&detail);
        } else {
            print_message(&mail, &detail, &Evidence::of_handoff(&project, &mail)?, project.now());
        }
        Ok(0)
    }
}

fn print_request(request: &Request, now: Timestamp) {
    let from = request.worker.as_ref().map_or("the operator", WorkerName::as_str);
    out::styled(out::BOLD, &format!("{} from {from}, {} ago", request.id, out::age(request.created_at, now)));
    out::say(&request.text);
    if let Some(response) = &request.response {
        out::section(
            &request.replied_by.as_ref().map_or("Response".to_owned(), |by| format!("Response from {by}")),
            response,
        );
    }
}

fn print_message(mail: &Mail, detail: &Detail, evidence: &Evidence, now: Timestamp) {
    out::styled(out::BOLD, &detail.view.id);
    let place = detail.view.role.as_ref().map(|role| format!(" ({role})")).unwrap_or_default();
    out::say(&format!("state: {}{place}, for {}", detail.view.state, out::age(detail.view.since, now)));
    if let Some(reason) = &detail.view.reason {
        out::wrapped(out::BAD, 0, 2, &format!("failed: {reason}"));
    }
    for (name, value) in message::headers_of(&mail.message).0 {
        out::wrapped(out::PLAIN, 0, 2, &format!("{name}: {value}"));
    }
    for (name, text) in &detail.tasks {
        if let Some(text) = text.as_ref().filter(|text| text.trim() != detail.body.trim()) {
            out::section(&if detail.tasks.len() > 1 { format!("Task {name}") } else { "Task".to_owned() }, text);
        }
    }
    if !detail.subtasks.is_empty() {
        out::section("Subtasks", &detail.subtasks.join("\n"));
    }
    if !detail.brings_along.is_empty() {
        out::section("Other tasks", &detail.brings_along.join("\n"));
    }
    out::section("Payload", &detail.body);
    super::evidence::print(evidence, now);
    let Some(diff) = &detail.diff else { return };
    out::styled(out::BOLD, "\nDiff");
    for remark in &detail.remarks {
        out::wrapped(out::WARN, 0, 2, remark);
    }
    out::diff(if diff.is_empty() { "(no changes)" } else { diff });
    if detail.diff_is_cut {
        out::styled(out::WARN, &format!("The diff is cut here. See all of it with: {}", detail.diff_command));
    }
}
