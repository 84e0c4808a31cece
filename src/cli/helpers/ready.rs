//! `ready_for_next`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::ready::{self, Assignment, Found};
use crate::error::tolerate;
use crate::format::message;
use crate::model::claim::Misfit;
use crate::model::notice::{Notice, NoticeKind};
use crate::views::briefing::Briefing;
use crate::views::identity;
use crate::{text, time};

/// Claim the next task or batch, or resume the current one; merge it, and print it
#[derive(clap::Parser)]
#[command(name = "ready_for_next", version, after_help = "Examples:\n  ready_for_next.sh")]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Exit {
    let project = common::project()?;
    let worker = identity::worker(&project)?;
    let received = ready::ready(&project, worker, &out::note)?;
    for notice in &received.notices {
        print_notice(notice);
    }
    let exit = print_found(&received.found);
    if !out::is_closed() {
        tolerate(ready::acknowledge(&project, worker, &received), "mark notices as read, so they are printed again");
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

fn print_found(found: &Found) -> Exit {
    match found {
        Found::NoTask => out::say("NO_TASK"),
        Found::Held(paths) => {
            let instruction = "End your turn; you will be woken once the operator has decided.";
            return common::stop(
                2,
                "WAITING_FOR_APPROVAL",
                paths,
                "your handoff is held, so nothing was claimed",
                instruction,
            );
        }
        Found::Stale(stale) => {
            let instruction = format!("End your turn; the operator must first run `{}`.", stale.remedy());
            return common::stop(
                2,
                "SESSION_STALE",
                &[],
                &format!("the swarm has been idle for {}", time::age(stale.idle)),
                &instruction,
            );
        }
        Found::Misfit(misfit, paths) => {
            let token = match misfit {
                Misfit::BatchInTaskMode => "TASK_IN_PROCESS_IS_BATCH",
                Misfit::SingleInBatchMode => "TASK_IN_PROCESS_IS_SINGLE",
                _ => "AMBIGUOUS_TASK_STATE",
            };
            return common::stop(2, token, paths, &misfit.to_string(), common::MEND);
        }
        Found::InvalidMode => return common::invalid_mode(),
        Found::Work(assignment) => {
            out::say(render(assignment).trim_end_matches('\n'));
            return assignment.trouble.clone().map_or(Ok(0), Err);
        }
    }
    Ok(0)
}

fn render(assignment: &Assignment) -> String {
    let mut lines = Vec::new();
    if let (Some(batch), Some(first)) = (&assignment.batch, assignment.items.first().map(|item| &item.mail.message)) {
        lines.extend([format!("BATCH: {}", batch.display()), format!("COUNT: {}", assignment.items.len())]);
        for wanted in ["TASK_NAME", "PRIORITY"] {
            let token = message::tokens(first).into_iter().find(|(token, _)| *token == wanted);
            lines.extend(token.map(|(token, value)| format!("{token}: {value}")));
        }
    }
    for (index, item) in assignment.items.iter().enumerate() {
        if assignment.batch.is_some() {
            lines.push(format!("\nBATCH_ITEM: {}", index + 1));
        }
        lines.extend(headers(item));
        if index == 0
            && let Some(context) = &assignment.resumed
        {
            lines.push(format!(
                "SESSION: resumed\n  You have been away. Read where you stand before you go on.\n  {}",
                text::hang(context)
            ));
        }
        lines.push(format!("PAYLOAD:\n{}", item.payload.trim_end_matches('\n')));
    }
    lines.join("\n")
}

fn headers(item: &Briefing) -> Vec<String> {
    let message = &item.mail.message;
    let mut lines = vec![format!("TASK: {}", item.mail.path.display())];
    let mut add = |token: &str, value: Option<String>| lines.extend(value.map(|value| format!("{token}: {value}")));
    for (token, value) in message::tokens(message) {
        add(token, Some(value));
    }
    add(
        "MERGE_ONLY",
        message.is_merge_only.then(|| "true\n  Once it is merged, run done_with_current.sh. Do not hand it on.".into()),
    );
    let has_own_branch = message.start.is_some();
    let hand_on = match (has_own_branch, item.is_last) {
        (false, _) => "",
        (true, false) => "\n  Commit your part, then run: swarm_handoff.sh --next",
        (true, true) => {
            "\n  You are the last role, so your handoff finishes the task. Commit your part, then run: swarm_handoff.sh --next"
        }
    };
    add("NEXT_ROLE", item.directions.next.as_ref().map(|role| format!("{role}{hand_on}")));
    let others = text::join(&item.directions.alternatives, ", ");
    add("ALSO_DELEGATES_TO", (!others.is_empty()).then_some(others));
    let wait = || {
        format!(
            "{}\n  The task cannot go up or finish before that result is back. Run done_with_current.sh; \
             ready_for_next.sh brings it.",
            text::join(&item.awaited, ", ")
        )
    };
    add("WAIT_FOR", (!item.awaited.is_empty()).then(wait));
    add(
        "FINISH",
        (has_own_branch && item.directions.next.is_none() && item.awaited.is_empty())
            .then(|| "nobody is next. When you are content with the task, run: done_with_current.sh".into()),
    );
    for task in message.tasks.iter().skip(1) {
        add("ALSO_TASK", Some(task.name.to_string()));
    }
    for file in &item.task_files {
        add("TASK_FILE", Some(file.display().to_string()));
    }
    add(
        "PROMPTS",
        item.lacks_prompts.then(|| "this worktree lacks the present ones. To read them, run: swarmctl prompt".into()),
    );
    add("LINEAGE", item.lineage.clone());
    add("DEPTH", item.directions.depth.map(|depth| depth.to_string()));
    add("ATTEMPT", item.attempt.map(|attempt| attempt.to_string()));
    let send_back = |role| {
        if has_own_branch {
            format!("if this cannot be done as it is, run: swarm_handoff.sh --to {role} --status fail --reason \"why\"")
        } else {
            format!("if this cannot be done as it is, write `to: {role}` and add --status fail --reason \"why\".")
        }
    };
    add("SEND_BACK", item.directions.back.as_ref().map(send_back));
    lines
}
