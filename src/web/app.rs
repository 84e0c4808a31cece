//! What every request shares.

use jiff::Timestamp;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::address::Links;
use super::runs::Runs;
use crate::model::ids::WorkerName;

/// How many outcomes of actions are kept for the pages that follow them.
const KEPT_REPORTS: usize = 32;

pub(super) struct App {
    pub(super) root: PathBuf,
    pub(super) port: u16,
    pub(super) links: Links,
    /// An outcome travels to the next page by its number, so that no URL can put words into the dashboard's mouth.
    pub(super) reports: Mutex<VecDeque<(u64, Vec<String>)>>,
    pub(super) runs: Runs,
    /// When the operator last looked at each worker's chat.
    pub(super) chat_seen: Mutex<BTreeMap<WorkerName, Timestamp>>,
}

impl App {
    pub(super) fn chat_seen(&self) -> MutexGuard<'_, BTreeMap<WorkerName, Timestamp>> {
        self.chat_seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn keep_report(&self, lines: Vec<String>) -> u64 {
        let mut reports = self.reports.lock().unwrap_or_else(PoisonError::into_inner);
        let number = reports.front().map_or(1, |(last, _)| last + 1);
        reports.push_front((number, lines));
        reports.truncate(KEPT_REPORTS);
        number
    }

    pub(super) fn report(&self, number: u64) -> Option<Vec<String>> {
        let reports = self.reports.lock().unwrap_or_else(PoisonError::into_inner);
        reports.iter().find(|(own, _)| *own == number).map(|(_, lines)| lines.clone())
    }
}
