//! Making one request through `gh api`, and telling its failures apart.

use std::io::{self, ErrorKind};
use std::process::Output;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::repository::Repository;
use crate::clock::Clock;
use crate::error::{Cause, Error, Result};
use crate::exec::Program;
use crate::{text, time};

/// The version of the API whose replies we read.
const VERSION: &str = "X-GitHub-Api-Version: 2022-11-28";
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// With one of these, `gh` would print for a terminal, or print more than the reply.
const DISPLAY_VARIABLES: [&str; 4] = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];
/// The exit code of a `gh` that has no login.
const NO_LOGIN: i32 = 4;
/// A list may have so many pages of 100.
const MAX_PAGES: usize = 30;

/// One repository on GitHub. `requests.rs` has what can be asked of it.
pub(crate) struct GitHub {
    pub(super) repository: Repository,
    clock: Clock,
}

/// What GitHub has answered, whatever the status.
pub(super) struct Reply {
    pub(super) status: u16,
    headers: String,
    body: String,
}

/// The body of a reply that reports an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Complaint {
    message: String,
    errors: Vec<Value>,
}

impl Reply {
    /// From what `gh api --include` prints.
    fn parse(printed: &[u8]) -> Option<Self> {
        let printed = String::from_utf8_lossy(printed);
        let (headers, body) = printed.split_once("\n\r\n")?;
        let status = headers.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        Some(Self { status, headers: headers.to_owned(), body: body.to_owned() })
    }

    fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.headers.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    }

    /// A proxy's error has no JSON, and then the status is all there is to say.
    fn complaint(&self) -> String {
        let Complaint { message, errors } = serde_json::from_str(&self.body).unwrap_or_default();
        let detail = |error: &Value| error["message"].as_str().map_or_else(|| error.to_string(), String::from);
        let said = text::join([message].into_iter().chain(errors.iter().map(detail)), ": ");
        format!("{} (HTTP {})", text::excerpt(&said, 400), self.status).trim_start().to_owned()
    }

    /// Either kind of rate limit comes as a 403 or a 429, and a 403 may also be a lack of rights.
    fn rate_limit(&self, now: Timestamp) -> Option<Cause> {
        let number = |name| self.header(name).and_then(|value| value.parse::<u32>().ok());
        let is_used_up = number("x-ratelimit-remaining") == Some(0);
        let reset = number("x-ratelimit-reset").and_then(|seconds| Timestamp::from_second(seconds.into()).ok());
        let wait = match (number("retry-after"), reset) {
            (Some(seconds), _) => Some(Duration::from_secs(seconds.into())),
            (None, Some(reset)) if is_used_up && reset > now => Some(time::since(now, reset)),
            _ => None,
        };
        let says_so = wait.is_some() || is_used_up || self.complaint().contains("rate limit");
        (self.status == 429 || (self.status == 403 && says_so)).then_some(Cause::RateLimited { wait })
    }
}

impl GitHub {
    pub(crate) fn new(repository: Repository, clock: Clock) -> Self {
        Self { repository, clock }
    }

