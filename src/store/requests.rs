//! Questions to the operator, and the operator's chat.

use std::path::PathBuf;

use super::tx::Tx;
use super::{Store, files};
use crate::error::Result;
use crate::format::request::Request;
use crate::text::MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Question,
    Chat,
}

impl Store {
    fn requests_dir(&self, topic: Topic, done: bool) -> PathBuf {
        let topic = if topic == Topic::Question { "clarifications" } else { "requests" };
        self.path("dashboard").join(topic).join(if done { "done" } else { "pending" })
    }

    fn request_path(&self, topic: Topic, done: bool, id: &str) -> PathBuf {
        self.requests_dir(topic, done).join(format!("{id}.request"))
    }

    pub(crate) fn request(&self, topic: Topic, done: bool, id: &str) -> Result<Option<Request>> {
        if id.contains(['/', '\0']) || id.len() > 200 {
            return Ok(None);
        }
        Ok(files::read_text(&self.request_path(topic, done, id), 16 * MIB)?.map(|text| Request::parse(id, &text, done)))
    }

    /// Oldest first.
    pub(crate) fn requests(&self, topic: Topic, done: bool) -> Result<Vec<Request>> {
        let listed = files::list_files(&self.requests_dir(topic, done), "request")?;
        let ids = listed.iter().filter_map(|path| path.file_stem()?.to_str());
        ids.filter_map(|id| self.request(topic, done, id).transpose()).collect()
    }
}

impl Tx<'_> {
    /// Stores a request, and takes an answered one out of `pending`.
    pub(crate) fn put_request(&mut self, topic: Topic, request: &Request) {
        self.write(self.store.request_path(topic, request.done, &request.id), request.render());
        if request.done {
            self.remove_current(&self.store.request_path(topic, false, &request.id));
        }
    }
}
