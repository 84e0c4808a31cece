//! The mock's endpoints. Its state is one file beside the bare repository, so a test can put both back together.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::server::{Reply, Request};

pub const WEB: &str = "https://forge.test/acme/app";

#[derive(Default, Serialize, Deserialize)]
pub struct Pull {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
    /// The commit of its branch, for as long as it is open.
    pub head: String,
    pub is_closed: bool,
    pub merged_as: Option<String>,
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    /// Fields of its reply that a test sets.
    pub overrides: BTreeMap<String, Value>,
    /// The head and the base for which GitHub has begun to work out whether it can be merged.
    examined: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub pulls: Vec<Pull>,
    pub issues: BTreeMap<u64, Value>,
    /// Each by its commit.
    pub check_runs: BTreeMap<String, Vec<Value>>,
    pub statuses: BTreeMap<String, Vec<Value>>,
    /// The reply to every request whose method and path start so.
    pub failure: Option<(String, Reply)>,
    pub last_id: u64,
}

/// The folder of the state and of `remote.git`.
pub struct Api(pub PathBuf);

fn page(request: &Request, items: &[Value], wrap: impl Fn(Value) -> Value) -> Reply {
    let number = |name, default| request.parameter(name).map_or(default, |value| value.parse::<usize>().unwrap());
    let (page, size) = (number("page", 1), number("per_page", 30).min(100));
    let reply = Reply::new(200, wrap(items.iter().skip((page - 1) * size).take(size).cloned().collect()));
    let link =
        |page, relation| format!("Link: <https://forge.test/api/v3/repositories/1?page={page}>; rel=\"{relation}\"");
    match page {
        _ if page * size < items.len() => reply.with(link(page + 1, "next")),
        1 => reply,
        _ => reply.with(link(page - 1, "prev")),
    }
}

fn declined(message: &str) -> Reply {
    let errors = json!([{"resource": "PullRequest", "code": "custom", "message": message}]);
    Reply::new(
        422,
        json!({"message": "Validation Failed", "documentation_url": "https://docs.github.com/rest", "errors": errors}),
    )
}

/// As a list has it.
fn listed(number: usize, pull: &Pull) -> Value {
    json!({
        "number": number,
        "html_url": format!("{WEB}/pull/{number}"),
        "state": if pull.is_closed { "closed" } else { "open" },
        "title": pull.title,
        "body": pull.body,
        "draft": false,
        "head": {"ref": pull.branch, "sha": pull.head},
        "base": {"ref": pull.base},
        "merged_at": pull.merged_as.as_ref().map(|_| "2026-01-01T00:00:00Z"),
        // Until the merge, it is that of a trial.
        "merge_commit_sha": pull.merged_as.clone().unwrap_or("7".repeat(40)),
    })
}

impl Api {
    pub fn remote(&self) -> PathBuf {
        self.0.join("remote.git")
    }

    fn git(&self, args: &[&str]) -> Output {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.arg("-C").arg(self.remote()).args(args).output().unwrap()
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        let found = self.git(&["rev-parse", "--verify", "-q", &format!("refs/heads/{branch}")]);
        found.status.success().then(|| String::from_utf8(found.stdout).unwrap().trim().to_owned())
    }

