//! `ready_for_next`.

use std::fmt::Display;

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::ready::{self, Assignment, Found};
use crate::error::tolerate;
use crate::format::message;
use crate::model::claim::Misfit;
use crate::model::flow::Directions;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::team::Worker;
use crate::views::briefing::Briefing;
use crate::views::identity;
use crate::views::outline::Split;
use crate::views::project::Project;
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
    let exit = print_found(&project, worker, &received.found);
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
        NoticeKind::Question => ("QUESTION", ""),
        NoticeKind::Cancelled => ("CANCELLED", ""),
    };
    out::say(&format!("{token}: {}{instruction}", text::hang(&notice.text)));
}

fn print_found(project: &Project, worker: &Worker, found: &Found) -> Exit {
    match found {
        Found::NoTask => common::print_no_task(project, worker),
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
        lines.extend(card_type(&assignment.items[0]));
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

fn token(name: &str, value: Option<impl Display>) -> Option<String> {
    value.map(|value| format!("{name}: {value}"))
}

fn card_type(item: &Briefing) -> impl Iterator<Item = String> {
    token("CARD_TYPE", item.card_type.as_ref()).into_iter().chain(token("THIS_CARD", item.place_on_route.as_ref()))
}

fn headers(item: &Briefing) -> Vec<String> {
    let message = &item.mail.message;
    let mut lines = vec![format!("TASK: {}", item.mail.path.display())];
    lines.extend(message::tokens(message).into_iter().map(|(token, value)| format!("{token}: {value}")));
    lines.extend(card_type(item));
    if message.is_merge_only {
        lines.push("MERGE_ONLY: true\n  Once it is merged, run done_with_current.sh. Do not hand it on.".into());
    }
    lines.extend(outline(item));
    lines.extend(next_step(item));
    lines.extend(message.tasks.iter().skip(1).map(|task| format!("ALSO_TASK: {}", task.name)));
    lines.extend(item.task_files.iter().map(|file| format!("TASK_FILE: {}", file.display())));
    if item.lacks_prompts {
        lines.push("PROMPTS: this worktree lacks the present ones. To read them, run: swarmctl prompt".into());
    }
    lines.extend(token("LINEAGE", item.lineage.as_ref()));
    lines.extend(token("DEPTH", item.directions.depth));
    lines.extend(token("ATTEMPT", item.attempt));
    let send_back = |role| {
        if message.start.is_some() {
            format!("if this cannot be done as it is, run: swarm_handoff.sh --to {role} --status fail --reason \"why\"")
        } else {
            format!("if this cannot be done as it is, write `to: {role}` and add --status fail --reason \"why\".")
        }
    };
    lines.extend(token("SEND_BACK", item.directions.back.as_ref().map(send_back)));
    lines
}

/// The task's place in its plan, and what must be done before the next step.
fn outline(item: &Briefing) -> Vec<String> {
    let outline = &item.outline;
    let mut lines = Vec::from_iter(token("PARENT", outline.parent.as_ref()));
    lines.extend(token("LEVEL", outline.level.as_ref()));
    lines.extend(outline.subtasks.iter().map(|(name, standing)| format!("SUBTASK: {name} ({standing})")));
    if let Some(Split { is_required, taker, level }) = &outline.split {
        let part = level.as_deref().unwrap_or("part");
        let name = item.mail.message.subject();
        let lead = if *is_required {
            format!("required\n  {taker} takes it {part} by {part}. Before you hand on, run this for each")
        } else {
            format!(
                "optional\n  Several workers of {taker} can each take a {part} at once. If it has such, run this for each"
            )
        };
        lines.push(format!(
            "SPLIT: {lead}: swarmctl task new NAME --parent {} --text \"what is wanted\"\n  \
             NAME must be new on the board. Add --after NAME for one that needs another's work.",
            text::quote(name)
        ));
    }
    lines.extend(
        outline
            .missing_files
            .iter()
            .map(|file| format!("NEEDS_FILE: {file}\n  Write and commit it before the next step.")),
    );
    let verify = |check: &String| {
        format!("NEEDS_CHECK: {check}\n  Before the next step, run: swarmctl verify {}", text::quote(check))
    };
    lines.extend(outline.checks.iter().map(verify));
    lines
}

/// How to hand on, wait or finish.
fn next_step(item: &Briefing) -> Vec<String> {
    let message = &item.mail.message;
    let Directions { next, alternatives, again, back, .. } = &item.directions;
    let has_own_branch = message.start.is_some();
    let is_return = next == back && item.directions.depth.is_some();
    let failed = message.handoff().filter(|_| message.returns_failure()).map(|handoff| format!(
        "\n  That returns the task, which has not passed. Unless you have mended it, run: swarm_handoff.sh --next --status {} --reason \"why\"",
        handoff.status
    ));
    let hand_on = match (has_own_branch, item.is_last) {
        (false, _) => "",
        (true, false) if is_return => failed
            .as_deref()
            .unwrap_or("\n  That returns the task. Commit your part, then run: swarm_handoff.sh --next"),
        (true, false) => "\n  Commit your part, then run: swarm_handoff.sh --next",
        (true, true) => {
            "\n  You are the last role, so your handoff finishes the task. Commit your part, then run: swarm_handoff.sh --next"
        }
    };
    let mut lines = Vec::from_iter(next.as_ref().map(|role| format!("NEXT_ROLE: {role}{hand_on}")));
    if !alternatives.is_empty() {
        lines.push(format!("ALSO_DELEGATES_TO: {}", text::join(alternatives, ", ")));
    }
    if !item.awaited.is_empty() {
        lines.push(format!(
            "WAIT_FOR: {}\n  The task cannot go up or finish before that result is back. Run done_with_current.sh; \
             ready_for_next.sh brings it.",
            text::join(&item.awaited, ", ")
        ));
    } else if has_own_branch && next.is_none() && message.returns_failure() {
        lines.push("FINISH: it did not pass. To leave it to the operator, run: done_with_current.sh".into());
    } else if has_own_branch && next.is_none() {
        lines.push("FINISH: nobody is next. When you are content with the task, run: done_with_current.sh".into());
    }
    if has_own_branch && let Some(role) = again.first() {
        lines.push(format!("DELEGATE_AGAIN: if more must be done, write what to a file and run: swarm_handoff.sh --to {role} --brief FILE"));
    }
    lines
}
