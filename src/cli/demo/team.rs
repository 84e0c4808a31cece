//! The team demo: a branch for each task, and two tasks that each pass alone and fail together.

use super::stage::Stage;
use crate::error::Result;
use crate::model::ids::OPERATOR;

pub(super) const RENAME: &str = "rename-greet";
pub(super) const SHOUT: &str = "add-shout";
const TEST_RUNNER: &str =
    "for test in tests/*.sh; do\n  sh \"$test\" || { echo \"FAILED $test\"; exit 1; }\n  echo \"ok $test\"\ndone\n";
/// What the two tasks change.
pub(super) const RENAMED: [(&str, &str); 2] = [
    ("greet.sh", "welcome() { echo \"Hello, $1\"; }\n"),
    ("tests/greet.sh", ". ./greet.sh\ntest \"$(welcome Ada)\" = 'Hello, Ada'\n"),
];
pub(super) const SHOUT_TEST: (&str, &str) = ("tests/shout.sh", ". ./shout.sh\ntest \"$(shout Ada)\" = 'HELLO, ADA'\n");
const SENT: [&str; 5] = ["Running", "HANDOFF", "HELD", "MAIL_WAITING", "NO_TASK"];

pub(super) fn set_up(stage: &mut Stage) -> Result<()> {
    stage
        .scene("Set up", "A tiny project with a test gets the team pack, in which every task has a branch of its own.");
    stage.write(OPERATOR, "greet.sh", "greet() { echo \"Hello, $1\"; }\n")?;
    stage.write(OPERATOR, "tests/greet.sh", ". ./greet.sh\ntest \"$(greet Ada)\" = 'Hello, Ada'\n")?;
    stage.write(OPERATOR, "test.sh", TEST_RUNNER)?;
    stage.quietly(OPERATOR, "git add -A && git commit -qm 'Add the greeter'")?;
    stage.run(
        OPERATOR,
        "swarmctl init --pack team --check 'sh test.sh'",
        &["Created", "Installed", "Tasks", "Ready"],
    )?;
    stage.commit(OPERATOR, "Set up the swarm")
}

fn claim(stage: &Stage, role: &str) -> Result<()> {
    stage.run(role, "ready_for_next.sh", &["TASK_NAME", "REASON", "  | "]).map(drop)
}

/// One role's whole turn: claim, commit, send.
fn turn(stage: &Stage, role: &str, files: &[(&str, &str)], subject: &str) -> Result<()> {
    claim(stage, role)?;
    work(stage, role, files, subject)
}

fn work(stage: &Stage, role: &str, files: &[(&str, &str)], subject: &str) -> Result<()> {
    for (path, contents) in files {
        stage.write(role, path, contents)?;
    }
    stage.commit(role, subject)?;
    stage.run(role, "swarm_handoff.sh --next", &SENT).map(drop)
}

fn review(stage: &Stage) -> Result<()> {
    claim(stage, "reviewer")?;
    stage.run("reviewer", "swarm_handoff.sh --next", &SENT).map(drop)
}

pub(super) fn shout_with(function: &str) -> String {
    format!(". ./greet.sh\nshout() {{ {function} \"$1\" | tr a-z A-Z; }}\n")
}

pub(super) fn play(stage: &mut Stage) -> Result<()> {
    stage.scene(
        "Two tasks",
        "The specifier takes one after the other. A handoff that waits for approval does not hold it up.",
    );
    stage.run(OPERATOR, &format!("swarmctl task new {RENAME} --text 'Rename greet to welcome'"), &["Created"])?;
    stage.run(OPERATOR, &format!("swarmctl task new {SHOUT} --text 'Greet in capitals'"), &["Created"])?;
    turn(stage, "specifier", &[("specs/welcome.md", "`welcome Ada` prints `Hello, Ada`.\n")], "Specify welcome")?;
    turn(stage, "specifier", &[("specs/shout.md", "`shout Ada` prints `HELLO, ADA`.\n")], "Specify shout")?;
    stage.run(OPERATOR, &format!("swarmctl approve {RENAME} {SHOUT}"), &[])?;

    stage.scene("Each passes alone", "Two coders take one each, and a claim sets a worktree to that task's commits alone. One task renames a function, and the other calls it by its old name.");
    claim(stage, "coder")?;
    claim(stage, "coder_2")?;
    work(stage, "coder", &RENAMED, "Rename greet to welcome")?;
    work(stage, "coder_2", &[("shout.sh", &shout_with("greet")), SHOUT_TEST], "Add shout")?;
    review(stage)?;
    review(stage)?;
    stage.run(OPERATOR, &format!("swarmctl task diff {SHOUT} --stat"), &[])?;

    stage.scene("They fail together", "Git sees no conflict, but the landing queue tests the merged result. It halves the batch, lands the first task, and sends the second back. The trunk is never red.");
    stage.expect(OPERATOR, "swarmctl land", 1, &["Testing", "They", "Landed", SHOUT, "  | "])?;

    stage.scene("The fix", "The coder's claim merges the trunk into the task, and says why it is back.");
    turn(stage, "coder", &[("shout.sh", &shout_with("welcome"))], "Call welcome by its new name")?;
    review(stage)?;

    stage.scene("Landing", "Each task is one commit on the trunk. Nothing is pushed.");
    stage.run(OPERATOR, "swarmctl land", &["Testing", "Landed"])?;
    stage.run(OPERATOR, "git log --format=%s", &[])?;
    stage.run(OPERATOR, ". ./shout.sh && shout Ada", &[]).map(drop)
}
