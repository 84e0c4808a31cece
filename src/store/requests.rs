//! Questions to the operator, and chat.

use std::path::{Path, PathBuf};

use super::disk::Store;
use super::tx::Tx;
use crate::error::Result;
use crate::format::request;
use crate::model::mail;
use crate::model::notice::NoticeKind;
use crate::model::request::{Request, Topic};
use crate::model::team::Worker;
use crate::text::MIB;

const PENDING: &str = "pending";
const ANSWERED: &str = "done";

impl Store {
    fn requests_dir(&self, topic: Topic, folder: &str) -> PathBuf {
        let topic = match topic {
            Topic::Question => "clarifications",
            Topic::Chat => "requests",
        };
        self.path("dashboard").join(topic).join(folder)
    }

    fn request_path(&self, topic: Topic, folder: &str, id: &str) -> PathBuf {
        self.requests_dir(topic, folder).join(format!("{id}.request"))
    }

    fn read_request(&self, topic: Topic, folder: &str, file: &Path) -> Result<Option<Request>> {
        let parse =
            |text: String| Request { done: folder == ANSWERED, ..request::parse(topic, &mail::stem_of(file), &text) };
        Ok(self.read_text(file, 16 * MIB)?.map(parse))
    }

    /// The request with exactly this id, answered or not.
    pub(crate) fn request(&self, topic: Topic, id: &str) -> Result<Option<Request>> {
        if id.contains(['/', '\0']) || id.len() > 200 {
            return Ok(None);
        }
        match self.read_request(topic, PENDING, &self.request_path(topic, PENDING, id))? {
            Some(request) => Ok(Some(request)),
            None => self.read_request(topic, ANSWERED, &self.request_path(topic, ANSWERED, id)),
        }
    }

    fn requests_in(&self, topic: Topic, folder: &str) -> Result<Vec<Request>> {
        let files = self.list_files(&self.requests_dir(topic, folder), "request")?;
        files.iter().filter_map(|file| self.read_request(topic, folder, file).transpose()).collect()
    }

    /// Oldest first.
    pub(crate) fn pending_requests(&self, topic: Topic) -> Result<Vec<Request>> {
        self.requests_in(topic, PENDING)
    }

    /// The pending ones, then the answered ones.
    pub(crate) fn all_requests(&self, topic: Topic) -> Result<Vec<Request>> {
        Ok([self.requests_in(topic, PENDING)?, self.requests_in(topic, ANSWERED)?].concat())
    }

    /// Whether the worker waits for the answer to a question.
    pub(crate) fn has_asked(&self, worker: &Worker) -> Result<bool> {
        Ok(self.pending_requests(Topic::Question)?.iter().any(|question| question.is_from(worker)))
    }
}

impl Tx<'_> {
    /// Stores a request, and takes an answered one out of the pending ones.
    pub(crate) fn put_request(&mut self, request: &Request) {
        let pending = self.store.request_path(request.topic, PENDING, &request.id);
        if request.done {
            self.store.write(&self.store.request_path(request.topic, ANSWERED, &request.id), request::render(request));
            self.store.remove(&pending);
            for worker in self.state.workers.values_mut() {
                worker.notices.retain(|notice| notice.kind != NoticeKind::Question || !notice.is_about(&request.id));
            }
        } else {
            self.store.write(&pending, request::render(request));
        }
    }
}
