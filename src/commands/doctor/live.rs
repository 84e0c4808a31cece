//! The daemon, whether each pane's input box is recognised, and whether each agent's tokens are counted.

use super::examination::{Examination, Health};
use crate::agents::client::Sight;
use crate::error::Result;
use crate::ops::daemon_control;
use crate::views::budget::BudgetView;
use crate::views::live::DEAD_DAEMON;
use crate::views::panes::{self, Panes, Seen};

pub(super) fn daemon(exam: &mut Examination) -> Result<()> {
    let store = &exam.project.store;
    if store.daemon_is_dead() {
        exam.found("daemon", DEAD_DAEMON, || {
            if store.is_up() { daemon_control::start(store) } else { store.clear_daemon() }
        });
    } else if !store.daemon_is_running() {
        exam.report("daemon", Health::Ok, "not started; mail flows without it, and nobody is woken", None);
    }
    Ok(())
}

pub(super) fn panes(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    let panes = Panes::look(project)?;
    for worker in project.team.workers() {
        let role = &worker.name;
        let Some(Seen { look, .. }) = panes.of(worker) else { continue };
        let (health, next) = match &look.sight {
            Sight::Gone(why) => {
                exam.report("panes", Health::Fault, format!("{role}: {why}"), Some(format!("swarmctl restart {role}")));
                continue;
            }
            Sight::Unknown => {
                let set = format!(
                    "set `prompt` under [agent.{}] in .swarmforge/config.toml to what its input row starts with",
                    worker.role.agent
                );
                (Health::Fault, Some(format!("Look with `swarmctl attach {role}`, and {set}.")))
            }
            Sight::Dialog | Sight::Barred(_) | Sight::Draft => (Health::Note, Some(format!("swarmctl attach {role}"))),
            Sight::Ready | Sight::Busy => (Health::Ok, None),
        };
        exam.report("panes", health, format!("{role}: its pane {}", look.sight.describe()), next);
        if let Some(why) = panes::unguarded(project, worker)
            && look.sight != Sight::Dialog
        {
            exam.report("panes", Health::Note, format!("{role} is unguarded until it commits: {why}"), None);
        }
    }
    Ok(())
}

pub(super) fn budget(exam: &mut Examination) -> Result<()> {
    let budget = BudgetView::of(exam.project, &exam.project.store.read_state()?)?;
    for unmeasured in budget.iter().flat_map(|budget| &budget.unmeasured) {
        exam.report("budget", Health::Note, unmeasured.to_string(), None);
    }
    Ok(())
}
