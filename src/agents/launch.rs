//! The script that starts a role's client with its prompt, arguments, permissions, hooks and sandbox grants.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::wiring::{Wired, Wiring};
use crate::agents::tmux::AGENT_VARIABLE;
use crate::error::{Error, IoContext, Result};
use crate::model::ids::RoleName;
use crate::model::profile::{Permissions, Profile};
use crate::text;

/// The longest prompt that is passed as an argument, of which Linux takes 128 KiB. A longer one is named instead.
const MAX_INLINE_PROMPT: usize = 100_000;

/// All that is needed to start one role's client.
pub(crate) struct Launch<'a> {
    pub(crate) role: &'a RoleName,
    pub(crate) profile: Profile,
    pub(crate) prompt: String,
    pub(crate) model: Option<&'a str>,
    pub(crate) args: &'a [String],
    pub(crate) env: &'a BTreeMap<String, String>,
    pub(crate) inherited_path: &'a str,
    pub(crate) permissions: Permissions,
    pub(crate) places: Places,
    /// What `{git_hooks}` stands for.
    pub(crate) git_hooks: String,
    pub(crate) gemini_settings_tracked: bool,
}

/// The paths that a profile's words can name.
pub(crate) struct Places {
    pub(crate) root: PathBuf,
    pub(crate) worktree: PathBuf,
    pub(crate) git_dir: PathBuf,
    pub(crate) git_common_dir: PathBuf,
    /// The project's state folder.
    pub(crate) state: PathBuf,
    /// The role's own folder in it, for the files that are written here.
    pub(crate) session: PathBuf,
    /// The shims of all our programs.
    pub(crate) helpers: PathBuf,
    /// The folder of the project's own helpers, if it has one.
    pub(crate) scripts: Option<PathBuf>,
    pub(crate) hook_program: PathBuf,
}

/// A script that is ready to run in a pane.
pub(crate) struct Prepared {
    pub(crate) script: PathBuf,
    /// Why the client will run without our hooks.
    pub(crate) unguarded: Option<String>,
}

impl Launch<'_> {
    /// Writes the script. It ends in `exec`, so that no shell is left to run a wake line when the agent exits.
    pub(crate) fn prepare(&self) -> Result<Prepared> {
        let Places { worktree, session, state, hook_program, .. } = &self.places;
        let mut variables = self.variables()?;
        let command = self.profile.command.iter().flatten();
        let program = command.clone().next().map(|word| self.fill(word)).unwrap_or_default();
        self.check_installed(&program, &variables["PATH"])?;

        fs::create_dir_all(session).on("create", session)?;
        fs::write(self.prompt_file(), &self.prompt).on("write", &self.prompt_file())?;
        let wiring = Wiring {
            program: hook_program,
            session,
            worktree,
            state,
            permissions: self.permissions,
            variables: &variables,
            gemini_settings_tracked: self.gemini_settings_tracked,
        };
        let wired = wiring.install(self.profile.hooks.unwrap_or_default())?;

        let given: Vec<_> = command.clone().chain(self.args).cloned().collect();
        let permissions = self.profile.permissions.clone().unwrap_or_default();
        let chosen = permissions.beside(self.permissions, &given);
        let mut words: Vec<_> = command.chain(&chosen).map(|word| self.fill(word)).collect();
        if self.model.is_some() {
            words.extend(self.profile.model_words(self.args).iter().map(|word| self.fill(word)));
        }
        // A client that must ask before each write has no use for a grant, and Codex refuses one.
        let must_ask = self.permissions == Permissions::Ask && !permissions.is_displaced_by(&given);
        if !must_ask && !permissions.forbid_writing(&[chosen, given].concat()) {
            words.extend(self.profile.grants.iter().flatten().map(|word| self.fill(word)));
        }
        let unguarded = match wired {
            Wired::Guarded { args } => {
                words.extend(args);
                None
            }
            Wired::ByVariable { name, value } => {
                variables.insert(name.into(), value);
                None
            }
            Wired::Unguarded { why } => Some(why),
        };
        words.extend_from_slice(self.args);

        let exports = variables.iter().map(|(name, value)| format!("export {name}={}\n", text::quote(value)));
        let source = format!(
            "# Written anew each time this role is started.\n{}cd {} && exec {}\n",
            exports.collect::<String>(),
            text::quote(&worktree.to_string_lossy()),
            text::quote_all(words),
        );
        let script = session.join("start.sh");
        fs::write(&script, source).on("write", &script)?;
        Ok(Prepared { script, unguarded })
    }

    fn prompt_file(&self) -> PathBuf {
        self.places.session.join("prompt.md")
    }

    fn variables(&self) -> Result<BTreeMap<String, String>> {
        let own = self.profile.env.iter().flatten().map(|(name, value)| (name.clone(), self.fill(value)));
        let mut variables: BTreeMap<_, _> = own.chain(self.env.clone()).collect();
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if let Some(name) = variables.keys().find(|name| !is_name(name)) {
            return Err(Error::failed(format!("'{}' cannot name an environment variable", text::excerpt(name, 60)))
                .hint("Correct `env` in .swarmforge/config.toml, then run `swarmctl up` again."));
        }
        let inherited = variables.remove("PATH").unwrap_or_else(|| self.inherited_path.to_owned());
        let first = [&self.places.helpers].into_iter().chain(&self.places.scripts).map(|folder| folder.display());
        variables.insert("PATH".into(), format!("{}:{inherited}", text::join(first, ":")));
        variables.insert(AGENT_VARIABLE.into(), self.places.session.to_string_lossy().into_owned());
        Ok(variables)
    }

    fn check_installed(&self, program: &str, path: &str) -> Result<()> {
        let runs =
            |file: &Path| file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0);
        let worktree = &self.places.worktree;
        let found = if program.contains('/') {
            runs(&worktree.join(program))
        } else {
            env::split_paths(path).any(|folder| runs(&worktree.join(folder).join(program)))
        };
        if found {
            return Ok(());
        }
        Err(Error::failed(format!("its client '{}' is not installed, or not on PATH", text::excerpt(program, 200)))
            .hint(
                "Install it, or name another client in the `agent` column of roles.tsv, then run `swarmctl up` again.",
            ))
    }

    /// Replaces each `{name}` once, so that braces in a prompt or a path stay as they are.
    fn fill(&self, word: &str) -> String {
        let mut parts = word.split('{');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part.split_once('}').and_then(|(name, rest)| Some((self.value(name)?, rest))) {
                Some((value, rest)) => filled.extend([value.as_str(), rest]),
                None => filled.extend(["{", part]),
            }
        }
        filled
    }

    /// What `{name}` stands for.
    fn value(&self, name: &str) -> Option<String> {
        let places = &self.places;
        let path = match name {
            "role" => return Some(self.role.to_string()),
            "model" => return self.model.map(String::from),
            "git_hooks" => return Some(self.git_hooks.clone()),
            "prompt" if self.prompt.len() <= MAX_INLINE_PROMPT => {
                let file = text::quote(&self.prompt_file().to_string_lossy());
                return Some(format!("{}\n\n(To read all this again: cat {file})", self.prompt.replace('\0', "")));
            }
            "prompt" => return Some(format!("Read all of {} and follow it.", self.prompt_file().display())),
            "prompt_file" => &self.prompt_file(),
            "root" => &places.root,
            "worktree" => &places.worktree,
            "git_dir" => &places.git_dir,
            "git_common_dir" => &places.git_common_dir,
            "state" => &places.state,
            "session" => &places.session,
            "home" => &env::home_dir().unwrap_or_default(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }
}
