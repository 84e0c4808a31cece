//! The dashboard, over HTTP and in a real browser.

mod actions;
mod board;
mod browser;
mod delivery;
mod demo;
mod guards;
mod handoffs;
mod history;
mod hosts;
mod journey;
mod landing;
mod pages;
mod pull_requests;
mod review;
mod sheets;
mod stale;
mod usage;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::eventually;
use crate::fixture::{OP, Swarm};
use browser::Browser;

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

/// A form as a page had it, which may be sent long after.
struct Form {
    address: String,
    hidden: Vec<(String, String)>,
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

    /// The paths that its diff or its list of files names, sorted.
    fn files(&self) -> Vec<String> {
        let paths = Regex::new(r#" data-path="([^"]*)""#).unwrap();
        let mut files: Vec<_> = paths.captures_iter(&self.body).map(|found| unescape(&found[1])).collect();
        files.sort();
        files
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

    /// A page's first form for this action, or else the one on the sheet that the page links to.
    #[track_caller]
    fn form(&self, page: &Reply, verb: &str) -> Form {
        let action = format!("/do/{verb}?");
        if page.addresses(&action).is_empty() {
            let sheet = page.addresses("/sheet?").into_iter().find(|sheet| sheet.contains(&format!("&verb={verb}")));
            return self
                .form(&self.fetch(&sheet.unwrap_or_else(|| panic!("no {verb} in {}", page.text()))).is(200), verb);
        }
        let own =
            page.body.split("<form").find(|form| form.split("</form>").next().unwrap().contains(&action)).unwrap();
        let own = own.split("</form>").next().unwrap();
        let hidden =
            Regex::new(r#"<input [^>]*type="hidden"( form="decision")? name="([^"]*)" value="([^"]*)""#).unwrap();
        let is_decision = own.split('>').next().unwrap().contains(r#"id="decision""#);
        let outside = hidden.captures_iter(&page.body).filter(|found| is_decision && found.get(1).is_some());
        let hidden = hidden.captures_iter(own).chain(outside).map(|found| (unescape(&found[2]), unescape(&found[3])));
        Form { address: page.address(&action), hidden: hidden.collect() }
    }

    fn send(&self, form: &Form, typed: &[(&str, &str)]) -> Reply {
        let hidden = form.hidden.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.submit(&form.address, &hidden.chain(typed.iter().copied()).collect::<Vec<_>>())
    }

    /// Sends the board's first form for this action.
    #[track_caller]
    fn press(&self, verb: &str, typed: &[(&str, &str)]) -> Reply {
        self.send(&self.form(&self.board(), verb), typed)
    }

    /// Waits until no landing or revert runs in the background, and returns the page that reports them.
    fn after_runs(&self) -> Reply {
        eventually("the runs have ended", || !self.page("/landing", "").body.contains(">running</span>"));
        self.page("/landing", "").is(200)
    }

    /// A browser on one of its pages.
    fn browse(&self, browser: &Browser, path: &str, id: &str) {
        browser.open(&format!("{}{path}?token={}&id={id}", self.origin, self.token));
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
        Self::with(script, "role\tagent\na\tscripted\n", "")
    }

    /// With two workers.
    fn of_pool(script: &str) -> Option<Self> {
        Self::with(script, "role\tagent\tworkers\na\tscripted\t2\n", "branches = 'task'\n")
    }

    fn with(script: &str, roster: &str, settings: &str) -> Option<Self> {
        crate::fixture::available("tmux").then_some(())?;
        let swarm = Swarm::repo();
        std::fs::write(swarm.home().join("agent.sh"), script).unwrap();
        swarm.write(OP, "roles.tsv", roster);
        let command = format!("['sh', '{}']", swarm.home().join("agent.sh").display());
        let settings = format!("{settings}notify = 'true'\n[agent.scripted]\ncommand = {command}\nprompt = '>'\n");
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

/// A browser on one page of a new dashboard. `None` where Chromium is not installed.
fn visit(swarm: &Swarm, path: &str, id: &str) -> Option<(Dashboard, Browser)> {
    let browser = Browser::start()?;
    let dashboard = Dashboard::start(swarm);
    dashboard.browse(&browser, path, id);
    Some((dashboard, browser))
}

/// Has the landing queue's next check wait until `~/go` exists.
fn hold_the_check(swarm: &Swarm) {
    swarm.during_the_check("until test -e ~/go || ! test -d ~; do sleep 0.05; done");
}

fn let_the_check_go(swarm: &Swarm) {
    swarm.sh(OP, "touch ~/go").ok();
}

/// The operator adds a commit to a task's branch.
fn add_by_hand(swarm: &Swarm, task: &str, path: &str) {
    let commit = format!("echo mine > {path} && git add -A && git commit -qm 'By hand'");
    swarm.sh(OP, &format!("git switch -q swarm/{task} && {commit} && git switch -q main")).ok();
}
