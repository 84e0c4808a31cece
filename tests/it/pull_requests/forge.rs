//! GitHub as a project sees it, and what people do there.
//!
//! The project's `gh` is the real one. It runs in a network namespace with no way out, and finds the mock on a socket.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::api::{Api, Pull, State, WEB};
use super::description;
use super::server::{Reply, Request};
use crate::fixture::{OP, Swarm};

const TOKEN: &str = "made-up";
/// Notes the arguments of each call in `~/gh-calls`.
const GH: &str = r#"#!/bin/sh
echo "$*" >> "$HOME/gh-calls"
PATH=$(echo "$PATH" | sed "s|$HOME/tools:||g") exec unshare --net --map-root-user gh "$@"
"#;

/// Its lock is held while the state is read or changed.
#[derive(Default)]
struct Log {
    requests: Vec<Request>,
    faults: Vec<String>,
}

/// It answers for as long as the tests run.
#[derive(Clone)]
pub struct Forge {
    api: Arc<Api>,
    log: Arc<Mutex<Log>>,
}

#[derive(Clone, Copy, Debug)]
pub enum MergeMethod {
    Squash,
    Merge,
    Rebase,
}

fn write(file: &Path, contents: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, contents).unwrap();
}

/// `who` is a login, or `login:ASSOCIATION` for one who is no member.
pub fn written(who: &str, body: &str) -> Value {
    let (login, association) = who.split_once(':').unwrap_or((who, "MEMBER"));
    json!({"user": {"login": login}, "author_association": association, "body": body})
}

pub fn joined(mut one: Value, other: Value) -> Value {
    one.as_object_mut().unwrap().extend(other.as_object().unwrap().clone());
    one
}

impl Forge {
    /// For a test that has not kept what [`Self::behind`] gave it. It has no log, and must not act beside a command.
    pub fn of(swarm: &Swarm) -> Self {
        Self { api: Arc::new(Api(swarm.root.join(".git/forge"))), log: Arc::default() }
    }

    /// Gives the project the remote `origin`, which has its `main`, and a logged-in `gh`.
    pub fn behind(swarm: &Swarm) -> Self {
        let home = swarm.home();
        let forge = Self::of(swarm);
        let socket = home.join("api");
        write(&home.join(".config/gh/config.yml"), &format!("version: 1\nhttp_unix_socket: {}\n", socket.display()));
        write(&home.join(".config/gh/hosts.yml"), &format!("forge.test:\n  user: operator\n  oauth_token: {TOKEN}\n"));
        write(&home.join("tools/gh"), GH);
        fs::set_permissions(home.join("tools/gh"), fs::Permissions::from_mode(0o755)).unwrap();
        let remote = forge.api.remote().display().to_string();
        swarm.git(OP, &format!("init -q --bare --template= {remote}"));
        swarm.git(OP, &format!("config --global url.{remote}.insteadOf {WEB}.git"));
        swarm.sh(OP, &format!("git remote add origin {WEB}.git && git push -qu origin main")).ok();
        forge.serve(UnixListener::bind(socket).unwrap());
        forge
    }

