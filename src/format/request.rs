//! A `.request` file.

use super::headers::Headers;
use crate::model::ids::WorkerName;
use crate::model::request::{Request, Topic};
use crate::time;

const KNOWN: [&str; 12] = [
    "id",
    "status",
    "role",
    "to",
    "created_at",
    "updated_at",
    "response",
    "replied_by",
    "task_id",
    "task",
    "task_ids",
    "task_names",
];

/// A request that is not answered; its folder tells the caller whether it is. A file without headers is still
/// somebody's question, so all of it becomes the text.
pub(crate) fn parse(topic: Topic, id: &str, source: &str) -> Request {
    let (headers, body) = Headers::parse(source).unwrap_or((Headers::default(), source));
    Request {
        id: id.to_owned(),
        topic,
        worker: headers.get("role").map(WorkerName::as_written),
        to: headers.get("to").map(WorkerName::as_written),
        tasks: headers.tasks(),
        created_at: headers.typed("created_at"),
        updated_at: headers.typed("updated_at"),
        text: body.trim().to_owned(),
        response: headers.get("response").map(unescape),
        replied_by: headers.get("replied_by").map(WorkerName::as_written),
        done: false,
        unknown: headers.0.into_iter().filter(|(name, _)| !KNOWN.contains(&name.as_str())).collect(),
    }
}

pub(crate) fn render(request: &Request) -> String {
    let mut headers = Headers::default();
    headers.set("id", &request.id);
    headers.set("status", request.status());
    headers.set_some("role", request.worker.as_ref());
    headers.set_some("to", request.to.as_ref());
    headers.set_some("created_at", request.created_at.map(time::iso));
    headers.set_some("updated_at", request.updated_at.map(time::iso));
    let response = request.response.as_ref().filter(|text| !text.is_empty());
    headers.set_some("response", response.map(|text| text.replace('\\', r"\\")));
    headers.set_some("replied_by", request.replied_by.as_ref());
    headers.set_first_task(&request.tasks);
    headers.set_task_lists(&request.tasks);
    headers.0.extend(request.unknown.clone());
    headers.render(&request.text)
}

fn unescape(text: &str) -> String {
    let parts = text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\t", "\t"));
    parts.collect::<Vec<_>>().join("\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backslashes_newlines_and_unknown_headers_read_back() {
        let mut request = parse(Topic::Question, "clar-1", "role: coder\nmood: calm\ntask: t\n\nWhich?\n\nA or B");
        request.answer("C:\\new\\\nsecond line", "2026-01-02T03:04:05.000006Z".parse().unwrap());
        let file = render(&request);
        assert!(file.contains(r"response: C:\\new\\\nsecond line") && file.contains("\nmood: calm\n"));
        assert_eq!(Request { done: true, ..parse(Topic::Question, "clar-1", &file) }, request);
    }
}
