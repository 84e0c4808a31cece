//! The operator's three decisions on anything that waits: `approve`, `retry` and `skip`.

use super::{Sink, begin, checkpoint, deliver, finish, merge, post, requests, tasks, withdraw};
use crate::error::{Error, Result};
use crate::format::board::Card;
use crate::format::message::Hold;
use crate::format::roster::Seat;
use crate::git::Repo;
use crate::model::ids::{OPERATOR, Task};
use crate::store::Tx;
use crate::store::journal::Event;
use crate::store::queue::{Folder, Mail};
use crate::store::state::{Alert, AlertKind, NoticeKind, TroubleKind};
use crate::text;
use crate::views::messages::{self, Located};
use crate::views::snapshot::Snapshot;
use crate::views::{self, Project, mailbox};

enum Target {
    Mail(Located),
    Alert(Alert),
    /// A card that no message carries.
    Stranded(Card),
}

/// `folders` is where the decision can apply. Mail elsewhere is named only to say why it cannot.
fn find(project: &Project, id: &str, what: &str, folders: &[Folder]) -> Result<Target> {
    let snapshot = Snapshot::under_lock(project)?;
    let live = messages::live(&snapshot);
    let mut targets: Vec<_> =
        live.iter().filter(|l| folders.contains(&l.folder)).map(|l| (l.names(), Target::Mail(l.clone()))).collect();
    targets.extend(snapshot.state.alerts.iter().map(|alert| (vec![alert.id.clone()], Target::Alert(alert.clone()))));
    let stranded = views::attention::stranded(&snapshot).filter(|_| folders.contains(&Folder::Failed));
    targets.extend(
        stranded.map(|card| (vec![card.task.id.clone(), card.task.name.clone()], Target::Stranded(card.clone()))),
    );
    // Where several roles have copies of one message, the copy in the first of the folders is meant.
    let rank = |located: &Located| folders.iter().position(|folder| *folder == located.folder);
    let is_outranked = |l: &Located| {
        live.iter().any(|other| other.mail.id() == l.mail.id() && rank(other).is_some() && rank(other) < rank(l))
    };
    targets.retain(|(_, target)| id.contains('/') || !matches!(target, Target::Mail(located) if is_outranked(located)));
    views::pick(id, what, "swarmctl attention", targets).map_err(|error| match messages::find(project, &snapshot, id) {
        Ok(found) if !folders.contains(&found.folder) => {
            let hint = if found.folder == Folder::Held {
                "Use `swarmctl approve`, `swarmctl retry` or `swarmctl task cancel`."
            } else {
                "`swarmctl attention` lists what waits for you."
            };
            Error::failed(format!("Unknown {what} '{}': that message is {} now", found.mail.stem(), found.view().state))
                .hint(hint)
        }
        _ if !id.is_empty() && snapshot.questions.iter().any(|question| question.id.starts_with(id)) => {
            Error::failed(format!("Unknown {what} '{id}': that is a question"))
                .hint(format!("{} TEXT", views::attention::command("answer", id)))
        }
        _ => error,
    })
}

fn names(tasks: &[Task]) -> String {
    Some(text::join(tasks.iter().map(|task| &task.name), ", "))
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| "the message".into())
}

fn dismiss(tx: &mut Tx, alert: &Alert) -> Result<String> {
    tx.state()?.alerts.retain(|other| other.id != alert.id);
    tx.log(Event::new("dismissed", OPERATOR).id(&alert.id).tasks(&alert.task));
    Ok(format!("Dismissed {}.", alert.id))
}

/// Each decision returns a sentence on what it did.
pub(crate) fn approve(project: &Project, id: &str) -> Result<String> {
    super::change(project, |tx| match find(project, id, "approval", &[Folder::Held])? {
        Target::Mail(Located { mail, .. }) => release(tx, project, &mail),
        Target::Alert(Alert { kind: AlertKind::FailedTask, task: Some(task), role, .. }) => {
            let head = Repo::at(&project.seat(role.as_str())?.path).head()?;
            tasks::finish(tx, project, &task, OPERATOR, head.as_ref())?;
            Ok(format!("Accepted {} as it is: its card is done.", task.name))
        }
        Target::Alert(alert) => dismiss(tx, &alert),
        Target::Stranded(card) => {
            Err(Error::failed(format!("{} has nothing to approve", card.task.name)).hint("Use `swarmctl retry`."))
        }
    })
}

fn release(tx: &mut Tx, project: &Project, mail: &Mail) -> Result<String> {
    if let Some(why) = &mail.broken {
        return deliver::fail(tx, mail, why)
            .map(|()| format!("{} cannot be read ({why}), so it is moved to failed/.", mail.stem()));
    }
    let (mut message, tasks) = (mail.message.clone(), mail.message.tasks());
    let copies = post::roles_in(project, &message, post::COPIES);
    message.unset(&[post::COPIES, "held"]).set("approved", "true");
    tx.move_as(mail, &Folder::Outbox.of(project.root()), &message);
    tx.clear_sidecars(mail);
    tx.log(Event::new("approved", message.sender()).message(&message).detail("by the operator"));
    post::release(tx, project, &message, &copies)?;
    for task in tasks.iter().filter(|_| mail.message.hold() == Hold::Loop) {
        let task = tx.board()?.identify(task);
        tx.task(&task)?.hops.clear();
    }
    Ok(format!("Approved: {} goes from {} to {}.", names(&tasks), message.sender(), message.list("to").join(", ")))
}

