//! `done_with_current`.

use super::{common, receive};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::format::roster::Receive;
use crate::ops::finish::{self, Outcome};
use crate::views::identity;
use crate::views::mailbox::Misfit;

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
    let seat = identity::role(&project)?;
    if seat.receive == Receive::Invalid {
        return receive::invalid_mode();
    }
    match finish::done(&project, seat, args.force.as_deref(), &out::note)? {
        Outcome::Closed(closed) => common::print_closed(&project, seat, &closed),
        Outcome::AlreadyCompleted(how, outlook) => {
            out::say(&format!("ALREADY_COMPLETED: {how}. Follow the next line."));
            common::print_outlook(&outlook);
        }
        Outcome::NothingCurrent => {
            let token = if seat.receive == Receive::Batch { "NO_CURRENT_BATCH" } else { "NO_CURRENT_TASK" };
            return common::stop(1, token, &[], "nothing is in process", "Run ready_for_next.sh.");
        }
        Outcome::Misfit(misfit, paths) => {
            let token = match misfit {
                Misfit::BatchInTaskMode => "CURRENT_WORK_IS_BATCH",
                Misfit::SingleInBatchMode => "CURRENT_WORK_IS_SINGLE_TASK",
                Misfit::Ambiguous(_) => "AMBIGUOUS_TASK_STATE",
            };
            return common::stop(2, token, &paths, misfit.describe(), common::MEND);
        }
    }
    Ok(0)
}
