//! What a team has done before the user of `demo --pack team --dashboard` arrives: a task in every state.

use super::stage::Stage;
use super::team::{RENAME, RENAMED, SHOUT, SHOUT_TEST, shout_with};
use crate::error::Result;
use crate::model::ids::OPERATOR;
use crate::text;

/// The coder asks it when it gets the task back that has failed to land.
pub(super) const QUESTION: &str = "`greet` is called `welcome` now. Shall I call that, or bring the old name back?";

const BY_NAME: [(&str, &str); 2] = [
    (
        "name.sh",
        "# The name to greet: the argument, or else the user's.\nname_of() {\n  if [ -n \"$1\" ]; then\n    echo \"$1\"\n  else\n    echo \"${USER:-stranger}\"\n  fi\n}\n",
    ),
    ("tests/name.sh", ". ./name.sh\ntest \"$(name_of Ada)\" = Ada\ntest \"$(USER= name_of)\" = stranger\n"),
];

/// Each is a name, options and a text. The scripted agents take them up from here.
const STILL_TO_DO: [(&str, &str, &str); 10] = [
    ("translations", "--route quick --park", "Greet people in their own language."),
    ("load-catalogue", "--parent translations", "Read the greetings from a file for each language."),
    ("french", "--parent translations --after load-catalogue", "Add the French greetings."),
    ("german", "--parent translations --after load-catalogue", "Add the German greetings."),
    ("pick-language", "--parent translations --after french --after german", "Choose the language by LANG."),
    ("write-manual", "--route quick --after greet-by-name --after add-shout", "Describe every greeting in a manual."),
    ("holiday-greetings", "--park --priority 80 --under v2/extras", "Greet people differently on holidays."),
    ("time-of-day", "--under v2/extras", "Say good morning, afternoon or evening."),
    ("add-colours", "--route quick --priority 60 --under v2/extras", "Print the name in colour on a terminal."),
    ("quiet-flag", "--route quick --priority 60", "Print nothing with --quiet."),
];

fn create(stage: &Stage, name: &str, options: &str, wanted: &str) -> Result<()> {
    stage.quietly(OPERATOR, &format!("swarmctl task new {name} {options} --text {}", text::quote(wanted))).map(drop)
}

fn turn(stage: &Stage, worker: &str, files: &[(&str, &str)], subject: &str) -> Result<()> {
    stage.quietly(worker, "ready_for_next.sh")?;
    for (path, contents) in files {
        stage.write(worker, path, contents)?;
    }
    stage
        .quietly(worker, &format!("git add -A && git commit -qm {} && swarm_handoff.sh --next", text::quote(subject)))
        .map(drop)
}

fn pass_review(stage: &Stage) -> Result<()> {
    stage.quietly("reviewer", "ready_for_next.sh && swarm_handoff.sh --next").map(drop)
}

/// A specification that was sent back, and whose second attempt is held.
fn second_attempt(stage: &Stage) -> Result<()> {
    let spec = |lines: &str| {
        format!("# Saying goodbye\n\n- `goodbye Ada` prints `Goodbye, Ada`.\n{lines}- It exits with 0.\n")
    };
    create(stage, "say-goodbye", "", "Say goodbye to people as they leave, by name.")?;
    let first = spec("- Without a name it prints nothing.\n");
    let example = ("specs/examples.md", "    $ goodbye Ada\n    Goodbye, Ada\n");
    turn(stage, "specifier", &[("specs/goodbye.md", &first), example], "Specify goodbye")?;
    let comment = text::quote("Nearly there.\nspecs/goodbye.md: line 4: Silence is rude. Say goodbye all the same.");
    stage.quietly(OPERATOR, &format!("swarmctl retry say-goodbye --comment {comment}"))?;
    turn(
        stage,
        "specifier",
        &[("specs/goodbye.md", &spec("- Without a name it prints `Goodbye`.\n"))],
        "Say goodbye to strangers too",
    )
}

pub(super) fn prepare(stage: &Stage) -> Result<()> {
    create(stage, RENAME, "--route quick", "Rename greet to welcome.")?;
    create(stage, SHOUT, "--route quick", "Greet in capitals.")?;
    create(stage, "greet-by-name", "--route quick --under v1/basics", "Greet people by name, or else by their login.")?;
    turn(stage, "coder", &RENAMED, "Rename greet to welcome")?;
    turn(stage, "coder_2", &[("shout.sh", &shout_with("greet")), SHOUT_TEST], "Add shout")?;
    turn(stage, "coder", &BY_NAME, "Find the name to greet")?;
    pass_review(stage)?;
    pass_review(stage)?;
    stage.quietly("reviewer", "ready_for_next.sh")?;
    stage.write("reviewer", "name.sh", &BY_NAME[0].1.replace("user's", "user's login"))?;
    stage.write("reviewer", "scratch.txt", "Tried it by hand.\n")?;
    stage.quietly(
        "reviewer",
        "git commit -qam 'Say which name is meant' && swarm_handoff.sh --next --force 'scratch.txt holds only my notes'",
    )?;
    // They pass alone and fail together, so the second goes back.
    stage.quietly(OPERATOR, &format!("swarmctl land {RENAME} {SHOUT} || test $? = 1"))?;
    second_attempt(stage)?;
    for (name, options, wanted) in STILL_TO_DO {
        create(stage, name, options, wanted)?;
    }
    stage.quietly(OPERATOR, "swarmctl task start translations").map(drop)
}
