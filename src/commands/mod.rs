//! One file or folder for each command. Each gathers facts, decides, commits a transaction and returns what it did. None
//! imports another: what two of them share is in `ops`.

pub(crate) mod allow;
pub(crate) mod anchor;
pub(crate) mod answer;
pub(crate) mod approve;
pub(crate) mod ask;
pub(crate) mod attach;
pub(crate) mod cancel;
pub(crate) mod client_hook;
pub(crate) mod commit;
pub(crate) mod confirm;
pub(crate) mod doctor;
pub(crate) mod done;
pub(crate) mod hotfix;
pub(crate) mod init;
pub(crate) mod land;
pub(crate) mod merge;
pub(crate) mod new_task;
pub(crate) mod pause;
pub(crate) mod ready;
pub(crate) mod reassign;
pub(crate) mod recall;
pub(crate) mod reopen;
pub(crate) mod reply;
pub(crate) mod restore;
pub(crate) mod retry;
pub(crate) mod revert;
pub(crate) mod say;
pub(crate) mod send;
pub(crate) mod set_task;
pub(crate) mod skip;
pub(crate) mod start_task;
pub(crate) mod sync;
pub(crate) mod uninstall;
pub(crate) mod up;
pub(crate) mod verify;
