//! Running the landing queue whenever it has something new to try: with `[land] auto`, and for a pull request that the
//! operator has asked for.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::model::landing::{Obstruction, UnwantedCommits};
use crate::model::task::Task;
use crate::ops::landing::pull_requests::propose::{self, Terms};
use crate::ops::landing::pull_requests::tries;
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
        let is_resting = self.faulted_at.is_some_and(|at| at.elapsed() < AFTER_A_FAULT);
        if is_resting || due(project)?.is_empty() {
            return Ok(());
        }
        let ran = run(project);
        // What the queue has put down to the trunk or its checkout is not tried again until that changes.
        let would_repeat = ran.is_err() && !due(project)?.is_empty();
        let is_fault =
            project.store.read_state()?.landing.trouble.is_none_or(|trouble| trouble.cause == Obstruction::Fault);
        self.faulted_at = (would_repeat && is_fault && project.is_current()).then(Instant::now);
        ran
    }
}

fn due(project: &Project) -> Result<Vec<Task>> {
    if project.lands_by_pull_request() {
        tries::due_for_a_push(project)
    } else if project.team.has_task_branches() && project.settings.land.auto {
        waiting::worth_trying(project)
    } else {
        Ok(Vec::new())
    }
}

fn run(project: &Project) -> Result<()> {
    let say = |line: &str| project.log_daemon(line);
    let reviewed = &Reviewed::new();
    let lock = queue::take_turn(project, &say)?;
    if project.lands_by_pull_request() {
        let terms = Terms { reviewed, revived: &[], unwanted: UnwantedCommits::Refuse };
        propose::run(project, &lock, &due(project)?, &terms, &say)
    } else {
        queue::run(project, &lock, &due(project)?, reviewed, &say)
    }
}
