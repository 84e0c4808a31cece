//! `queue` and `show`.

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::error::Result;
use crate::format::request::Request;
use crate::store::requests::Topic;
use crate::views::attention::short_id;
use crate::views::messages::{self, Detail, Located};
use crate::views::snapshot::Snapshot;
use crate::views::{self, Project};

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
        let role = self.role.map(|name| project.seat(&name)).transpose()?.map(|seat| seat.role.as_str());
        let past = messages::past(&project, if self.all { usize::MAX } else { RECENT })?;
        let all = messages::live(&Snapshot::take(&project)?).into_iter().chain(past.into_iter().rev());
        let views: Vec<_> = all
            .filter(|located| role.is_none_or(|role| located.concerns(role)))
            .map(|located| located.view())
            .collect();
        if self.format.json {
            out::json(&views);
        } else if views.is_empty() {
            out::say("No messages.");
        } else {
            let mut table = Table::new(&["ID", "STATE", "FROM…", "TO…", "TASK…", "AGE"]);
            for view in &views {
                let style = match view.state {
                    "held" => out::WARN,
                    "failed" => out::BAD,
                    "completed" | "sent" | "withdrawn" => out::DIM,
                    _ => out::PLAIN,
                };
                let to = view.role.clone().unwrap_or_else(|| view.to.join(","));
                table.add(
                    style,
                    [
                        short_id(&view.id),
                        view.state,
                        &view.from,
                        &to,
                        view.task.as_deref().unwrap_or_default(),
                        &out::age(view.since),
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
    /// Its file name or its id, or a unique prefix of either
    id: String,
    #[command(flatten)]
    format: Format,
}

fn find_request(project: &Project, id: &str) -> Result<Request> {
    let folders = [(Topic::Question, false), (Topic::Question, true), (Topic::Chat, false), (Topic::Chat, true)];
    let all: Vec<_> =
        folders.into_iter().map(|(topic, done)| project.store.requests(topic, done)).collect::<Result<_, _>>()?;
    views::pick(
        id,
        "question",
        "swarmctl attention",
        all.concat().into_iter().map(|request| (vec![request.id.clone()], request)).collect(),
    )
}

impl Show {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        if self.id.starts_with("clar") || self.id.starts_with("req-") {
            let request = find_request(&project, &self.id)?;
            if self.format.json {
                out::json(&request)
            } else {
                print_request(&request)
            }
            return Ok(0);
        }
        let located = messages::find(&project, &Snapshot::take(&project)?, &self.id)?;
        let detail = located.detail(&project)?;
        if self.format.json {
            out::json(&detail)
        } else {
            print_message(&located, &detail)
        }
        Ok(0)
    }
}

fn section(title: &str, body: &str) {
    out::styled(out::BOLD, &format!("\n{title}"));
    out::say(body.trim_end());
}

fn print_request(request: &Request) {
    let from = request.role.as_deref().unwrap_or("the operator");
    out::styled(out::BOLD, &format!("{} from {from}, {} ago", request.id, out::age(request.created_at)));
    out::say(&request.text);
    request.response.iter().for_each(|response| section("Response", response));
}

fn print_message(located: &Located, detail: &Detail) {
    out::styled(out::BOLD, &detail.view.id);
    let place = detail.view.role.as_ref().map(|role| format!(" ({role})")).unwrap_or_default();
    out::say(&format!("state: {}{place}, for {}", detail.view.state, out::age(detail.view.since)));
    detail.view.reason.iter().for_each(|reason| out::wrapped(out::BAD, 0, 2, &format!("failed: {reason}")));
    located
        .mail
        .message
        .headers()
        .iter()
        .for_each(|(name, value)| out::wrapped(out::PLAIN, 0, 2, &format!("{name}: {value}")));
    detail.task_text.iter().filter(|text| text.trim() != detail.body.trim()).for_each(|text| section("Task", text));
    section("Payload", &detail.body);
    let Some(diff) = &detail.diff else { return };
    out::styled(out::BOLD, "\nDiff");
    for line in diff.lines().chain(diff.is_empty().then_some("(no changes)")) {
        let styles = [("diff ", out::BOLD), ("+", out::GOOD), ("-", out::BAD), ("@@", out::COMMAND)];
        out::styled(
            styles.iter().find(|(start, _)| line.starts_with(start)).map_or(out::PLAIN, |(_, style)| *style),
            line,
        );
    }
    if detail.diff_is_cut {
        out::styled(
            out::WARN,
            &format!(
                "The diff is cut here. See the rest with: git show {}",
                detail.view.commit.as_deref().unwrap_or_default()
            ),
        );
    }
}
