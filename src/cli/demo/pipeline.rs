//! The four-role demo: an approval, a blocked commit, a conflict, reverse merges and the landing.

use super::stage::Stage;
use crate::error::Result;
use crate::model::ids::OPERATOR;

const TASK: &str = "greet-by-name";

pub(super) fn set_up(stage: &mut Stage) -> Result<()> {
    stage.scene(
        "Set up",
        "A tiny project gets four roles, each with a worktree. The specifier may write only specifications.",
    );
    stage.write(OPERATOR, "greet.sh", "echo \"Hello\"\n")?;
    stage.quietly(OPERATOR, "git add -A && git commit -qm 'Add the greeter'")?;
    stage.run(OPERATOR, "swarmctl init", &["Created", "Installed", "Ready"])?;
    stage.configure("[role.specifier]", "writes = [\"specs/\"]")?;
    stage.commit(OPERATOR, "Set up the swarm")
}

pub(super) fn play(stage: &mut Stage) -> Result<()> {
    stage.scene("A new task", "The operator puts a card on the board, and the specifier claims it.");
    stage.run(OPERATOR, &format!("swarmctl task new {TASK} --text 'Greet people by name'"), &["Created"])?;
    stage.claim("specifier")?;

    stage.scene("A blocked commit", "The specifier writes its specification, and cannot resist changing the code too. Skipping the hooks does not help. It follows the remedy.");
    stage.write("specifier", "specs/greeting.md", "`greet.sh Ada` prints `Hello, Ada`.\n")?;
    stage.write("specifier", "greet.sh", "echo \"Hello, Ada\"\n")?;
    let blocked = stage.expect(
        "specifier",
        "git add -A && git commit --no-verify -qm 'Specify it'",
        1,
        &["BLOCKED", "  ", "Next"],
    )?;
    stage.run("specifier", Stage::printed_command(&blocked, "git ")?, &[])?;
    stage.commit("specifier", "Specify the greeting")?;

    stage.scene(
        "An approval",
        "The specifier's handoff is held. `status` tells the operator who waits, why, and what to type.",
    );
    stage.hand_on("specifier", "coder", TASK, "")?;
    let status = stage.run(OPERATOR, "swarmctl status", &[])?;
    stage.run(OPERATOR, Stage::printed_command(&status, "swarmctl approve")?, &[])?;

    stage.scene(
        "Down the chain",
        "Claiming merges the specification into the coder's worktree. The coder builds it and hands on.",
    );
    stage.claim("coder")?;
    stage.write("coder", "greet.sh", "echo \"Hello, $1\"\n")?;
    stage.commit("coder", "Greet by name")?;
    stage.hand_on("coder", "refactorer", TASK, "")?;

    stage.scene("A conflict", "The refactorer has meanwhile changed the same line. It is told whose structure wins, and resolves the conflict.");
    stage.write("refactorer", "greet.sh", "printf 'Hello\\n'\n")?;
    stage.commit("refactorer", "Prefer printf")?;
    stage.expect("refactorer", "ready_for_next.sh", 1, &["MERGE_CONFLICT", "  - ", "Next"])?;
    stage.write("refactorer", "greet.sh", "printf 'Hello, %s\\n' \"$1\"\n")?;
    stage.run("refactorer", "git add greet.sh && git commit -q --no-edit", &[])?;
    stage.hand_on("refactorer", "architect", TASK, "")?;

    stage.scene(
        "A reverse merge",
        "That send also queued a merge-only copy for the coder, who gets the better structure and passes nothing on.",
    );
    stage.claim("coder")?;
    stage.run("coder", "done_with_current.sh", &["NO_TASK"])?;

    stage.scene("The last role", "The architect takes its mail as a batch. Its handoff finishes the card, and every earlier role merges the result.");
    stage.claim("architect")?;
    stage.write("architect", "README.md", "Run `sh greet.sh NAME`.\n")?;
    stage.commit("architect", "Document the greeter")?;
    stage.hand_on("architect", "specifier", TASK, "")?;
    for role in ["specifier", "coder", "refactorer"] {
        stage.quietly(role, "until ready_for_next.sh | grep -qx NO_TASK; do done_with_current.sh || exit; done")?;
    }

    stage.scene("Landing", "The finished work is merged into the operator's branch. Nothing is pushed.");
    stage.run(OPERATOR, "swarmctl land", &[])?;
    stage.run(OPERATOR, "swarmctl task list", &[])?;
    stage.run(OPERATOR, "sh greet.sh Ada", &[]).map(drop)
}
