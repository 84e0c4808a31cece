//! The dashboard, over HTTP and in a real browser.

mod actions;
mod browser;
mod demo;
mod guards;
mod journey;
mod pages;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::{OP, Swarm};

/// a's handoffs wait for the operator.
const APPROVE_A: &str = "approve = [\"a\"]\n";

/// A running server, stopped when the test ends.
struct Dashboard {
    server: Child,
    /// As it was printed.
    url: String,
    origin: String,
    token: String,
}

#[derive(Debug)]
struct Reply {
    status: u16,
    headers: ureq::http::HeaderMap,
    body: String,
}

/// It has no cookie jar and no proxy, and an error status is an answer like any other.
fn client(redirects: u32) -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(redirects).build().into()
}

fn unescape(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

impl Reply {
    fn of(response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> Self {
        let (head, mut body) = response.unwrap().into_parts();
        Self { status: head.status.as_u16(), headers: head.headers, body: body.read_to_string().unwrap() }
    }

    /// The words of the page, with a space for each tag.
    fn text(&self) -> String {
        let words = Regex::new("<[^>]*>").unwrap().replace_all(&self.body, " ");
        unescape(&words.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "the page should say {words:?}:\n{:.5000}", self.text());
        self
    }

    #[track_caller]
    fn lacks(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "the page should not say {words:?}:\n{:.5000}", self.text());
        self
    }

    /// Every link, source and form address that starts so.
    fn addresses(&self, start: &str) -> Vec<String> {
        let attributes = Regex::new(r#" (?:href|src|action|formaction)="([^"]*)""#).unwrap();
        attributes
            .captures_iter(&self.body)
            .map(|found| unescape(&found[1]))
            .filter(|url| url.starts_with(start))
            .collect()
    }

    #[track_caller]
    fn address(&self, start: &str) -> String {
        self.addresses(start).into_iter().next().unwrap_or_else(|| panic!("no {start} in {}", self.body))
    }
}

impl Dashboard {
    fn start(swarm: &Swarm) -> Self {
        Self::run(swarm.command(OP, "swarmctl").arg("dashboard"))
    }

    fn run(command: &mut Command) -> Self {
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.find(|line| line.starts_with("http://")).expect("it prints its URL");
        let (origin, token) = url.split_once("/?token=").unwrap();
        Self { origin: origin.into(), token: token.into(), url, server }
    }

    fn fetch(&self, address: &str) -> Reply {
        Reply::of(client(0).get(format!("{}{address}", self.origin)).call())
    }

    fn page(&self, path: &str, id: &str) -> Reply {
        Reply::of(client(0).get(format!("{}{path}", self.origin)).query("token", &self.token).query("id", id).call())
    }

    fn board(&self) -> Reply {
        Reply::of(client(0).get(&self.url).call()).is(200)
    }

    /// Submits a form as a browser without scripts does, and returns the page that comes of it.
    fn submit(&self, address: &str, fields: &[(&str, &str)]) -> Reply {
        let request = client(1).post(format!("{}{address}", self.origin)).header("Origin", &self.origin);
        Reply::of(request.send_form(fields.iter().copied()))
    }

    /// Submits the board's first form for this action.
    #[track_caller]
    fn press(&self, verb: &str, fields: &[(&str, &str)]) -> Reply {
        self.submit(&self.board().address(&format!("/do/{verb}?")), fields)
    }

    fn interrupt(&mut self) -> std::process::ExitStatus {
        kill_process(Pid::from_child(&self.server), Signal::INT).unwrap();
        self.server.wait().unwrap()
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn ask(swarm: &Swarm, role: &str, question: &str) {
    swarm.write(role, "tmp/question", question);
    swarm.sh(role, "pack_dashboard_request clarify tmp/question").ok();
}

/// The task `login`, whose handoff from a to b waits for approval.
fn with_approval() -> Swarm {
    let swarm = Swarm::abc(APPROVE_A);
    swarm.start("a", "login");
    swarm.commit("a", "src/lib.rs", "one\n2\nthree\n").ok();
    swarm.send("a", "b", "login").ok();
    swarm
}

/// A swarm of one role, `a`, whose agent is a shell script in a real pane. It is stopped when the test ends.
struct Paned {
    swarm: Swarm,
    _sockets: tempfile::TempDir,
}

impl Paned {
    fn start(script: &str) -> Option<Self> {
        crate::fixture::available("tmux").then_some(())?;
        let swarm = Swarm::repo();
        std::fs::write(swarm.home().join("agent.sh"), script).unwrap();
        swarm.write(OP, "roles.tsv", "role\tagent\na\tscripted\n");
        let command = format!("['sh', '{}']", swarm.home().join("agent.sh").display());
        let settings = format!("notify = 'true'\n[agent.scripted]\ncommand = {command}\nprompt = '>'\n");
        swarm.commit(OP, ".swarmforge/config.toml", &settings).ok();
        // macOS keeps its usual folder for temporary files at a path that is too long for a socket.
        let sockets = tempfile::tempdir_in("/tmp").unwrap();
        let up = format!("swarmctl init && TMUX_TMPDIR={} swarmctl up --detach", sockets.path().display());
        let paned = Self { swarm, _sockets: sockets };
        paned.swarm.sh(OP, &up).ok();
        Some(paned)
    }
}

impl Drop for Paned {
    fn drop(&mut self) {
        self.swarm.ctl("down");
    }
}
