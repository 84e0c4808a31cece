//! `swarmctl doctor`: look at the installation and the queues, and mend what can be mended. No message is deleted.

pub(crate) mod examination;
mod hosts;
mod installation;
mod live;
mod queues;

use crate::git::hooks::Mode;
use crate::ops::sink::Sink;
use crate::text;
use crate::views::project::Project;
use examination::{Diagnosis, Examination};

pub(crate) fn examine(project: &Project, mode: Mode, say: Sink) -> Vec<Diagnosis> {
    let mut exam = Examination { project, mode, findings: Vec::new() };
    let roles = text::count(project.team.roles().count(), "role");
    exam.area("settings", &format!("the roster ({roles}) and the settings are valid"), installation::settings);
    exam.area("state", "the records are whole", |exam| installation::state(exam, say));
    exam.area("worktrees", "every role has its worktree", |exam| installation::worktrees(exam, say));
    exam.area("hooks", "installed in every worktree", installation::hooks);
    exam.area("queues", "every message is in its place", queues::examine);
    exam.area("daemon", "running", live::daemon);
    exam.area("panes", "no agent is started", live::panes);
    if project.settings.budget.is_set() {
        exam.area("budget", "no worker is known to go unmeasured", live::budget);
    }
    if hosts::is_relevant(project) {
        exam.area("cluster", "no host has joined", hosts::examine);
    }
    if project.lands_by_pull_request() {
        exam.area("github", "the trunk is fetched, and gh can read the pull requests", installation::github);
    }
    exam.findings
}
