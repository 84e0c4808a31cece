//! What the helpers print alike.

use std::path::PathBuf;

use crate::cli::exit::Exit;
use crate::cli::out;
use crate::error::Result;
use crate::format::roster::Seat;
use crate::ops::finish::{Closed, Outlook};
use crate::ops::swarm;
use crate::views::Project;

pub(super) const MEND: &str = "Run `swarmctl doctor --fix`, which loses nothing, then run ready_for_next.sh.";

pub(super) fn project() -> Result<Project> {
    let project = Project::here()?;
    if let Some(fault) = &project.fault {
        out::note(&format!("NOTICE: {}. The last valid copy is in use; carry on.", fault.message()));
    }
    let warnings = project.roster.warnings.iter().filter(|_| project.unrecorded.is_some());
    warnings.for_each(|warning| out::note(&format!("WARNING roster: {warning}")));
    Ok(project)
}

/// A token that comes with a failing exit code. A caller may be shown only one stream, so stderr names it too.
pub(super) fn stop(code: u8, token: &str, paths: &[PathBuf], cause: &str, instruction: &str) -> Exit {
    let listed: String = paths.iter().map(|path| format!("\n- {}", path.display())).collect();
    out::say(&format!("{token}{listed}\n{instruction}"));
    out::note(&format!("{token}: {cause}."));
    Ok(code)
}

pub(super) fn print_outlook(outlook: &Outlook) {
    if outlook.has_news && !outlook.mail_waits {
        out::note("NOTICE: there is word for you. Run ready_for_next.sh to read it.");
    }
    out::say(if outlook.mail_waits { "MAIL_WAITING" } else { "NO_TASK" });
}

pub(super) fn print_closed(project: &Project, seat: &Seat, closed: &Closed) {
    swarm::save_pane(project, seat);
    closed.items.iter().for_each(|path| out::say(&format!("COMPLETED: {}", path.display())));
    closed.batch.iter().for_each(|path| out::say(&format!("COMPLETED_BATCH: {}", path.display())));
    print_outlook(&closed.outlook);
}
