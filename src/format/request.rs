//! A `.request` file: an agent's question to the operator, or the operator's chat to the master.

use jiff::Timestamp;
use serde::Serialize;

use super::message::Message;
use crate::{text, time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Request {
    pub(crate) id: String,
    /// Who asks. Chat has none.
    pub(crate) role: Option<String>,
    pub(crate) created_at: Option<Timestamp>,
    pub(crate) updated_at: Option<Timestamp>,
    pub(crate) text: String,
    pub(crate) response: Option<String>,
    pub(crate) done: bool,
}

impl Request {
    pub(crate) fn new(prefix: &str, role: Option<String>, text: &str, now: Timestamp) -> Self {
        let id = format!("{prefix}-{}", time::fine(now));
        Self {
            id,
            role,
            created_at: Some(now),
            updated_at: None,
            text: text.trim().into(),
            response: None,
            done: false,
        }
    }

    /// A file without headers is still somebody's question, so all of it becomes the text.
    pub(crate) fn parse(id: &str, source: &str, done: bool) -> Self {
        let file = Message::parse(source).ok();
        let header = |name| file.as_ref().and_then(|file| file.get(name));
        Self {
            id: id.to_owned(),
            role: header("role").map(String::from),
            created_at: header("created_at").and_then(|at| at.parse().ok()),
            updated_at: header("updated_at").and_then(|at| at.parse().ok()),
            text: file.as_ref().map_or(source, |file| &file.body).trim().to_owned(),
            response: header("response").map(unescape),
            done,
        }
    }

    pub(crate) fn answer(&mut self, response: &str, now: Timestamp) {
        // The header has escapes only for line breaks and tabs.
        let response = text::inert(response.trim()).into_owned();
        (self.response, self.updated_at, self.done) = (Some(response), Some(now), true);
    }

    pub(crate) fn status(&self) -> &'static str {
        if self.done { "done" } else { "pending" }
    }

    pub(crate) fn render(&self) -> String {
        let mut file = Message::default();
        file.set("id", &self.id).set("status", self.status());
        let response = self.response.as_ref().filter(|text| !text.is_empty());
        let optional = [
            ("role", self.role.clone()),
            ("created_at", self.created_at.map(time::iso)),
            ("updated_at", self.updated_at.map(time::iso)),
            ("response", response.map(|text| text.replace('\\', r"\\"))),
        ];
        for (name, value) in optional {
            if let Some(value) = value {
                file.set(name, value);
            }
        }
        file.body = self.text.clone();
        file.render()
    }
}

fn unescape(text: &str) -> String {
    let parts = text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\t", "\t"));
    parts.collect::<Vec<_>>().join("\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backslashes_and_newlines_in_a_response_read_back() {
        let now = "2026-01-02T03:04:05.000006Z".parse().unwrap();
        let mut request = Request::new("clar", Some("coder".into()), "Which?\n\nA or B", now);
        request.answer("C:\\new\\\nsecond line", now);
        assert!(request.render().contains(r"response: C:\\new\\\nsecond line"));
        assert_eq!(Request::parse(&request.id, &request.render(), true), request);
    }
}
