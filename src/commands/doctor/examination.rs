//! One run of the doctor: what it has found, and whether it mends that.

use serde::Serialize;

use crate::error::Result;
use crate::git::hooks::Mode;
use crate::views::project::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Health {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    Fixed,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Diagnosis {
    pub(crate) area: &'static str,
    pub(crate) health: Health,
    pub(crate) detail: String,
    pub(crate) next: Option<String>,
}

pub(super) struct Examination<'a> {
    pub(super) project: &'a Project,
    pub(super) mode: Mode,
    pub(super) findings: Vec<Diagnosis>,
}

impl Examination<'_> {
    pub(super) fn report(
        &mut self,
        area: &'static str,
        health: Health,
        detail: impl Into<String>,
        next: Option<String>,
    ) {
        self.findings.push(Diagnosis { area, health, detail: detail.into(), next });
    }

    /// A fault that `--fix` mends with `mend`.
    pub(super) fn found(&mut self, area: &'static str, detail: impl Into<String>, mend: impl FnOnce() -> Result<()>) {
        let detail = detail.into();
        if self.mode == Mode::Look {
            return self.report(area, Health::Fault, detail, Some("swarmctl doctor --fix".into()));
        }
        match mend() {
            Ok(()) => self.report(area, Health::Fixed, detail, None),
            Err(error) => {
                self.report(
                    area,
                    Health::Fault,
                    format!("{detail}; {}", error.message()),
                    error.hints.first().cloned(),
                );
            }
        }
    }

    /// Runs one area's checks. An error in them is a fault of that area, and the others are still looked at.
    pub(super) fn area(&mut self, area: &'static str, healthy: &str, check: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = check(self) {
            self.report(area, Health::Fault, error.message(), error.hints.first().cloned());
        }
        if !self.findings.iter().any(|finding| finding.area == area) {
            self.report(area, Health::Ok, healthy, None);
        }
    }
}