    /// A misfit is reported by an error that no test expects.
    fn serve(&self, listener: UnixListener) {
        let Self { api, log } = self.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A caller may be killed at any time.
                let Ok(request) = Request::read(&stream) else { continue };
                let mut log = log.lock().unwrap();
                let mut reply = if request.headers.contains(&format!("authorization: token {TOKEN}\r\n")) {
                    api.with_state(|state| api.answer(state, &request))
                } else {
                    Reply::error(401, "Bad credentials")
                };
                let Request { method, path, query, body, headers } = &request;
                log.faults.extend(description::faults(method, path, query, body, reply.status, &reply.body));
                if !headers.contains("x-github-api-version: 2022-11-28") {
                    log.faults.push(format!("{method} {path} names no version of the API"));
                }
                if !log.faults.is_empty() {
                    reply = Reply::error(418, &log.faults.join("; "));
                }
                log.requests.push(request);
                drop(reply.write(&stream));
            }
        });
    }

    pub fn state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let log = self.log.lock().unwrap();
        assert!(log.faults.is_empty(), "GitHub's API does not allow: {:#?}", log.faults);
        self.api.with_state(change)
    }

    pub fn pull<T>(&self, number: usize, change: impl FnOnce(&mut Pull) -> T) -> T {
        self.state(|state| change(&mut state.pulls[number - 1]))
    }

    pub fn count(&self) -> usize {
        self.state(|state| state.pulls.len())
    }

    /// The requests since the last call, each as its method and its path in the repository.
    pub fn requests(&self) -> Vec<String> {
        let taken = std::mem::take(&mut self.log.lock().unwrap().requests);
        taken
            .iter()
            .map(|request| format!("{} {}", request.method, request.path.replace("/repos/acme/app/", "")))
            .collect()
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.api.tip(branch)
    }

    pub fn branch(&self, number: usize) -> String {
        self.pull(number, |pull| pull.branch.clone())
    }

    /// Has each request that starts so fail, until [`Self::recover`].
    pub fn fail(&self, start: &str, reply: Reply) {
        self.state(|state| state.failure = Some((start.to_owned(), reply)));
    }

    pub fn recover(&self) {
        self.state(|state| state.failure = None);
    }

    pub fn issue(&self, number: u64, who: &str, title: &str, body: &str) {
        let own =
            json!({"number": number, "title": title, "state": "open", "html_url": format!("{WEB}/issues/{number}")});
        self.state(|state| state.issues.insert(number, joined(written(who, body), own)));
    }

    /// Each comment has its text under `body`, and its place.
    pub fn review(&self, number: usize, who: &str, verdict: &str, body: &str, comments: &[Value]) {
        self.state(|state| {
            let pull = &mut state.pulls[number - 1];
            let id = state.last_id + 1;
            pull.reviews.push(joined(written(who, body), json!({"id": id, "state": verdict, "commit_id": pull.head})));
            for (comment, own_id) in comments.iter().zip(id + 1..) {
                let ids = json!({"id": own_id, "pull_request_review_id": id});
                pull.comments.push(joined(joined(written(who, ""), ids), comment.clone()));
            }
            state.last_id = id + comments.len() as u64;
        });
    }

    /// Sets the check run of this name on the pull request's head. `None` is one that still runs.
    pub fn check(&self, number: usize, name: &str, conclusion: Option<&str>) {
        self.state(|state| {
            state.last_id += 1;
            let runs = state.check_runs.entry(state.pulls[number - 1].head.clone()).or_default();
            runs.retain(|run| run["name"] != name);
            runs.push(json!({
                "id": state.last_id,
                "name": name,
                "status": if conclusion.is_some() { "completed" } else { "in_progress" },
                "conclusion": conclusion,
                "html_url": format!("{WEB}/runs/{}", state.last_id),
                "output": {"title": "A program's title", "summary": "A program's words"},
            }));
        });
    }

    /// Runs a line in a new clone of the remote, on this branch.
    #[track_caller]
    pub fn in_a_clone(&self, swarm: &Swarm, branch: &str, line: &str) {
        let clone = format!("rm -rf ~/clone && git clone -q -b '{branch}' {WEB}.git ~/clone && cd ~/clone");
        swarm.sh(OP, &format!("{clone} && git config committer.name Forge && {line}")).ok();
    }

    /// Somebody else pushes a commit.
    #[track_caller]
    pub fn push(&self, swarm: &Swarm, branch: &str, path: &str, contents: &str) {
        self.in_a_clone(
            swarm,
            branch,
            &format!("echo '{contents}' > {path} && git add -A && git commit -qm 'Other {path}' && git push -q"),
        );
    }

    /// Merges it, and deletes its branch. A squash has the message that keeps least of the task's.
    #[track_caller]
    pub fn merge(&self, swarm: &Swarm, number: usize, method: MergeMethod) {
        let (branch, head) = self.pull(number, |pull| (pull.branch.clone(), pull.head.clone()));
        let merge = match method {
            MergeMethod::Squash => format!("git merge -q --squash {head} && git commit -qm 'A title (#{number})'"),
            MergeMethod::Merge => format!("git merge -q --no-ff {head} -m 'Merge pull request #{number}'"),
            MergeMethod::Rebase => format!("git cherry-pick $(git rev-list --reverse --no-merges main..{head})"),
        };
        // Nobody may ask between the push and the change of the state.
        let _log = self.log.lock().unwrap();
        self.in_a_clone(
            swarm,
            "main",
            &format!("{merge} && git push -q origin main {head}:refs/pull/{number}/head ':{branch}'"),
        );
        let merged_as = self.tip("main");
        self.api.with_state(|state| state.pulls[number - 1].merged_as = merged_as);
    }
}
