//! The form that messages and requests share: `name: value` lines, an empty line, a body.

use std::str::FromStr;

use crate::error::Result;
use crate::model::ids::{TaskId, TaskName, TaskRef};
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Headers(pub(crate) Vec<(String, String)>);

impl Headers {
    /// The headers and the body. Any header may be missing, but a file that was cut short or has none is refused.
    pub(crate) fn parse(source: &str) -> Result<(Self, &str), String> {
        if source.contains('\0') {
            return Err("the file holds binary data".into());
        }
        let source = source.trim_start_matches('\n');
        let mut headers = Vec::new();
        let mut body = source;
        for (line, number) in source.split_inclusive('\n').zip(1..) {
            body = &body[line.len()..];
            if line.trim().is_empty() {
                break;
            }
            let header = line.split_once(':').filter(|(name, _)| !name.is_empty() && !name.contains(' '));
            let Some((name, value)) = header else {
                return Err(format!("line {number} is not a `name: value` header"));
            };
            if !line.ends_with('\n') {
                return Err(format!("the file ends in the middle of line {number}"));
            }
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
        if headers.is_empty() {
            return Err("the file is empty".into());
        }
        Ok((Self(headers), body))
    }

    pub(crate) fn render(&self, body: &str) -> String {
        let lines = text::join(self.0.iter().map(|(name, value)| format!("{name}: {value}\n")), "");
        let end = if body.is_empty() || body.ends_with('\n') { "" } else { "\n" };
        format!("{lines}\n{body}{end}")
    }

    /// The header's value, even an empty one.
    pub(crate) fn raw(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// An empty header counts as missing.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    /// So does one that is not of this type.
    pub(crate) fn typed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// The items of a comma-joined header.
    pub(crate) fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    /// Replaces the header in place, or appends it.
    pub(crate) fn set(&mut self, name: &str, value: impl ToString) {
        let value = text::one_line(value.to_string().trim()).into_owned();
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some(header) => header.1 = value,
            None => self.0.push((name.to_owned(), value)),
        }
    }

    pub(crate) fn set_some(&mut self, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }

    /// The task in `task_id` and `task`, then any others in `task_ids` and `task_names`.
    pub(crate) fn tasks(&self) -> Vec<TaskRef> {
        let task = |id: &str, name: &str| TaskRef { id: TaskId::as_written(id), name: TaskName::as_written(name) };
        let unescape = |item: &str| item.replace("%2C", ",").replace("%25", "%");
        let first = self.get("task_id").or(self.get("task")).map(|id| task(id, self.get("task").unwrap_or(id)));
        let mut tasks = Vec::from_iter(first);
        let mut names = self.list("task_names");
        for id in self.list("task_ids") {
            let other = task(&unescape(id), &unescape(names.next().unwrap_or(id)));
            if !tasks.contains(&other) {
                tasks.push(other);
            }
        }
        // SwarmForge lists a batch as `["x" "y"]`, where a comma counts as a space.
        let batch = self.get("batch_task_ids").unwrap_or_default().trim_matches(['[', ']']).replace("\",", "\" ");
        for id in shlex::split(&batch).unwrap_or_default() {
            if tasks.iter().all(|known| known.id.as_str() != id) {
                tasks.push(task(&id, &id));
            }
        }
        tasks
    }

    pub(crate) fn set_first_task(&mut self, tasks: &[TaskRef]) {
        if let Some(first) = tasks.first() {
            self.set("task_id", &first.id);
            self.set("task", &first.name);
        }
    }

    /// Lists the tasks, if there are several.
    pub(crate) fn set_task_lists(&mut self, tasks: &[TaskRef]) {
        let escape = |item: &str| item.replace('%', "%25").replace(',', "%2C");
        if tasks.len() > 1 {
            self.set("task_ids", text::join(tasks.iter().map(|task| escape(task.id.as_str())), ","));
            self.set("task_names", text::join(tasks.iter().map(|task| escape(task.name.as_str())), ","));
        }
    }
}