    /// Runs `change` on the state as the repository's branches leave it. To delete a branch closes its pull request.
    pub fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let file: &Path = &self.0.join("state.json");
        let mut state: State =
            fs::read(file).map_or_else(|_| State::default(), |bytes| serde_json::from_slice(&bytes).unwrap());
        for pull in state.pulls.iter_mut().filter(|pull| !pull.is_closed) {
            match self.tip(&pull.branch) {
                Some(head) => pull.head = head,
                None => pull.is_closed = true,
            }
        }
        let result = change(&mut state);
        fs::write(file, serde_json::to_vec(&state).unwrap()).unwrap();
        result
    }

    pub fn answer(&self, state: &mut State, request: &Request) -> Reply {
        let Some(path) = request.path.strip_prefix("/repos/acme/app/") else { return Reply::error(404, "Not Found") };
        if let Some((start, reply)) = &state.failure
            && format!("{} {path}", request.method).starts_with(start)
        {
            return reply.clone();
        }
        let steps: Vec<_> = path.split('/').collect();
        let number = steps.get(1).and_then(|step| step.parse::<usize>().ok()).unwrap_or(0);
        let of_commit = |all: &BTreeMap<String, Vec<Value>>| all.get(steps[1]).cloned().unwrap_or_default();
        match (request.method.as_str(), &steps[..], state.pulls.get_mut(number.wrapping_sub(1))) {
            ("GET", ["pulls"], _) => {
                let branch = request.parameter("head").and_then(|head| head.strip_prefix("acme:"));
                let is_wanted = |pull: &Pull| {
                    branch.is_none_or(|branch| branch == pull.branch)
                        && (!pull.is_closed || request.parameter("state") == Some("all"))
                };
                let found = state.pulls.iter().enumerate().rev().filter(|(_, pull)| is_wanted(pull));
                page(request, &Vec::from_iter(found.map(|(index, pull)| listed(index + 1, pull))), |items| items)
            }
            ("POST", ["pulls"], _) => self.open(state, &request.body),
            ("GET", ["pulls", _], Some(pull)) => Reply::new(200, self.whole(number, pull)),
            ("PATCH", ["pulls", _], Some(pull)) => self.edit(number, pull, &request.body),
            ("GET", ["pulls", _, "reviews"], Some(pull)) => page(request, &pull.reviews, |items| items),
            ("GET", ["pulls", _, "comments"], Some(pull)) => page(request, &pull.comments, |items| items),
            ("GET", ["commits", _, "check-runs"], _) => {
                let runs = of_commit(&state.check_runs);
                page(request, &runs, |items| json!({"total_count": runs.len(), "check_runs": items}))
            }
            ("GET", ["commits", _, "status"], _) => {
                page(request, &of_commit(&state.statuses), |items| json!({"state": "pending", "statuses": items}))
            }
            ("GET", ["issues", _], _) if let Some(issue) = state.issues.get(&(number as u64)) => {
                Reply::new(200, issue.clone())
            }
            _ => Reply::error(404, "Not Found"),
        }
    }

    /// Whether it can be merged is unknown at the first request after a change.
    fn whole(&self, number: usize, pull: &mut Pull) -> Value {
        let base = self.tip(&pull.base).unwrap();
        let pair = format!("{} {base}", pull.head);
        let is_known = !pull.is_closed && std::mem::replace(&mut pull.examined, pair.clone()) == pair;
        let mergeable = is_known.then(|| self.git(&["merge-tree", "--write-tree", &base, &pull.head]).status.success());
        let mut reply = listed(number, pull);
        reply["merged"] = json!(pull.merged_as.is_some());
        reply["mergeable"] = json!(mergeable);
        reply["mergeable_state"] =
            json!(mergeable.map_or("unknown", |is_clean| if is_clean { "clean" } else { "dirty" }));
        reply.as_object_mut().unwrap().extend(pull.overrides.clone());
        reply
    }

    fn open(&self, state: &mut State, wanted: &Value) -> Reply {
        let field = |name: &str| wanted[name].as_str().unwrap().to_owned();
        let (branch, base, body) = (field("head"), field("base"), field("body"));
        let Some(head) = self.tip(&branch) else { return declined("The head is invalid.") };
        if state.pulls.iter().any(|pull| pull.branch == branch && !pull.is_closed) {
            return declined(&format!("A pull request already exists for acme:{branch}."));
        }
        if self.git(&["merge-base", "--is-ancestor", &head, &base]).status.success() {
            return declined(&format!("No commits between {base} and {branch}"));
        }
        if body.chars().count() > 65_536 {
            return declined("body is too long (maximum is 65536 characters)");
        }
        let mut pull = Pull { title: field("title"), body, branch, base, head, ..Pull::default() };
        let reply = self.whole(state.pulls.len() + 1, &mut pull);
        state.pulls.push(pull);
        Reply::new(201, reply)
    }

    fn edit(&self, number: usize, pull: &mut Pull, wanted: &Value) -> Reply {
        if wanted["state"] == "open" && self.tip(&pull.branch).as_ref() != Some(&pull.head) {
            return declined("state cannot be changed. The branch was force-pushed or recreated.");
        }
        pull.is_closed = wanted["state"].as_str().map_or(pull.is_closed, |state| state == "closed");
        for (field, name) in [(&mut pull.title, "title"), (&mut pull.body, "body")] {
            *field = wanted[name].as_str().unwrap_or(field).to_owned();
        }
        Reply::new(200, self.whole(number, pull))
    }
}
