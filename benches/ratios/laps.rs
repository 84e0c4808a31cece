//! Rounds of real work with some steps timed. Each lap leaves its project idle, as it found it.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::project::{CODER, Kind, LEAD, NO_HOOKS, Project, time};
use crate::{common, transcript};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lap {
    Notes,
    Handoff,
    /// Only the commits of a handoff, for a project with no swarm.
    Commits,
    /// One turn of a Claude Code agent that holds a task.
    Turn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    RevParse,
    NoTask,
    ClaimNote,
    DeliverAndClaimNote,
    Done,
    EditHook,
    BareCommit,
    /// With a script that does nothing in the place of each of our hooks.
    IdleHooksCommit,
    Commit,
    BareMerge,
    Merge,
    Status,
    Send,
    TurnEndHook,
    /// With a new reply to count.
    CountingEditHook,
}

impl Step {
    pub fn lap(self, kind: Kind) -> Lap {
        match self {
            _ if !kind.has_swarm() => Lap::Commits,
            _ if kind.transcript_bytes().is_some() => Lap::Turn,
            Self::BareCommit | Self::IdleHooksCommit | Self::Commit => Lap::Handoff,
            Self::BareMerge | Self::Merge | Self::Status | Self::Send => Lap::Handoff,
            _ => Lap::Notes,
        }
    }
}

impl Lap {
    pub fn run(self, project: &Project) -> Vec<(Step, Duration)> {
        let mut times = Vec::new();
        let timed = &mut |step, command: &mut Command, expected: &str| times.push((step, time(command, expected)));
        match self {
            Self::Notes => notes(project, timed),
            Self::Handoff => handoff(project, timed),
            Self::Commits => commits(project, timed),
            Self::Turn => turn(project, timed),
        }
        times
    }
}

/// Runs a step's command, which must print the text.
type Timed<'a> = &'a mut dyn FnMut(Step, &mut Command, &str);

const SEND: &str = "swarm_handoff tmp/draft";
const DELIVER: &str = "handoffd --once";

fn notes(project: &Project, timed: Timed) {
    let coder = |line| project.command(CODER, line);
    let send_note = || {
        project.write(LEAD, "tmp/draft", &format!("type: note\nto: {CODER}\npriority: 50\nmessage: Look at this\n"));
        project.run(LEAD, SEND);
    };
    timed(Step::NoTask, &mut coder("ready_for_next"), "NO_TASK");
    timed(Step::RevParse, &mut coder("git rev-parse HEAD"), "");
    send_note();
    project.run(LEAD, DELIVER);
    timed(Step::ClaimNote, &mut coder("ready_for_next"), "Look at this");
    timed(Step::RevParse, &mut coder("git rev-parse HEAD"), "");
    timed(Step::EditHook, &mut hook(project, &edit(project)), "");
    timed(Step::Done, &mut coder("done_with_current"), "COMPLETED");
    timed(Step::RevParse, &mut coder("git rev-parse HEAD"), "");
    send_note();
    timed(Step::DeliverAndClaimNote, &mut coder("ready_for_next"), "Look at this");
    project.run(CODER, "done_with_current");
}

fn hook(project: &Project, payload: &Value) -> Command {
    let mut command = project.command(CODER, "swarm_hook claude");
    command.stdin(project.input(&payload.to_string()));
    command
}

fn edit(project: &Project) -> Value {
    json!({
        "hook_event_name": "PreToolUse",
        "cwd": project.dir(CODER),
        "tool_name": "Edit",
        "tool_input": { "file_path": project.dir(CODER).join("src/0/0/0.txt"), "old_string": "a", "new_string": "b" },
    })
}

/// A reply comes before each hook.
fn turn(project: &Project, timed: Timed) {
    let file = transcript::path(project);
    if project.kind != Kind::UnreadTranscript {
        let mut payload = edit(project);
        payload["transcript_path"] = json!(file);
        transcript::add_reply(project);
        timed(Step::CountingEditHook, &mut hook(project, &payload), "");
    }
    timed(Step::RevParse, &mut project.command(CODER, "git rev-parse HEAD"), "");
    transcript::add_reply(project);
    timed(Step::TurnEndHook, &mut hook(project, &json!({ "hook_event_name": "Stop", "transcript_path": file })), "");
}

fn stage(project: &Project, role: &str) {
    let path = format!("src/0/0/{role}.txt");
    project.write(role, &path, &format!("change {}\n", project.serial()));
    project.run(role, &format!("git add {path}"));
}

fn commits(project: &Project, timed: Timed) {
    for (step, hooks) in [(Step::BareCommit, "/dev/null".into()), (Step::IdleHooksCommit, project.idle_hooks())] {
        stage(project, CODER);
        let mut commit = project.command(CODER, "git -c");
        timed(step, commit.arg(format!("core.hooksPath={}", hooks.display())).args(["commit", "-qm", "Change"]), "");
        project.run(CODER, "git reset -q --soft HEAD~");
    }
    stage(project, CODER);
    let proof = if project.kind.has_swarm() { "" } else { "no-op" };
    timed(Step::Commit, &mut project.command(CODER, "git commit -q -m Change"), proof);
}

/// One task goes down the whole chain, its result back to the lead, and it is landed.
fn handoff(project: &Project, timed: Timed) {
    let (task, roles) = (format!("task-{}", project.serial()), project.kind.roles());
    // With a commit of its own, the coder cannot fast-forward.
    commits(project, timed);
    project.run(LEAD, &format!("swarmctl task new {task}"));
    for (role, next) in roles.iter().copied().zip(roles.iter().cycle().skip(1)) {
        project.run(LEAD, DELIVER);
        if role == CODER {
            let merge = format!("{NO_HOOKS} merge --no-stat -m Merge main");
            timed(Step::BareMerge, &mut project.command(role, &merge), "Merge made");
            project.run(role, "git reset -q --keep HEAD~");
            timed(Step::Merge, &mut project.command(role, "ready_for_next"), &task);
            project.run(role, "git rev-parse --verify HEAD^2");
        } else {
            project.run(role, "ready_for_next");
        }
        stage(project, role);
        project.run(role, "git commit -q -m Work");
        project.write(role, "tmp/draft", &format!("type: git_handoff\nto: {next}\npriority: 50\ntask: {task}\n"));
        if role == CODER {
            timed(Step::Status, &mut project.command(LEAD, "swarmctl status"), &task);
            timed(Step::Send, &mut project.command(role, SEND), "HANDOFF QUEUED");
        } else {
            project.run(role, SEND);
        }
    }
    project.run(LEAD, "ready_for_next");
    project.run(LEAD, "done_with_current");
    time(project.command(LEAD, &format!("swarmctl land {task}")).env_remove("SWARMFORGE_ROLE"), &task);
}

/// The most that `ready_for_next` or `swarm_handoff` has resident during a handoff, in MB. It needs Linux's `/proc`.
pub fn peak_memory(project: &Project) -> f64 {
    let mut peak = 0.0;
    handoff(project, &mut |step, command, _| {
        let megabytes = common::peak_megabytes(command);
        if matches!(step, Step::Merge | Step::Send) {
            peak = megabytes.max(peak);
        }
    });
    peak
}
