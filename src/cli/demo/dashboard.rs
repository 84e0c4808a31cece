//! `demo --dashboard`: the user is the operator, and scripted agents work on whatever is put on the board.

use std::collections::HashMap;
use std::time::Duration;

use super::stage::Stage;
use super::{backlog, team};
use crate::cli::out;
use crate::error::{Error, Result};
use crate::model::ids::{OPERATOR, TaskName, slug};
use crate::model::request::Topic;
use crate::model::settings::Questions;
use crate::model::team::Worker;
use crate::text;
use crate::views::project::Project;
use crate::web::Server;

/// The pause between two rounds, in each of which every agent takes one step.
const BEAT: Duration = Duration::from_millis(900);
const TASKS: [(&str, &str); 3] = [
    ("greet-by-name", "Greet people by name."),
    ("say-goodbye", "Say goodbye to people as they leave, by name."),
    ("greet-in-french", "Greet people in French when LANG asks for it."),
];
const QUESTION: &str = "What should the greeter say when it is given no name?";

/// What is on the board when the user arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Board {
    ThreeTasks,
    Backlog,
}

struct Cast<'s> {
    stage: &'s Stage,
    project: Project,
    /// The task about which an agent asks the user, and the question.
    question: (&'static str, &'static str),
    /// For each worker, the message that it works on and the steps that it has taken.
    steps: HashMap<String, (String, usize)>,
    has_asked: bool,
}

/// What follows a token in the output of `ready_for_next`.
fn value<'o>(output: &'o str, token: &str) -> Option<&'o str> {
    output.lines().find_map(|line| line.strip_prefix(token)?.strip_prefix(": "))
}

impl Cast<'_> {
    fn round(&mut self) -> Result<()> {
        let roles: Vec<_> = self.project.team.role_names().map(String::from).collect();
        // From the end of the chain, so that a card rests in each lane.
        for worker in self.project.team.workers().to_vec().iter().rev() {
            self.step(worker, &roles)?;
        }
        for request in self.project.store.pending_requests(Topic::Chat)? {
            let reply = "Noted. I am only a script, but a real agent would act on it.";
            let addressee = request.to.as_ref().unwrap_or(&self.project.team.master().name);
            self.request(addressee.as_str(), &format!("answer {}", request.id), reply)?;
        }
        Ok(())
    }

    fn request(&self, role: &str, words: &str, said: &str) -> Result<()> {
        self.stage.write(role, "tmp/request.txt", said)?;
        self.stage.quietly(role, &format!("pack_dashboard_request.sh {words} tmp/request.txt")).map(drop)
    }

    fn step(&mut self, worker: &Worker, roles: &[String]) -> Result<()> {
        let stage = self.stage;
        let who = worker.name.as_str();
        let index = self.project.team.position(&worker.role.name).unwrap_or_default();
        // A role whose handoff is held is refused, and simply waits.
        let briefing = stage.quietly(who, "ready_for_next.sh || test $? = 2")?;
        let (Some(message), Some(task)) = (value(&briefing, "TASK"), value(&briefing, "TASK_NAME")) else {
            return Ok(());
        };
        let done = || stage.quietly(who, "done_with_current.sh").map(drop);
        if value(&briefing, "MERGE_ONLY").is_some() {
            return done();
        }
        let is_hierarchy = self.project.settings.flow.has_returns();
        let is_worker = !is_hierarchy || index + 1 == roles.len();
        if task == self.question.0 && self.is_the_one_to_ask(&roles[index]) {
            if !std::mem::replace(&mut self.has_asked, true) {
                return self.request(who, "clarify", self.question.1);
            }
            if !self.project.store.pending_requests(Topic::Question)?.is_empty() {
                return Ok(());
            }
        }
        if !is_worker && self.project.team.has_task_branches() {
            return self.plan(who, task, &briefing);
        }
        let (own, steps) = self.steps.entry(who.into()).or_default();
        *steps = if own == message { *steps + 1 } else { 0 };
        *own = message.into();
        match *steps {
            1 if is_worker => self.write(worker, task, &briefing),
            2 if is_worker => {
                let subject = text::quote(&format!("Do the {}'s part of {task}", roles[index]));
                stage.quietly(who, &format!("git add -A && git commit --allow-empty -qm {subject}")).map(drop)
            }
            0..=2 => Ok(()),
            _ => {
                let goes_up = is_worker || value(&briefing, "FROM") == roles.get(index + 1).map(String::as_str);
                let to = if is_hierarchy && goes_up { index.checked_sub(1) } else { Some((index + 1) % roles.len()) };
                let Some(to) = to else { return done() };
                self.steps.remove(who);
                stage.write(
                    who,
                    "tmp/handoff.txt",
                    &format!("type: git_handoff\nto: {}\npriority: 50\ntask: {task}\n", roles[to]),
                )?;
                stage.quietly(who, "swarm_handoff.sh tmp/handoff.txt").map(drop)
            }
        }
    }

    /// The question is for the user. Where questions go to the delegator, only the top role's get that far.
    fn is_the_one_to_ask(&self, role: &str) -> bool {
        let top = &self.project.team.master().role.name;
        match self.project.settings.role(top).questions {
            Questions::Operator => ["coder", "builder"].contains(&role),
            Questions::Delegator => role == top.as_str(),
        }
    }

    /// An orchestrator's whole turn with task branches: it does what its claim has printed.
    fn plan(&self, role: &str, task: &str, briefing: &str) -> Result<()> {
        let run = |line: &str| self.stage.quietly(role, line).map(drop);
        for file in briefing.lines().filter_map(|line| line.strip_prefix("NEEDS_FILE: ")) {
            self.stage.write(role, file, "Written by a script, where an agent would say what it has in mind.\n")?;
            run("git add -A && git commit -qm 'Add a plan'")?;
        }
        if value(briefing, "SPLIT") == Some("required") {
            run(&format!("swarmctl task new {} --parent {}", text::quote(&format!("{task}.1")), text::quote(task)))?;
        }
        run(if value(briefing, "FINISH").is_some() { "done_with_current.sh" } else { "swarm_handoff.sh --next" })
    }

    /// Each role has a file of its own for each task, so that no merge conflicts.
    fn write(&self, worker: &Worker, task: &str, briefing: &str) -> Result<()> {
        let role = worker.role.name.as_str();
        let name = slug(task);
        let wanted = self.project.store.task_text(&TaskName::as_written(task))?.unwrap_or_default();
        let script = format!("# {task}\nprintf '%s, %s\\n' {name} \"${{1:-stranger}}\"\n");
        let (path, mut contents) = match role {
            "specifier" => (
                format!("specs/{name}.md"),
                format!(
                    "# {task}\n\n{}\n\n## Done when\n\n- `sh src/{name}.sh Ada` prints one line.\n- That line names Ada.\n",
                    wanted.trim()
                ),
            ),
            "coder" if task == team::SHOUT => ("shout.sh".to_owned(), team::shout_with("welcome")),
            "coder" => (format!("src/{name}.sh"), script),
            "builder" => {
                self.stage.write(worker.name.as_str(), "src/greet.sh", "echo \"Hello, $1\"\n")?;
                (format!("src/{name}.sh"), script)
            }
            _ => (format!("docs/{name}-{role}.md"), format!("The {role} has been through {task}.\n")),
        };
        for said in ["FEEDBACK", "REASON", "ANSWER"].into_iter().filter_map(|token| value(briefing, token)) {
            contents += &format!("\n# I was told: {said}\n");
        }
        self.stage.write(worker.name.as_str(), &path, &contents)
    }
}

