//! The phases demo: a milestone goes down as phases, plans and tasks, two builders work at once, and it comes back whole.

use super::stage::Stage;
use crate::error::Result;
use crate::model::ids::OPERATOR;

const MILESTONE: &str = "greeter";
const CLAIMED: [&str; 7] = ["TASK_NAME", "LEVEL", "SUBTASK", "SPLIT", "NEEDS_FILE", "QUESTION", "ANSWER"];
const SEND: &str = "swarm_handoff.sh --next";

pub(super) fn set_up(stage: &mut Stage) -> Result<()> {
    stage.scene("Set up", "An empty project gets the phases pack: three roles that plan, and two builders.");
    stage.write(
        OPERATOR,
        "test.sh",
        "for file in src/*.sh; do test ! -e \"$file\" || sh -n \"$file\" || exit 1; done\n",
    )?;
    stage.quietly(OPERATOR, "git add -A && git commit -qm 'Add the test'")?;
    stage.run(OPERATOR, "swarmctl init --pack phases --check 'sh test.sh'", &["Installed", "Tasks", "Ready"])?;
    stage.commit(OPERATOR, "Set up the swarm")
}

fn claim(stage: &Stage, who: &str) -> Result<()> {
    stage.run(who, "ready_for_next.sh", &CLAIMED).map(drop)
}

fn hand_on(stage: &Stage, who: &str) -> Result<()> {
    stage.run(who, SEND, &["Running"]).map(drop)
}

fn split(stage: &Stage, who: &str, parent: &str, parts: &[&str]) -> Result<()> {
    parts.iter().try_for_each(|part| {
        stage.run(who, &format!("swarmctl task new {part} --parent {parent}"), &["Created"]).map(drop)
    })
}

fn write(stage: &Stage, who: &str, path: &str, contents: &str) -> Result<()> {
    stage.write(who, path, contents)?;
    stage.commit(who, &format!("Add {path}"))
}

/// A result that its delegator finds in order. It is then merged into its parent.
fn accept(stage: &Stage, who: &str) -> Result<()> {
    stage.run(who, "ready_for_next.sh", &["TASK_NAME", "status"])?;
    stage.run(who, "done_with_current.sh", &["MAIL_WAITING", "NO_TASK"]).map(drop)
}

pub(super) fn play(stage: &mut Stage) -> Result<()> {
    stage.scene(
        "A milestone",
        "Each claim says what is needed. The coordinator writes the roadmap, and splits the milestone into two phases.",
    );
    stage.run(
        OPERATOR,
        &format!("swarmctl task new {MILESTONE} --title 'Add the greeter' --text 'Say hello and goodbye'"),
        &["Created"],
    )?;
    claim(stage, "coordinator")?;
    stage.write("coordinator", "PROJECT.md", "A greeter.\n")?;
    write(stage, "coordinator", "ROADMAP.md", "1. words\n2. script\n")?;
    split(stage, "coordinator", MILESTONE, &["words", "script --after words"])?;
    hand_on(stage, "coordinator")?;

    stage.scene(
        "No plan, no delegation",
        "Governance makes a plan of the first phase. The validator forgets its PLAN.md, and is stopped.",
    );
    claim(stage, "governance")?;
    split(stage, "governance", "words", &["words-plan"])?;
    hand_on(stage, "governance")?;
    claim(stage, "validator")?;
    split(stage, "validator", "words-plan", &["hello --scope src/hello.sh", "goodbye --scope src/goodbye.sh"])?;
    stage.expect("validator", SEND, 2, &["BLOCKED", "Next"])?;
    write(stage, "validator", "tasks/words-plan/PLAN.md", "One file for each word.\n")?;
    hand_on(stage, "validator")?;

    build_in_parallel(stage)?;

    stage.scene("Back up", "Each result is merged into its parent, which goes on once all its parts are in. A phase needs its VERIFICATION.md.");
    accept(stage, "validator")?;
    accept(stage, "validator")?;
    verify(stage, "words")?;

    stage.scene("The second phase", "It has waited for the first, and starts from that one's work.");
    for (who, task, part) in [("governance", "script", "script-plan"), ("validator", "script-plan", "main")] {
        claim(stage, who)?;
        split(stage, who, task, &[part])?;
        if who == "validator" {
            write(stage, who, "tasks/script-plan/PLAN.md", "Call both words.\n")?;
        }
        hand_on(stage, who)?;
    }
    claim(stage, "builder")?;
    write(stage, "builder", "src/main.sh", ". src/hello.sh\n. src/goodbye.sh\nhello \"$1\"\ngoodbye \"$1\"\n")?;
    hand_on(stage, "builder")?;
    accept(stage, "validator")?;
    verify(stage, "script")?;

    stage.scene("Landing", "The milestone lands as one tested commit, with all its parts.");
    claim(stage, "coordinator")?;
    stage.run("coordinator", "done_with_current.sh", &["NO_TASK"])?;
    stage.run(OPERATOR, "swarmctl land", &["Testing", "Landed"])?;
    stage.run(OPERATOR, "swarmctl task list --tree", &[])?;
    stage.run(OPERATOR, "sh src/main.sh Ada", &[]).map(drop)
}

fn build_in_parallel(stage: &mut Stage) -> Result<()> {
    stage.scene("Two builders", "Each takes one task. One has a question, which goes to the validator and not to you.");
    claim(stage, "builder")?;
    claim(stage, "builder_2")?;
    stage.run(OPERATOR, "swarmctl task list --tree", &[])?;
    stage.write("builder_2", "tmp/question.txt", "Goodbye or Bye?\n")?;
    let id = stage.run("builder_2", "pack_dashboard_request.sh clarify tmp/question.txt", &["NOTICE"])?;
    claim(stage, "validator")?;
    stage.write("validator", "tmp/answer.txt", "Goodbye.\n")?;
    let id = id.lines().next().unwrap_or_default();
    stage.run("validator", &format!("pack_dashboard_request.sh answer {id} tmp/answer.txt"), &["ANSWERED"])?;
    stage.run("builder_2", "ready_for_next.sh", &["ANSWER"])?;
    for (who, word, said) in [("builder", "hello", "Hello"), ("builder_2", "goodbye", "Goodbye")] {
        write(stage, who, &format!("src/{word}.sh"), &format!("{word}() {{ echo \"{said}, $1\"; }}\n"))?;
        hand_on(stage, who)?;
    }
    Ok(())
}

/// Takes a phase whose tasks are in up to the coordinator.
fn verify(stage: &Stage, phase: &str) -> Result<()> {
    claim(stage, "validator")?;
    hand_on(stage, "validator")?;
    accept(stage, "governance")?;
    claim(stage, "governance")?;
    write(stage, "governance", &format!("tasks/{phase}/VERIFICATION.md"), "The test passes.\n")?;
    hand_on(stage, "governance")?;
    accept(stage, "coordinator")
}
