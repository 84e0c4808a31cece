//! Pools, routes, waiting cards, subtasks and phases.

mod card_types;
mod levels;
mod pools;
mod questions;
mod routes;
mod subtasks;
mod waiting;

use std::fs;

use serde_json::Value;

use crate::fixture::{OP, Ran, Swarm};
use crate::task_branches::TASK_BRANCHES;

impl Swarm {
    /// With task branches. Rows are `role [workers]`.
    pub fn team(rows: &[&str], settings: &str) -> Self {
        let swarm = Self::repo();
        swarm.roster(rows);
        swarm.settings(&format!("{TASK_BRANCHES}{settings}"));
        swarm.sh(OP, "swarmctl init && git add -A && git commit -qm Swarm").ok();
        swarm
    }

    pub fn roster(&self, rows: &[&str]) {
        self.write(OP, "roles.tsv", format!("role\tworkers\n{}\n", rows.join("\n").replace(' ', "\t")));
    }

    /// Claims the task, commits one file, and hands on.
    #[track_caller]
    pub fn works(&self, who: &str, task: &str, path: &str) -> Ran {
        let claim = self.claims(who, task);
        self.commit(who, path, &format!("{task} by {who}\n")).ok();
        self.hand_on(who).ok();
        claim
    }

    /// Asks a question, and returns its id.
    #[track_caller]
    pub fn asks(&self, who: &str) -> String {
        let asked =
            self.sh(who, "mkdir -p tmp && echo 'Which colour?' > tmp/q && pack_dashboard_request clarify tmp/q");
        asked.ok().out.trim().to_owned()
    }

    /// Claims the task, and hands it on as it is.
    #[track_caller]
    pub fn passes(&self, who: &str, task: &str) -> Ran {
        let claim = self.claims(who, task);
        self.hand_on(who).ok();
        claim
    }

    /// Each part is a name, and any options.
    #[track_caller]
    pub fn splits(&self, who: &str, parent: &str, parts: &[&str]) {
        for part in parts {
            self.sh(who, &format!("swarmctl task new {part} --parent {parent}")).ok();
        }
    }

    #[track_caller]
    pub fn is_idle(&self, who: &str) {
        assert_eq!(self.next(who).ok().out, "NO_TASK\n", "{who}");
    }

    /// A worker's entry in `status --json`.
    #[track_caller]
    pub fn worker(&self, name: &str) -> Value {
        let role = self.role(name.split(['_', '@']).next().unwrap());
        role["workers"].as_array().unwrap().iter().find(|entry| entry["worker"] == name).expect(name).clone()
    }

    /// Runs a line that must fail with these words and a next command, and leave the board and the journal alone.
    #[track_caller]
    pub fn refuses(&self, who: &str, line: &str, words: &str) -> Ran {
        let stored =
            || ["board/tasks.tsv", "journal.jsonl"].map(|file| fs::read(self.root.join(".swarmforge").join(file)).ok());
        let before = stored();
        let ran = self.sh(who, line).warns(words).warns("Next: ");
        assert!(matches!(ran.code, Some(1 | 2)), "{ran:#?}");
        assert!(before == stored(), "`{line}` has changed something");
        ran
    }
}

impl Ran {
    /// The command that ends the first printed line that holds these words.
    #[track_caller]
    pub fn command_after(&self, words: &str) -> String {
        let all = self.all();
        let line = all.lines().find(|line| line.contains(words)).unwrap_or_else(|| panic!("no {words:?} in {self:#?}"));
        let start = ["swarmctl ", "swarm_handoff.sh", "done_with_current.sh", "pack_dashboard_request.sh"]
            .iter()
            .find_map(|name| line.find(name));
        line[start.expect(line)..].to_owned()
    }
}
