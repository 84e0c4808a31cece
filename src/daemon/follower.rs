//! With `method = "pr"`: keeping the remote's trunk fetched, and following each pull request.

use std::time::Instant;

use crate::error::{Result, tolerate};
use crate::ops::landing::pull_requests::tries::{self, MINUTE};
use crate::ops::landing::pull_requests::{closing, follow};
use crate::ops::remote;
use crate::time;
use crate::views::project::Project;

#[derive(Default)]
pub(super) struct Follower {
    fetched_at: Option<Instant>,
}

impl Follower {
    pub(super) fn round(&mut self, project: &Project) -> Result<()> {
        if !project.lands_by_pull_request() {
            return Ok(());
        }
        // An agent in a sandbox cannot fetch when it begins a task.
        if time::is_due(&mut self.fetched_at, MINUTE) {
            tolerate(remote::fetch(project, None), "fetch the trunk, which `status` reports");
        }
        let say = |line: &str| project.log_daemon(line);
        closing::close_leftovers(project, MINUTE, &say)?;
        follow::run(project, &tries::due_for_a_look(project)?, &say)
    }
}
