//! Who is acting: a role, or the operator.

use std::path::Path;

use super::mailbox;
use super::project::Project;
use crate::error::{Error, Result};
use crate::format::roster::Seat;
use crate::git::Checkout;
use crate::model::ids::OPERATOR;
use crate::text;

pub(crate) const ROLE_VARIABLE: &str = "SWARMFORGE_ROLE";

fn declared() -> Option<String> {
    Some(std::env::var_os(ROLE_VARIABLE)?.to_string_lossy().trim().to_owned()).filter(|name| !name.is_empty())
}

fn declared_seat<'p>(project: &'p Project, name: &str) -> Result<&'p Seat> {
    project.seat(name).map_err(|error| {
        error.hint(format!("The name comes from {ROLE_VARIABLE}: correct it, or `unset {ROLE_VARIABLE}`."))
    })
}

/// The roles of the worktree that a directory lies in. A submodule belongs to the worktree around it.
fn residents<'p>(project: &'p Project, dir: &Path) -> Vec<&'p Seat> {
    let common = || Checkout::at(project.root()).map(|root| root.common);
    for dir in dir.ancestors() {
        let seats: Vec<_> = project.roster.seats().iter().filter(|seat| seat.path == dir).collect();
        if !seats.is_empty() || Checkout::at(dir).is_some_and(|checkout| Some(checkout.common) == common()) {
            return seats;
        }
    }
    Vec::new()
}

/// The role on whose behalf a helper runs.
pub(crate) fn role(project: &Project) -> Result<&Seat> {
    let dir = Project::current_dir()?;
    match declared() {
        Some(name) => declared_seat(project, &name),
        None => residents(project, &dir).first().copied().ok_or_else(|| {
            let example = project.roster.master();
            Error::failed(format!("no role works in {}, and {ROLE_VARIABLE} is not set", dir.display())).hint(format!(
                "Run it in a role's worktree (`cd {}`), or set {ROLE_VARIABLE}={}.",
                example.path.display(),
                example.role
            ))
        }),
    }
}

/// Who commits or edits in a directory. `None` is the operator.
pub(crate) fn actor<'p>(project: &'p Project, dir: &Path) -> Result<Option<&'p Seat>> {
    match declared() {
        Some(name) if text::same_name(&name, OPERATOR) => return Ok(None),
        Some(name) => return declared_seat(project, &name).map(Some),
        None => {}
    }
    // The operator shares the main checkout, so a role there is taken to act only while it has reason to.
    for seat in residents(project, dir) {
        let is_busy = || {
            let delegates = project.store.state()?.delegations_by(&seat.role).next().is_some();
            Ok::<_, Error>(delegates || !mailbox::work(project, seat)?.items.is_empty())
        };
        if seat.path != project.root() || (!project.store.was_started(&seat.role) && is_busy()?) {
            return Ok(Some(seat));
        }
    }
    Ok(None)
}

/// Keeps an agent from deciding what is the operator's to decide.
pub(crate) fn require_operator(command: &str) -> Result<()> {
    let Some(name) = declared().filter(|name| !text::same_name(name, OPERATOR)) else { return Ok(()) };
    Err(Error::refused(format!(
        "`swarmctl {command}` is for the operator, and {ROLE_VARIABLE} names the role '{}'",
        text::excerpt(&name, 64)
    ))
    .hint(
        "An agent asks with `pack_dashboard_request.sh clarify FILE`. The operator uses a shell without that variable.",
    ))
}