pub(super) fn play(stage: &mut Stage, board: Board) -> Result<()> {
    stage.scene(
        "Your turn",
        "Scripted agents work on the board's tasks, and on any that you add. Review what they hand in, answer their question, and land the result. Ctrl-C ends the demo.",
    );
    // From here on Ctrl-C lets the demo clear up.
    let server = Server::bind(stage.root(), 0)?;
    // `land` runs in this process, with the user's git settings.
    stage.quietly(OPERATOR, "git config commit.gpgSign false")?;
    let question = if board == Board::Backlog {
        backlog::prepare(stage)?;
        (team::SHOUT, backlog::QUESTION)
    } else {
        for (name, wanted) in TASKS {
            stage.quietly(OPERATOR, &format!("swarmctl task new {name} --text {}", text::quote(wanted)))?;
        }
        (TASKS[0].0, QUESTION)
    };
    let mut cast =
        Cast { stage, project: Project::open(stage.root())?, question, steps: HashMap::new(), has_asked: false };
    // A head start, so that the first page has work in more than one lane.
    for _ in 0..4 {
        cast.round()?;
    }
    if board == Board::ThreeTasks
        && let Ok(approve) = Stage::printed_command(&stage.quietly(OPERATOR, "swarmctl attention")?, "swarmctl approve")
    {
        stage.quietly(OPERATOR, approve)?;
    }

    out::say(&format!("\n{}", server.url()));
    if out::is_terminal() {
        server.open_in_browser(out::note);
    }
    let serving = std::thread::spawn(|| server.serve(out::note));
    let mut complained = String::new();
    while !serving.is_finished() {
        let round = cast.round();
        std::thread::sleep(BEAT);
        // A cancel can take a task away in mid-step, and Ctrl-C ends a step too. Neither is worth stopping for.
        if let Some(error) = round.err().filter(|error| !serving.is_finished() && error.message() != complained) {
            out::note(&format!("A scripted agent stumbled, and tries again: {}", error.message()));
            complained = error.message();
        }
    }
    serving.join().unwrap_or_else(|_| Err(Error::failed("the dashboard stopped").hint("Run the demo again.")))
}
