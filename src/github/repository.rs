//! Which repository is meant. `gh` would choose among all remotes by rules of its own, and a fork has two.

use crate::error::{Error, Result};
use crate::text;

/// By this `gh` lets the user name a repository, as `[HOST/]OWNER/NAME`.
const OVERRIDE: &str = "GH_REPO";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repository {
    /// `None` is the one that `gh` uses by default.
    pub(super) host: Option<String>,
    pub(super) owner: String,
    pub(super) name: String,
}

impl Repository {
    /// `addresses` gives the host and the path of each way in which the remote's URL can be read, the likeliest first.
    pub(crate) fn of_remote(remote: &str, addresses: impl FnOnce() -> Result<Vec<(String, String)>>) -> Result<Self> {
        if let Some(named) = std::env::var(OVERRIDE).into_iter().find(|named| !named.is_empty()) {
            return Self::named(&named).ok_or_else(|| {
                Error::unreachable(format!("{OVERRIDE} is '{}', which names no repository", text::excerpt(&named, 100)))
                    .hint("Unset it, or set it to [HOST/]OWNER/NAME.")
            });
        }
        addresses()?.iter().find_map(|(host, path)| Self::at(api_host(host), path)).ok_or_else(|| {
            Error::unreachable(format!("the URL of the remote '{remote}' names no repository on GitHub")).hint(format!(
                "Correct it with `git remote set-url {remote} URL`, or set {OVERRIDE} to [HOST/]OWNER/NAME."
            ))
        })
    }

    fn named(named: &str) -> Option<Self> {
        let named = named.strip_prefix("https://").unwrap_or(named);
        Self::at(None, named).or_else(|| named.split_once('/').and_then(|(host, path)| Self::at(Some(host), path)))
    }

    fn at(host: Option<&str>, path: &str) -> Option<Self> {
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        (is_plain(owner) && is_plain(name)).then(|| Self {
            host: host.map(str::to_lowercase),
            owner: owner.into(),
            name: name.into(),
        })
    }
}

/// People with several accounts give github.com other names in their SSH settings, such as `github.com-work` or `work`.
fn api_host(host: &str) -> Option<&str> {
    if host.ends_with(".github.com") || host.starts_with("github.com-") || host.starts_with("github.com_") {
        return Some("github.com");
    }
    host.contains('.').then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(found: Option<Repository>) -> Option<String> {
        found.map(|found| format!("{} {} {}", found.host.as_deref().unwrap_or("default"), found.owner, found.name))
    }

    #[test]
    fn an_address_names_a_repository() {
        for (host, path, expected) in [
            ("github.com", "/acme/app.git", Some("github.com acme app")),
            ("GitHub.com", "acme/app.js/", Some("github.com acme app.js")),
            ("ssh.github.com", "/acme/app.git/", Some("github.com acme app")),
            ("github.com-work", "acme/app", Some("github.com acme app")),
            ("work", "acme/app", Some("default acme app")),
            ("github.company.example", "acme/app", Some("github.company.example acme app")),
            ("forge.example", "/group/sub/app.git", None),
            ("forge.example", "/app.git", None),
            ("forge.example", "/../app", None),
            ("forge.example", "/acme/app?x=1", None),
        ] {
            assert_eq!(spelled(Repository::at(api_host(host), path)).as_deref(), expected, "{host} {path}");
        }
    }

    #[test]
    fn the_override_may_name_a_host() {
        assert_eq!(spelled(Repository::named("acme/app")).unwrap(), "default acme app");
        assert_eq!(spelled(Repository::named("https://forge.example/acme/app")).unwrap(), "forge.example acme app");
        assert_eq!(Repository::named("app"), None);
    }
}
