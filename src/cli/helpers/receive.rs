//! `ready_for_next`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::ops::receive::{self, Assignment, Briefing, Outcome};
use crate::store::state::{Notice, NoticeKind};
use crate::views::identity;
use crate::views::mailbox::Misfit;
use crate::{text, time};

/// Claim the next task or batch, or resume the current one; merge it, and print it
#[derive(clap::Parser)]
#[command(name = "ready_for_next", version, after_help = "Examples:\n  ready_for_next.sh")]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Exit {
    let project = common::project()?;
    let seat = identity::role(&project)?;
    let received = receive::ready(&project, seat, &out::note)?;
    received.notices.iter().for_each(print_notice);
    let has_work = matches!(received.outcome, Outcome::Work(_) | Outcome::Stale(_) | Outcome::Misfit(..));
    let exit = print_outcome(received.outcome);
    if !out::is_closed() {
        // If this fails, the notices are merely printed again.
        let _ = receive::acknowledge(&project, seat, &received.notices, has_work);
    }
    exit
}

fn print_notice(notice: &Notice) {
    let (token, instruction) = match notice.kind {
        NoticeKind::Answer => ("ANSWER", "\n  Carry on with this answer."),
        NoticeKind::Feedback => ("FEEDBACK", "\n  Act on this before you hand on."),
        NoticeKind::Note => ("NOTE", "\n  Take this into account; it needs no reply."),
        NoticeKind::Chat => ("CHAT", ""),
        NoticeKind::Cancelled => ("CANCELLED", ""),
    };
    out::say(&format!("{token}: {}{instruction}", text::hang(&notice.text)));
}

fn print_outcome(outcome: Outcome) -> Exit {
    match outcome {
        Outcome::NoTask => out::say("NO_TASK"),
        Outcome::Held(paths) => {
            let instruction = "End your turn; you will be woken once the operator has decided.";
            return common::stop(
                2,
                "WAITING_FOR_APPROVAL",
                &paths,
                "your handoff is held, so nothing was claimed",
                instruction,
            );
        }
        Outcome::Stale(stale) => {
            let instruction = format!("End your turn; the operator must first run `{}`.", stale.command());
            return common::stop(
                2,
                "SESSION_STALE",
                &[],
                &format!("the swarm has been idle for {}", time::age(stale.idle)),
                &instruction,
            );
        }
        Outcome::Misfit(misfit, paths) => {
            let token = match misfit {
                Misfit::BatchInTaskMode => "TASK_IN_PROCESS_IS_BATCH",
                Misfit::SingleInBatchMode => "TASK_IN_PROCESS_IS_SINGLE",
                Misfit::Ambiguous(_) => "AMBIGUOUS_TASK_STATE",
            };
            return common::stop(2, token, &paths, misfit.describe(), common::MEND);
        }
        Outcome::InvalidMode => return invalid_mode(),
        Outcome::Work(assignment) => {
            out::say(render(&assignment).trim_end_matches('\n'));
            return assignment.trouble.map_or(Ok(0), Err);
        }
    }
    Ok(0)
}

pub(super) fn invalid_mode() -> Exit {
    let instruction = "End your turn; the operator must correct the roster (`swarmctl doctor` says where).";
    common::stop(2, "INVALID_RECEIVE_MODE", &[], "your receive mode is neither task nor batch", instruction)
}

fn render(assignment: &Assignment) -> String {
    let mut lines = Vec::new();
    if let (Some(batch), Some(first)) = (&assignment.batch, assignment.items.first().map(|item| &item.mail.message)) {
        lines.extend([format!("BATCH: {}", batch.display()), format!("COUNT: {}", assignment.items.len())]);
        lines.extend(first.get("task").map(|name| format!("TASK_NAME: {name}")));
        lines.push(format!("PRIORITY: {}", first.get("priority").unwrap_or("50")));
    }
    for (index, item) in assignment.items.iter().enumerate() {
        if assignment.batch.is_some() {
            lines.push(format!("\nBATCH_ITEM: {}", index + 1));
        }
        lines.extend(headers(item));
        if let Some(context) = assignment.resumed.as_ref().filter(|_| index == 0) {
            lines.push(format!(
                "SESSION: resumed\n  You have been away. Read where you stand before you go on.\n  {}",
                text::hang(context)
            ));
        }
        lines.push(format!("PAYLOAD:\n{}", item.mail.message.body.trim_end_matches('\n')));
    }
    lines.join("\n")
}

fn headers(item: &Briefing) -> Vec<String> {
    let message = &item.mail.message;
    let mut lines = vec![format!("TASK: {}", item.mail.path.display())];
    let mut add = |token: &str, value: Option<String>| lines.extend(value.map(|value| format!("{token}: {value}")));
    let header = |name| message.get(name).map(String::from);
    add("FROM", Some(message.sender().into()));
    add("TYPE", header("type").or(Some("unknown".into())));
    add("PRIORITY", header("priority").or(Some("50".into())));
    add("TASK_NAME", header("task"));
    add("TASK_ID", header("task_id"));
    add(
        "MERGE_ONLY",
        message
            .is_merge_only()
            .then(|| "true\n  Once it is merged, run done_with_current.sh. Do not hand it on.".into()),
    );
    add("NEXT_ROLE", item.next_role.as_ref().map(ToString::to_string));
    message.tasks().into_iter().skip(1).for_each(|task| add("ALSO_TASK", Some(task.name)));
    item.task_files.iter().for_each(|file| add("TASK_FILE", Some(file.display().to_string())));
    add("LINEAGE", item.lineage.clone());
    add("DEPTH", item.depth.map(|depth| depth.to_string()));
    add("ATTEMPT", item.attempt.map(|attempt| attempt.to_string()));
    let send_back =
        |role| format!("if this cannot be done as it is, write `to: {role}` and add --status fail --reason \"why\".");
    add("SEND_BACK", item.send_back_to.as_ref().map(send_back));
    lines
}