pub(crate) fn retry(project: &Project, id: &str, comment: Option<&str>) -> Result<String> {
    let comment = comment.map(str::trim).filter(|comment| !comment.is_empty());
    comment
        .map_or(Ok(()), |comment| requests::require_text(comment, "swarmctl retry ID --comment \"what to change\""))?;
    let feedback = |tx: &mut Tx, seat: &Seat, task: Option<&Task>| {
        comment.map_or(Ok(()), |comment| tx.tell(&seat.role, NoticeKind::Feedback, comment.into(), task))
    };
    super::change(project, |tx| match find(project, id, "item", &[Folder::Held, Folder::Failed, Folder::InProcess])? {
        Target::Mail(Located { folder: Folder::Held, mail, .. }) => send_back(tx, project, &mail, comment),
        Target::Mail(Located { folder: Folder::Failed, mail, .. }) => {
            let (said, to) = requeue(tx, project, &mail, comment)?;
            to.into_iter().try_for_each(|seat| feedback(tx, seat, mail.message.task().as_ref())).map(|()| said)
        }
        Target::Mail(Located { holder, mail, .. }) => {
            let (seat, task) = (project.seat(holder.as_deref().unwrap_or_default())?, mail.message.task());
            let said = comment.unwrap_or("The operator asks you to carry on with your current work.");
            if !tx.role(&seat.role)?.notices.iter().any(|notice| !notice.shown && notice.text == said) {
                tx.tell(&seat.role, NoticeKind::Feedback, said.into(), task.as_ref())?;
                tx.log(Event::new("retried", &seat.role).message(&mail.message).detail(said));
            }
            tx.role(&seat.role)?.merge.take_if(|trouble| trouble.kind == TroubleKind::Failed);
            Ok(format!("{} is asked to carry on with {}.", seat.role, names(&mail.message.tasks())))
        }
        Target::Alert(alert) => {
            let Some(task) = alert.task.clone().filter(|_| alert.kind == AlertKind::FailedTask) else {
                return dismiss(tx, &alert);
            };
            dismiss(tx, &alert)?;
            let seat = project.seat(alert.role.as_str())?;
            feedback(tx, seat, Some(&task))?;
            revive(tx, project, seat, &task)
        }
        Target::Stranded(card) => {
            let seat = project.roster.find(&card.lane).unwrap_or(project.roster.master());
            feedback(tx, seat, Some(&card.task))?;
            revive(tx, project, seat, &card.task)
        }
    })
}

/// Gives a card a message again.
pub(super) fn revive(tx: &mut Tx, project: &Project, seat: &Seat, task: &Task) -> Result<String> {
    let now = tx.now;
    if let Some(card) = tx.board()?.find_mut(task) {
        card.move_to(seat.role.as_str(), now);
    }
    post::post(tx, project, Folder::Outbox, withdraw::fresh(project, seat, task, None));
    tx.log(Event::new("requeued", &seat.role).tasks([task]));
    Ok(format!("{} is queued for {} again.", task.name, seat.role))
}

/// Withdraws a handoff, and makes its tasks the sender's again.
fn send_back(tx: &mut Tx, project: &Project, mail: &Mail, comment: Option<&str>) -> Result<String> {
    let (message, seat) =
        (&mail.message, project.roster.find(mail.message.sender()).unwrap_or(project.roster.master()));
    let tasks: Vec<_> =
        message.tasks().iter().map(|task| tx.board().map(|board| board.identify(task))).collect::<Result<_>>()?;
    let reviews = mail.reviews().into_iter().map(|(path, comment)| format!("{path}: {comment}"));
    let advice = match message.hold() {
        Hold::Loop if finish::ends_cards(project, seat) => {
            "The task is in a loop. Delegate it another way, or end it with done_with_current.sh."
        }
        Hold::Loop => {
            "The task is in a loop. Hand it on another way, or give it up: send it with --status fail --reason TEXT."
        }
        _ => "Your handoff was sent back. The task is yours again: revise it, commit, and send it again.",
    };
    let feedback = text::join(comment.map(String::from).into_iter().chain(reviews).chain([advice.to_owned()]), "\n");
    let saved = withdraw::keep_commit(project, mail)?;
    withdraw::file_away(tx, project, mail);
    withdraw::give_back(tx, project, seat, &tasks, message.get("task_base_commit"))?;
    for task in &tasks {
        tx.task(task)?.setbacks += 1;
        tx.board()?.find_mut(task).into_iter().for_each(|card| card.audits = card.audits.saturating_add(1));
    }
    tx.tell(&seat.role, NoticeKind::Feedback, feedback, tasks.first())?;
    tx.log(Event::new("retried", &seat.role).message(message).detail(comment.unwrap_or_default()));
    let saved = saved.map(|saved| format!("\nWhat it offered is saved as {saved}")).unwrap_or_default();
    Ok(format!("{} {} back with {}.{saved}", names(&tasks), if tasks.len() > 1 { "are" } else { "is" }, seat.role))
}

