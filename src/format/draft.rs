//! A draft, read the way agents really write one.

use super::fault::Fault;
use super::message::{GIT_HANDOFF, NOTE};
use crate::model::ids::{MAX_LINE, Priority, RoleName};
use crate::model::team::Team;
use crate::text;

const GIT_HEADERS: [&str; 6] = ["type", "to", "priority", "task", "task_id", "commit"];
const NOTE_HEADERS: [&str; 4] = ["type", "to", "priority", "message"];
const RESERVED: [&str; 11] = [
    "card_type",
    "id",
    "from",
    "role",
    "recipient",
    "created_at",
    "enqueued_at",
    "dequeued_at",
    "completed_at",
    "task_base_commit",
    "non-forwarding",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Draft {
    /// The note's text. `None` for a git handoff.
    pub(crate) note: Option<String>,
    pub(crate) is_git: bool,
    pub(crate) to: Vec<RoleName>,
    pub(crate) priority: Priority,
    pub(crate) task: Option<String>,
    pub(crate) task_id: Option<String>,
    /// What was replaced or dropped.
    pub(crate) notices: Vec<String>,
    /// The draft can be sent only when this is empty.
    pub(crate) faults: Vec<Fault>,
    /// The headers whose values are among the faults.
    rejected: Vec<String>,
}

struct Header {
    line: usize,
    name: String,
    value: String,
}

fn is_known(name: &str) -> bool {
    GIT_HEADERS.contains(&name) || NOTE_HEADERS.contains(&name)
}

fn unquote(value: &str) -> &str {
    let value = value.trim();
    let inside =
        [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')].into_iter().find_map(|(open, close)| {
            value.strip_prefix(open)?.strip_suffix(close).filter(|inside| !inside.contains(close))
        });
    inside.map_or(value, str::trim)
}

fn split_header(line: &str) -> Option<(String, &str)> {
    let (name, value) = line.split_once(':')?;
    let name = name.trim().to_lowercase();
    (!name.contains(char::is_whitespace)).then(|| (name, unquote(value)))
}

impl Draft {
    pub(crate) fn parse(source: &str, team: &Team, sender: &RoleName) -> Self {
        let mut draft = Self::default();
        let headers = draft.read_headers(source);
        let header = |name: &str| headers.iter().find(|header| header.name == name);

        let kind = header("type").map(|h| (h.line, h.value.to_lowercase().replace(['-', ' '], "_")));
        let allowed: &[&str] = match kind {
            Some((_, kind)) if kind == GIT_HANDOFF => &GIT_HEADERS,
            Some((_, kind)) if kind == NOTE => &NOTE_HEADERS,
            Some((line, kind)) => {
                let kind = text::excerpt(&kind, 40);
                draft.faults.push(Fault::at(line, format!("the type '{kind}' is neither git_handoff nor note")));
                &[]
            }
            None => {
                draft.missing("type");
                &[]
            }
        };
        draft.is_git = allowed == GIT_HEADERS;
        for other in headers.iter().filter(|h| !allowed.is_empty() && !allowed.contains(&h.name.as_str())) {
            let kind = if draft.is_git { GIT_HANDOFF } else { NOTE };
            draft.faults.push(Fault::at(other.line, format!("the header '{}' is not allowed in a {kind}", other.name)));
        }
        match header("to") {
            Some(to) => draft.read_recipients(to, team, sender),
            None => draft.missing("to"),
        }
        match header("priority").map(|h| (Priority::parse(&h.value), &h.value)) {
            Some((Some(priority), _)) => draft.priority = priority,
            Some((None, typed)) => {
                draft.notices.push(format!("priority '{}' is not 00 to 99, so 50 is used.", text::excerpt(typed, 20)));
            }
            None => {}
        }
        if header("commit").is_some() {
            draft.notices.push("the typed commit is ignored; the handoff carries this worktree's HEAD.".into());
        }
        for long in ["task", "message"].into_iter().filter_map(header).filter(|h| h.value.chars().count() > MAX_LINE) {
            let length = long.value.chars().count();
            draft
                .faults
                .push(Fault::at(long.line, format!("'{}' has {length} characters; the limit is 80", long.name)));
        }
        let value = |name| header(name).map(|header| header.value.clone());
        draft.task = value("task");
        draft.task_id = value("task_id");
        draft.note = value("message");
        if allowed == NOTE_HEADERS && draft.note.is_none() {
            draft.missing("message");
        }
        draft.faults.sort_by_key(|fault| fault.line.unwrap_or(usize::MAX));
        draft
    }

    /// A git handoff of the claimed task, to the roles in `to`. `None` is a task that has no next role.
    pub(crate) fn of_claim(to: Option<&str>, team: &Team, sender: &RoleName) -> Self {
        let mut draft = Self { is_git: true, ..Self::default() };
        match to {
            Some(to) => draft.read_recipients(&Header { line: 0, name: "to".into(), value: to.into() }, team, sender),
            None => draft.faults.push(Fault::new(
                "no role is next: finish the task with done_with_current.sh, or name one with --to ROLE",
            )),
        }
        for fault in &mut draft.faults {
            fault.line = None;
        }
        draft
    }

