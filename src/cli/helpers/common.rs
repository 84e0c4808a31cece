//! What the helpers print alike.

use std::path::PathBuf;

use crate::cli::exit::Exit;
use crate::cli::out;
use crate::error::{Result, tolerate};
use crate::model::team::Worker;
use crate::ops::claims::{self, Closed};
use crate::ops::swarm;
use crate::views::mailbox;
use crate::views::project::Project;

pub(super) const MEND: &str = "Run `swarmctl doctor --fix`, which loses nothing, then run ready_for_next.sh.";

pub(super) fn project() -> Result<Project> {
    let project = Project::here()?;
    if let Some(fault) = &project.fault {
        out::note(&format!("NOTICE: {}. The last valid copy is in use; carry on.", fault.message()));
    }
    if project.unrecorded.is_some() {
        for warning in &project.roster_warnings {
            out::note(&format!("WARNING roster: {warning}"));
        }
    }
    Ok(project)
}

/// A token that comes with a failing exit code. A caller may be shown only one stream, so stderr names it too.
pub(super) fn stop(code: u8, token: &str, paths: &[PathBuf], cause: &str, instruction: &str) -> Exit {
    let listed: String = paths.iter().map(|path| format!("\n- {}", path.display())).collect();
    out::say(&format!("{token}{listed}\n{instruction}"));
    out::note(&format!("{token}: {cause}."));
    Ok(code)
}

pub(super) fn print_outlook(project: &Project, worker: &Worker) {
    let outlook = claims::outlook(project, worker);
    if outlook.has_news && !outlook.mail_waits {
        out::note("NOTICE: there is word for you. Run ready_for_next.sh to read it.");
    }
    if outlook.mail_waits {
        out::say("MAIL_WAITING");
    } else {
        print_no_task(project, worker);
    }
}

/// With the reason, where there may be mail that it is not given.
pub(super) fn print_no_task(project: &Project, worker: &Worker) {
    if let Some(Some(why)) = tolerate(mailbox::why_nothing_new(project, worker), "find why nothing is claimed") {
        out::note(&format!("NOTICE: {why}. End your turn."));
    }
    out::say("NO_TASK");
}

pub(super) fn invalid_mode() -> Exit {
    let instruction = "End your turn; the operator must correct the roster (`swarmctl doctor` says where).";
    stop(2, "INVALID_RECEIVE_MODE", &[], "your receive mode is neither task nor batch", instruction)
}

pub(super) fn print_closed(project: &Project, worker: &Worker, closed: &Closed) {
    swarm::save_pane(project, worker);
    for path in &closed.items {
        out::say(&format!("COMPLETED: {}", path.display()));
    }
    if let Some(path) = &closed.batch {
        out::say(&format!("COMPLETED_BATCH: {}", path.display()));
    }
    print_outlook(project, worker);
}
