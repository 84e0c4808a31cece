//! With `[land] auto`: running the landing queue whenever it has something new to try.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::model::landing::Obstruction;
use crate::ops::landing::{queue, waiting};
use crate::views::project::Project;
use crate::views::revision::Reviewed;

/// How long after a run that git or the disk has stopped the next one waits.
const AFTER_A_FAULT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Lander {
    faulted_at: Option<Instant>,
}

impl Lander {
    pub(super) fn round(&mut self, project: &Project) -> Result<()> {
        let is_on = project.team.has_task_branches() && project.settings.land.auto;
        let is_resting = self.faulted_at.is_some_and(|at| at.elapsed() < AFTER_A_FAULT);
        if !is_on || is_resting || waiting::worth_trying(project)?.is_empty() {
            return Ok(());
        }
        let say = |line: &str| project.log_daemon(line);
        let ran = queue::take_turn(project, &say)
            .and_then(|lock| queue::run(project, &lock, &waiting::worth_trying(project)?, &Reviewed::new(), &say));
        // What the queue has put down to the trunk or its checkout is not tried again until that changes.
        let would_repeat = ran.is_err() && !waiting::worth_trying(project)?.is_empty();
        let is_fault =
            project.store.read_state()?.landing.trouble.is_none_or(|trouble| trouble.cause == Obstruction::Fault);
        self.faulted_at = (would_repeat && is_fault && project.is_current()).then(Instant::now);
        ran
    }
}
