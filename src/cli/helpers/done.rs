//! `done_with_current`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::done::{self, Completion};
use crate::model::claim::Misfit;
use crate::model::team::Receive;
use crate::views::identity;

/// Finish the current task or batch, and say whether mail waits
#[derive(clap::Parser)]
#[command(name = "done_with_current", version, after_help = "Examples:\n  done_with_current.sh")]
pub(crate) struct Args {
    /// Override soft rules, for this reason
    #[arg(long, value_name = "REASON", allow_hyphen_values = true)]
    force: Option<String>,
}

pub(crate) fn run(args: Args) -> Exit {
    let project = common::project()?;
    let worker = identity::worker(&project)?;
    if worker.role.receive == Receive::Invalid {
        return common::invalid_mode();
    }
    match done::done(&project, worker, args.force.as_deref(), &out::note)? {
        Completion::Closed(closed) => common::print_closed(&project, worker, &closed),
        Completion::AlreadyCompleted(how) => {
            out::say(&format!("ALREADY_COMPLETED: {how}. Follow the next line."));
            common::print_outlook(&project, worker);
        }
        Completion::NothingCurrent => {
            let token = if worker.role.receive == Receive::Batch { "NO_CURRENT_BATCH" } else { "NO_CURRENT_TASK" };
            return common::stop(1, token, &[], "nothing is in process", "Run ready_for_next.sh.");
        }
        Completion::Misfit(misfit, paths) => {
            let token = match misfit {
                Misfit::BatchInTaskMode => "CURRENT_WORK_IS_BATCH",
                Misfit::SingleInBatchMode => "CURRENT_WORK_IS_SINGLE_TASK",
                _ => "AMBIGUOUS_TASK_STATE",
            };
            return common::stop(2, token, &paths, &misfit.to_string(), common::MEND);
        }
    }
    Ok(0)
}
