//! What a transaction promises, on a real folder.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::error::Error;
use crate::format::roster::Roster;
use crate::format::{settings, team};
use crate::model::ids::{Priority, TaskName};
use crate::model::mail::Mail;
use crate::model::message::{Message, MessageKind, Sender};
use crate::model::settings::Settings;
use crate::model::task::{Stage, Task};
use crate::model::task_record::TaskRecord;
use crate::model::team::Team;
use crate::model::transition::Transition;
use crate::store::mailroom::moves::Destination;

struct Sample {
    folder: TempDir,
    store: Store,
    settings: Settings,
    team: Team,
}

impl Sample {
    /// The roles a and b.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let roster = Roster::parse("role\na\nb\n", folder.path()).unwrap();
        let settings = settings::parse("", &roster).unwrap();
        let team = team::of_files(&roster, &settings).unwrap();
        for worker in team.workers() {
            Store::create_inbox(&worker.workspace.path).unwrap();
        }
        Self { store: Store::at(folder.path()), folder, settings, team }
    }

    fn chain(&self) -> Chain<'_> {
        Chain::new(self.settings.flow, &self.team)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        Lock::take(&self.store, self.chain(), Clock::system())?.change(change)
    }

    fn file(&self, relative: &str) -> PathBuf {
        self.folder.path().join(".swarmforge").join(relative)
    }
}

/// Makes a task, and has the worker claim a note.
fn start(tx: &mut Tx, worker: &Worker) -> Result<(Task, Mail)> {
    let task =
        Task::new(TaskName::as_written("t"), None, TaskRecord::default(), tx.now).started_with(&worker.role.name);
    tx.add_task(&task)?;
    let to = vec![worker.role.name.clone()];
    let note = Message::new(Sender::Unknown, to, Priority::default(), MessageKind::Note { line: Some("hi".into()) });
    let delivered = tx.post(Destination::Inbox(worker), note)?;
    Ok((task, tx.move_mail(&delivered, Destination::Claim(worker, None))?))
}

/// How many items the worker has in its inbox and its claim, and how many cards there are.
fn counts(mailroom: &Mailroom, worker: &Worker) -> [usize; 3] {
    let mailbox = mailroom.mailbox(worker).unwrap();
    [mailbox.inbox.len(), mailbox.claim.items.len(), mailroom.store().board().unwrap().rows().len()]
}

#[test]
fn it_reads_its_own_writes_and_others_see_them_only_after_its_commit() {
    let sample = Sample::new();
    let worker = sample.team.master();
    let on_disk = || counts(&Mailroom::new(&sample.store, sample.chain()), worker);
    let changed = sample.change(|tx| {
        let (task, claimed) = start(tx, worker)?;
        assert_eq!(counts(&tx.mailroom(), worker), [0, 1, 1]);
        tx.move_mail(&claimed, Destination::Inbox(worker))?;
        assert_eq!(counts(&tx.mailroom(), worker), [1, 0, 1]);
        tx.apply(task.key(), Transition::Arrive(&RoleName::as_written("b")))?;
        assert_eq!(tx.store().task(task.key())?.stage(), &Stage::With(RoleName::as_written("b")));
        assert_eq!(on_disk(), [0, 0, 0]);
        Ok(())
    });
    changed.unwrap();
    assert_eq!(on_disk(), [1, 0, 1]);
}

#[test]
fn one_that_fails_changes_nothing() {
    let sample = Sample::new();
    let worker = sample.team.master();
    let failed: Result<()> = sample.change(|tx| {
        start(tx, worker)?;
        Err(Error::failed("no"))
    });
    assert_eq!(failed.unwrap_err().message(), "no");
    assert_eq!(counts(&Mailroom::new(&sample.store, sample.chain()), worker), [0, 0, 0]);
    assert_eq!(sample.store.read_state().unwrap(), State::default());
    assert!(!sample.file("format").exists());
}

#[test]
fn fields_columns_and_headers_of_a_later_release_are_kept() {
    let sample = Sample::new();
    let worker = sample.team.master();
    let (task, claimed) = sample
        .change(|tx| {
            let (task, claimed) = start(tx, worker)?;
            Ok((tx.apply(task.key(), Transition::HandOn { new_work: None })?, claimed))
        })
        .unwrap();
    let edit = |path: &Path, old: &str, new: &str| {
        fs::write(path, fs::read_to_string(path).unwrap().replacen(old, new, 1)).unwrap();
    };
    let task_file = sample.store.task_files().unwrap().remove(0);
    edit(&sample.store.state_path(), "{", r#"{"hosts":["far"],"#);
    edit(&sample.store.state_path(), r#""paused""#, r#""tokens":7,"paused""#);
    edit(&task_file, "{", r#"{"after":["u"],"#);
    edit(&sample.store.board_path(), "\n", "\tfast-lane\n");
    edit(&claimed.path, "\n", "\nroute: short\n");

    let completed = sample
        .change(|tx| {
            tx.state.of_mut(worker).paused = true;
            tx.apply(task.key(), Transition::Finish { by: &worker.role.name, commit: None })?;
            tx.apply(task.key(), Transition::HandOn { new_work: None })?;
            let mail = tx.mailroom().claim(worker)?.items.remove(0);
            let mut message = mail.message.clone();
            message.stamps.completed = Some(tx.now);
            tx.move_changed(&mail, Destination::Completed(worker), &message)
        })
        .unwrap();
    for (path, kept, changed) in [
        (sample.store.state_path(), r#""hosts":["far"]"#, r#""paused":true"#),
        (sample.store.state_path(), r#""tokens":7"#, r#""paused":true"#),
        (task_file, r#""after":["u"]"#, r#""handoffs":2"#),
        (sample.store.board_path(), "\tfast-lane\n", "\tdone\t"),
        (completed.path, "\nroute: short\n", "completed_at"),
    ] {
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(kept) && text.contains(changed), "{}: {text}", path.display());
    }
}
