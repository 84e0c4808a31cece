//! The hierarchy demo: once delegated, never duplicated; and a result that comes back up with its evidence.

use super::stage::Stage;
use crate::error::Result;
use crate::model::ids::OPERATOR;

const TASK: &str = "fix-greeting";
const EVIDENCE: [&str; 7] =
    ["status", "delegation_id", "evidence", "actions_taken", "files_modified", "next_action", "  - "];

pub(super) fn set_up(stage: &mut Stage) -> Result<()> {
    stage.scene(
        "Set up",
        "A tiny project with a bug gets a chain of command. Its test runs whenever the builder sends.",
    );
    stage.write(OPERATOR, "src/greet.sh", "echo \"Helo, $1\"\n")?;
    stage.write(OPERATOR, "test.sh", "test \"$(sh src/greet.sh Ada)\" = 'Hello, Ada'\n")?;
    stage.quietly(OPERATOR, "git add -A && git commit -qm 'Add the greeter'")?;
    stage.run(OPERATOR, "swarmctl init --pack hierarchy", &["Created", "Installed", "Ready"])?;
    stage.configure(
        "flow = \"hierarchy\"",
        "\n[[check]]\nname = \"tests\"\nrun = \"sh test.sh\"\nroles = [\"builder\"]",
    )?;
    stage.commit(OPERATOR, "Set up the swarm")
}

pub(super) fn play(stage: &mut Stage) -> Result<()> {
    stage.scene(
        "Delegating down",
        "The coordinator delegates with a brief and a scope. Each level may hand only to the one below it.",
    );
    stage.run(OPERATOR, &format!("swarmctl task new {TASK} --text 'Hello is misspelt'"), &["Created"])?;
    stage.claim("coordinator")?;
    stage.write("coordinator", "tmp/brief.md", "Fix the spelling. Change nothing else.\n")?;
    stage.hand_on("coordinator", "governance", TASK, "--brief tmp/brief.md --scope src/")?;
    for (role, below) in [("governance", "validator"), ("validator", "builder")] {
        stage.claim(role)?;
        stage.hand_on(role, below, TASK, "")?;
    }

    stage.scene("The builder works", "It commits the fix, and has not reported back yet.");
    stage.claim("builder")?;
    stage.write("builder", "src/greet.sh", "echo \"Hello, $1\"\n")?;
    stage.commit("builder", "Spell Hello with two Ls")?;

    stage.scene("Once delegated, never duplicated", "Having heard nothing, the coordinator starts on the same fix. It is stopped, with evidence from the builder's worktree.");
    stage.write("coordinator", "src/greet.sh", "echo Hello, \"$1\"\n")?;
    let shown = ["BLOCKED", "  builder", "    commit", "  - ", "Next", "Or: Wait", "Or: Take"];
    let blocked = stage.expect("coordinator", "git commit -qam 'Fix it myself'", 1, &shown)?;
    stage.run("coordinator", Stage::printed_command(&blocked, "git ")?, &[])?;
    stage.run(OPERATOR, "swarmctl status", &[])?;

    stage.scene(
        "Back up, with evidence",
        "The helper runs the test and writes the evidence itself. Each level reviews the result and returns it.",
    );
    stage.hand_on("builder", "validator", TASK, "")?;
    stage.run("validator", "ready_for_next.sh", &EVIDENCE)?;
    stage.hand_on("validator", "governance", TASK, "")?;
    stage.claim("governance")?;
    stage.hand_on("governance", "coordinator", TASK, "")?;
    stage.run("coordinator", "ready_for_next.sh", &EVIDENCE)?;

    stage.scene("Landing", "No delegation is open any more, so the coordinator's `done` finishes the card.");
    stage.run("coordinator", "done_with_current.sh", &["NO_TASK"])?;
    stage.run(OPERATOR, "swarmctl land", &[])?;
    stage.run(OPERATOR, "sh src/greet.sh Ada", &[]).map(drop)
}
