//! Why a run of the queue leaves tasks waiting through no fault of theirs, and telling Attention of that.

use super::bench::{Bench, Failure};
use crate::error::{Error, Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::model::landing::{Obstruction, QueueTrouble, SetAside};
use crate::model::task::Task;
use crate::ops::sink::Sink;
use crate::ops::transact;
use crate::text;
use crate::views::project::Project;
use crate::views::trunk::Trunk;

pub(super) struct Halt {
    pub(super) cause: Obstruction,
    pub(super) error: Box<Error>,
    pub(super) set_aside: Vec<SetAside>,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self { cause: Obstruction::Fault, error: Box::new(error), set_aside: Vec::new() }
    }
}

/// How the checks went on the last commit of the trunk for which a run knows that.
#[derive(Default)]
pub(super) struct TrunkResult(Option<(Trunk, Option<Failure>)>);

impl TrunkResult {
    pub(super) fn passed(trunk: Trunk) -> Self {
        Self(Some((trunk, None)))
    }

    pub(super) fn is_known_for(&self, trunk: &Trunk) -> bool {
        self.0.as_ref().is_some_and(|(tested, _)| tested == trunk)
    }

    /// Tests the trunk without a task that has failed on it.
    pub(super) fn find(bench: &Bench, trunk: &Trunk, task: &Task, say: Sink) -> Result<Self> {
        say(&format!("{} does not pass. Testing {trunk} without it.", task.name()));
        Ok(Self(Some((trunk.clone(), bench.test(&trunk.commit, &[])?))))
    }

    /// Why a task that fails so goes back. `None` if the trunk is red, so that no task is blamed.
    pub(super) fn blame(&self, failure: &Failure) -> Option<String> {
        let Some((trunk, None)) = &self.0 else { return None };
        Some(format!("it fails on top of {trunk}, which passes without it.\n{}", failure.account))
    }

    /// How a run ends that has set these tasks aside, if the trunk is red.
    pub(super) fn halt(&self, set_aside: &[SetAside]) -> Option<Halt> {
        let Some((trunk, Some(failure))) = &self.0 else { return None };
        Some(Halt {
            cause: Obstruction::RedTrunk,
            error: red_trunk(trunk, failure).into(),
            set_aside: set_aside.to_vec(),
        })
    }
}

fn red_trunk(trunk: &Trunk, failure: &Failure) -> Error {
    let name = trunk.to_string();
    let account = text::hang(&failure.account);
    let commit = trunk.commit.short();
    if failure.run.could_not_start {
        return Error::failed(format!(
            "'{}' cannot start, even on {name} ({commit}) by itself, so no task is blamed.\n  {account}",
            failure.run.name
        ))
        .hint("Install its program, or correct its command or `setup` in .swarmforge/config.toml. Then land again.");
    }
    Error::failed(format!("{name} ({commit}) fails by itself, so no task is blamed.\n  {account}"))
        .hint(format!("Mend {name}, or give the team a task that does: the waiting tasks then land with it."))
}

/// Records it, and gives the error to end the run with.
pub(super) fn halt(project: &Project, halt: Halt) -> Error {
    tolerate(record(project, Some(&halt)), "record why landing has stopped");
    *halt.error
}

/// Stores how a run has ended. `None` clears what an earlier one has left.
pub(super) fn record(project: &Project, halt: Option<&Halt>) -> Result<()> {
    let trunk = project.trunk_commit()?;
    transact::change(project, |tx| {
        tx.state.landing.testing.clear();
        let earlier = tx.state.landing.trouble.take().filter(|earlier| Some(&earlier.trunk) == trunk.as_ref());
        // What the old settings have led to says nothing about the new ones.
        let (Some(halt), Some(trunk), true) = (halt, trunk, project.is_current()) else { return Ok(()) };
        let message = halt.error.message();
        let summary = halt.error.summary();
        let mut trouble =
            QueueTrouble { cause: halt.cause, summary, trunk, set_aside: halt.set_aside.clone(), at: tx.now };
        match earlier.filter(|earlier| earlier.cause == halt.cause) {
            Some(earlier) => {
                let is_untried = |old: &SetAside| halt.set_aside.iter().all(|new| new.tip != old.tip);
                trouble.set_aside.extend(earlier.set_aside.into_iter().filter(is_untried));
                trouble.at = earlier.at;
            }
            None => tx.log(Event::new(EventKind::LandingBlocked, OPERATOR).commit(&trouble.trunk).detail(&message)),
        }
        tx.state.landing.trouble = Some(trouble);
        Ok(())
    })
}