    pub(crate) fn missing(&mut self, name: &str) {
        // A header with a bad value has been reported already.
        if !self.rejected.iter().any(|rejected| rejected == name) {
            self.faults.push(Fault::new(format!("Missing required header '{name}'")));
        }
    }

    fn read_headers(&mut self, source: &str) -> Vec<Header> {
        let mut headers: Vec<Header> = Vec::new();
        let mut started = false;
        let mut after_gap = false;
        for (text, line) in source.lines().map(str::trim).zip(1..) {
            if text.is_empty() || text.starts_with("```") || text.starts_with("~~~") || text == "---" {
                after_gap = started;
                continue;
            }
            let Some((name, value)) = split_header(text).filter(|(name, _)| !after_gap || is_known(name)) else {
                if !started {
                    self.notices.push(format!("line {line} is not a header and is dropped."));
                    continue;
                }
                self.notices.push(format!("the body, from line {line} on, is dropped; the helper writes the payload."));
                break;
            };
            started = true;
            after_gap = false;
            let shown = text::excerpt(&name, 40);
            let fault = if RESERVED.contains(&name.as_str()) {
                format!("the header '{name}' is reserved; the helper writes it")
            } else if !is_known(&name) {
                format!("unknown header '{shown}'")
            } else if value.is_empty() {
                format!("the header '{name}' is empty")
            } else if value
                .split(',')
                .any(|item| (if name == "to" { item.trim() } else { item }).contains(text::is_active))
            {
                format!("the header '{name}' holds a control character")
            } else if headers.iter().any(|header| header.name == name) {
                format!("the header '{name}' is repeated")
            } else {
                headers.push(Header { line, name, value: value.to_owned() });
                continue;
            };
            self.faults.push(Fault::at(line, fault));
            self.rejected.push(name);
            if self.faults.len() == 50 {
                break;
            }
        }
        self.notices.truncate(10);
        headers
    }

    fn read_recipients(&mut self, to: &Header, team: &Team, sender: &RoleName) {
        let list = to.value.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(&to.value);
        for name in list.split(',').map(unquote) {
            let fault = match team.role(&RoleName::as_written(name)).map(|role| &role.name) {
                None if name.is_empty() => "'to' has an empty recipient".into(),
                None => {
                    format!("unknown recipient '{}'{}", text::excerpt(name, 64), text::suggest(name, team.role_names()))
                }
                Some(role) if role == sender => format!("'{role}' is you; a role cannot send to itself"),
                Some(role) if self.to.contains(role) => format!("the recipient '{role}' is repeated"),
                Some(role) => {
                    self.to.push(role.clone());
                    continue;
                }
            };
            self.faults.push(Fault::at(to.line, fault));
            if self.faults.len() >= 50 {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str) -> Draft {
        let (_, team) = crate::format::team::for_tests("role\na\nb\nQA\n", "");
        Draft::parse(source, &team, &RoleName::parse("a").unwrap())
    }

    #[test]
    fn loose_drafts_read_like_the_clean_one() {
        let clean = read("type: git_handoff\nto: b,QA\npriority: 05\ntask: fix it\n");
        assert_eq!((clean.faults.len(), clean.to.len()), (0, 2));
        for source in [
            "\n\n  Type : GIT_HANDOFF  \nTO:B, qa\npriority: 5\ntask:\t\"fix it\"",
            "```text\ntype: git_handoff\nto: \"b\", 'QA'\n\npriority: '05'\n\ntask: fix it\n```\n",
        ] {
            assert_eq!(read(source), clean, "{source}");
        }
    }

    #[test]
    fn what_is_replaced_or_dropped_gets_a_notice() {
        let draft = read("type: git_handoff\nto: b\npriority: high\ncommit: abc\ntask: t\n\nSummary: done\nto: QA\n");
        assert_eq!((draft.faults.len(), draft.notices.len(), draft.to.len()), (0, 3, 1));
    }

    #[test]
    fn all_faults_come_at_once_with_their_lines() {
        let draft = read("type: note\nto: a,bb,,b,B\nfrom: x\ncoverage: 9\ntask: t\nmessage: \x1b[2J\n");
        insta::assert_snapshot!(text::join(&draft.faults, "\n"), @r"
        line 2: 'a' is you; a role cannot send to itself
        line 2: unknown recipient 'bb' (nearest: 'b')
        line 2: 'to' has an empty recipient
        line 2: the recipient 'b' is repeated
        line 3: the header 'from' is reserved; the helper writes it
        line 4: unknown header 'coverage'
        line 5: the header 'task' is not allowed in a note
        line 6: the header 'message' holds a control character
        ");
    }

    #[test]
    fn lengths_count_characters() {
        let note = |length| read(&format!("type: note\nto: b\nmessage: {}\n", "é".repeat(length))).faults.len();
        assert_eq!((note(80), note(81)), (0, 1));
    }
}