/// Puts failed mail on its way again. Also returns who will get it.
fn requeue<'p>(
    tx: &mut Tx,
    project: &'p Project,
    mail: &Mail,
    comment: Option<&str>,
) -> Result<(String, Vec<&'p Seat>)> {
    let mut message = mail.message.clone();
    let skipped_by = message.get("recipient").and_then(|role| project.roster.find(role));
    let to = match (skipped_by, deliver::recipients(project, mail)) {
        (Some(seat), _) => {
            message.unset(&["dequeued_at", "completed_at"]);
            let copy = tx.move_as(mail, &Folder::New.of(&seat.path), &message);
            tx.open_receipt(&seat.role, &copy);
            vec![seat]
        }
        (None, Ok(seats)) => {
            tx.move_to(mail, &Folder::Outbox.of(project.root()));
            seats
        }
        // It has nobody to go to, so its task must find another way.
        (None, Err(error)) if message.task().is_some() && !message.is_merge_only() => {
            let comment =
                format!("{}\nThe handoff could not be delivered: {}.", comment.unwrap_or_default(), error.message());
            return Ok((send_back(tx, project, mail, Some(comment.trim()))?, Vec::new()));
        }
        (None, Err(error)) => {
            return Err(Error::failed(format!("it would fail again: {}", error.message())).hint(format!(
                "Correct the roster or {}, or set it aside with `swarmctl skip {}`.",
                mail.path.display(),
                text::quote(&mail.stem())
            )));
        }
    };
    tx.clear_sidecars(mail);
    to.iter().for_each(|seat| tx.log(Event::stage("requeued", &seat.role, &message)));
    Ok((
        format!(
            "{} is queued for {} again.",
            names(&message.tasks()),
            text::join(to.iter().map(|seat| &seat.role), ", ")
        ),
        to,
    ))
}

pub(crate) fn skip(project: &Project, id: &str, sink: Sink) -> Result<String> {
    let find = || find(project, id, "item", &[Folder::InProcess, Folder::New, Folder::Failed]);
    let claimer = match begin(project).and_then(|_locked| find())? {
        Target::Mail(Located { folder: Folder::InProcess, holder: Some(role), .. }) => Some(project.seat(&role)?),
        _ => None,
    };
    claimer.inspect(|seat| checkpoint::automatic(project, seat, "before a skip", sink));
    let said = super::change(project, |tx| match find()? {
        Target::Mail(Located { folder, holder: Some(role), mail }) => {
            set_aside(tx, project, project.seat(&role)?, &mail, folder == Folder::InProcess)
        }
        Target::Mail(Located { mail, .. }) => {
            let saved = withdraw::keep_commit(project, &mail)?
                .map(|saved| format!("\nIts commit is saved as {saved}"))
                .unwrap_or_default();
            withdraw::file_away(tx, project, &mail);
            tx.log(Event::new("withdrawn", OPERATOR).message(&mail.message).id(mail.id()));
            Ok(format!("{} is moved to withdrawn/.{saved}", mail.stem()))
        }
        Target::Alert(alert) => dismiss(tx, &alert),
        Target::Stranded(card) => Err(Error::failed(format!("{} has no message to skip", card.task.name))
            .hint(format!("Use `swarmctl retry {0}` or `swarmctl task cancel {0}`.", text::quote(&card.task.name)))),
    })?;
    claimer.inspect(|seat| merge::give_up_if_orphaned(project, seat, sink));
    Ok(said)
}

fn set_aside(tx: &mut Tx, project: &Project, seat: &Seat, mail: &Mail, is_claimed: bool) -> Result<String> {
    let mut skipped = mail.clone();
    skipped.message.set("recipient", &seat.role);
    let path = tx.fail(&skipped, "skipped by the operator");
    tx.close_receipt(&seat.role, mail);
    let what = names(&mail.message.tasks());
    if is_claimed {
        mail.batch().inspect(|batch| tx.remove_batch(&seat.path, batch));
        let was_all = mailbox::work(project, seat)?.items.len() == 1;
        let own = tx.role(&seat.role)?;
        own.notices.retain(|notice| !(was_all && notice.shown));
        (own.merge, own.closed) = (None, was_all.then(|| "it was taken from you".into()));
        tx.tell(
            &seat.role,
            NoticeKind::Cancelled,
            format!("{what}: the operator skipped it. Stop working on it, and do not hand it on."),
            None,
        )?;
    }
    tx.log(Event::stage("skipped", &seat.role, &mail.message).id(mail.id()));
    let id = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(format!(
        "Skipped {what} for {}: it is in failed/.\nTo queue it again: {}",
        seat.role,
        views::attention::command("retry", &id)
    ))
}