    /// `path` is below the repository's own. The body goes to `gh` as its input, so no text is ever an argument. It
    /// fails only for what would befall any request.
    pub(super) fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let Repository { host, owner, name } = &self.repository;
        let mut gh = Program::new("gh");
        gh.args(["api", "--include", "--method", method, "--header", VERSION]).timeout(TIME_LIMIT);
        gh.args(host.as_ref().map(|host| format!("--hostname={host}")));
        if let Some(body) = body {
            gh.args(["--input", "-"]).input(body.to_string());
        }
        gh.arg(format!("repos/{owner}/{name}/{path}")).env("GH_NO_UPDATE_NOTIFIER", "1");
        for variable in DISPLAY_VARIABLES {
            gh.env_remove(variable);
        }
        let output = gh.output().map_err(|cause| cannot_run(&cause))?;
        let reply = Reply::parse(&output.stdout).ok_or_else(|| self.without_reply(&output))?;
        if let Some(limit) = reply.rate_limit(self.clock.now()) {
            return Err(Error::new(limit));
        }
        match reply.status {
            401 => Err(self.no_login(&format!("GitHub does not accept the login of gh: {}", reply.complaint()))),
            500.. => Err(Error::unreachable(format!("GitHub has trouble of its own: {}", reply.complaint()))
                .hint("Wait until it is back.")),
            _ => Ok(reply),
        }
    }

    /// The body of a reply that must be a success. `tried` completes "could not ...".
    pub(super) fn read<T: DeserializeOwned>(&self, reply: &Reply, tried: &str) -> Result<T> {
        let Repository { owner, name, .. } = &self.repository;
        let failed = |why: String| Error::failed(format!("could not {tried} in {owner}/{name}: {why}"));
        let see_login = format!("`{}` shows whose login gh uses.", self.auth("status"));
        match reply.status {
            200..300 => serde_json::from_str(&reply.body).map_err(|cause| {
                failed(format!(
                    "the reply is not as GitHub's API describes it ({})",
                    text::excerpt(&cause.to_string(), 200)
                ))
                .hint("See whether a proxy stands between gh and GitHub.")
            }),
            403 => Err(failed(reply.complaint()).hint(format!("The login may lack a right. {see_login}"))),
            404 => {
                Err(failed(reply.complaint())
                    .hint(format!("It does not exist, or the login may not see it. {see_login}")))
            }
            _ => Err(failed(reply.complaint()).hint("Put right what GitHub reports.")),
        }
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str, tried: &str) -> Result<T> {
        self.read(&self.send("GET", path, None)?, tried)
    }

    /// Every page of a list. `gh` can walk them too, but not in the same way in all its versions.
    pub(super) fn pages<T: DeserializeOwned>(&self, path: &str, tried: &str) -> Result<Vec<T>> {
        let mut pages = Vec::new();
        for number in 1..=MAX_PAGES {
            let reply = self.send("GET", &format!("{path}?per_page=100&page={number}"), None)?;
            pages.push(self.read(&reply, tried)?);
            if !reply.header("link").is_some_and(|links| links.contains("rel=\"next\"")) {
                return Ok(pages);
            }
        }
        Err(Error::failed(format!("could not {tried}: there are over {}", text::grouped(100 * MAX_PAGES as u64)))
            .hint("Read them on GitHub. A merge is still noticed."))
    }

    fn auth(&self, verb: &str) -> String {
        let host = self.repository.host.as_ref().map(|host| format!(" --hostname {}", text::quote(host)));
        format!("gh auth {verb}{}", host.unwrap_or_default())
    }

    fn no_login(&self, message: &str) -> Error {
        Error::unreachable(message).hint(format!("Log in with `{}`.", self.auth("login")))
    }

    fn without_reply(&self, output: &Output) -> Error {
        if output.status.code() == Some(NO_LOGIN) {
            return self.no_login("gh is not logged in");
        }
        let said = text::excerpt(&text::plain(&output.stderr), 400);
        Error::unreachable(format!(
            "gh cannot reach GitHub: {}",
            if said.is_empty() { output.status.to_string() } else { said }
        ))
        .hint(format!("Check the network, and `{}`.", self.auth("status")))
    }
}

fn cannot_run(cause: &io::Error) -> Error {
    match cause.kind() {
        ErrorKind::NotFound => Error::unreachable("gh, GitHub's command line, is not on PATH")
            .hint("Install it, and log in with `gh auth login`."),
        ErrorKind::TimedOut => {
            Error::unreachable(format!("gh has had no answer from GitHub within {}", time::age(TIME_LIMIT)))
                .hint("Check the network, and `gh auth status`.")
        }
        _ => Error::unreachable(format!("could not run gh: {cause}")).hint("Check it with `gh --version`."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` if it is no rate limit, and 0 if it names no wait.
    fn seconds_to_wait(status: u16, headers: &str, message: &str) -> Option<u64> {
        let printed = format!("HTTP/2.0 {status} Words\nServer: x\r\n{headers}\r\n{{\"message\": \"{message}\"}}");
        match Reply::parse(printed.as_bytes()).unwrap().rate_limit(Timestamp::from_second(1000).unwrap())? {
            Cause::RateLimited { wait } => Some(wait.unwrap_or_default().as_secs()),
            other => panic!("{other}"),
        }
    }

    #[test]
    fn a_rate_limit_is_told_from_a_lack_of_rights() {
        let budget = |left, reset| format!("X-Ratelimit-Remaining: {left}\r\nX-Ratelimit-Reset: {reset}\r\n");
        assert_eq!(seconds_to_wait(403, &budget(0, 1300), ""), Some(300));
        assert_eq!(seconds_to_wait(403, &budget(0, 900), ""), Some(0));
        assert_eq!(seconds_to_wait(403, &(budget(9, 1300) + "Retry-After: 7\r\n"), ""), Some(7));
        assert_eq!(seconds_to_wait(403, &budget(9, 1300), "You have exceeded a secondary rate limit."), Some(0));
        assert_eq!(seconds_to_wait(429, "", ""), Some(0));
        assert_eq!(seconds_to_wait(403, &budget(9, 1300), "Resource not accessible"), None);
        assert_eq!(seconds_to_wait(200, &budget(0, 1300), "rate limit"), None);
    }
}
