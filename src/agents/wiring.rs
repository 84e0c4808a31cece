//! Getting our hooks into each client for one run, without touching the user's own client settings.

pub(crate) mod grok;
mod opencode;

use std::collections::BTreeMap;
use std::fs;

use std::path::Path;

use bstr::ByteSlice;
use serde_json::{Map, Value};

use crate::error::{Error, IoContext, Result};
use crate::model::profile::{Hooks, Permissions};
use crate::on_disk;
use crate::{atomic, text};

const PROGRAM: &str = "swarm_hook";
/// Gemini CLI's settings in a worktree. It takes hooks from no flag, and from another file only if root owns that.
pub(crate) const GEMINI_SETTINGS: &str = ".gemini/settings.json";
/// The first release kept those settings out of git with this file, which may still be there.
const GEMINI_IGNORE: &str = ".gemini/.gitignore";
const IGNORED: &str = "# Written by `swarmctl up`.\n/.gitignore\n/settings.json\n";

/// The template's hooks by event, each running `program`.
fn hooks(template: &str, program: &Path) -> Map<String, Value> {
    let command = Value::from(text::quote(&program.to_string_lossy())).to_string();
    let filled =
        template.replace(&format!("\"{PROGRAM} "), &format!("{} ", command.strip_suffix('"').unwrap_or(&command)));
    let mut file: Map<String, Value> = serde_json::from_str(&filled).expect("tests parse the embedded templates");
    match file.remove("hooks") {
        Some(Value::Object(events)) => events,
        _ => Map::new(),
    }
}

fn write_json(path: &Path, value: &Value) -> Result<()> {
    fs::write(path, format!("{value:#}\n")).on("write", path)
}

/// Whether a client will run our hooks.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Wired {
    /// It will, given these arguments.
    Guarded {
        args: Vec<String>,
    },
    /// It will, given this environment variable.
    ByVariable {
        name: &'static str,
        value: String,
    },
    Unguarded {
        why: String,
    },
}

/// What is needed to get our hooks into one role's client.
pub(super) struct Wiring<'a> {
    /// Our `swarm_hook`. Its command line is the same for every role and project, since Codex asks about each new one.
    pub(super) program: &'a Path,
    pub(super) session: &'a Path,
    pub(super) worktree: &'a Path,
    /// The project's state folder.
    pub(super) state: &'a Path,
    pub(super) permissions: Permissions,
    /// What the profile and the role add to the client's environment.
    pub(super) variables: &'a BTreeMap<String, String>,
    /// Whether git tracks [`GEMINI_SETTINGS`] in the worktree.
    pub(super) gemini_settings_tracked: bool,
}

impl Wiring<'_> {
    /// Writes what the client needs to run our hooks.
    pub(super) fn install(&self, client: Hooks) -> Result<Wired> {
        match client {
            Hooks::None => Ok(Wired::Unguarded { why: "its profile has no `hooks`".into() }),
            Hooks::Claude => self.install_claude(),
            Hooks::Codex => self.install_codex(),
            Hooks::Gemini => self.install_gemini(),
            Hooks::Copilot => self.install_copilot(),
            Hooks::Grok => self.install_grok(),
            Hooks::Opencode => self.install_opencode(),
        }
    }

    fn install_claude(&self) -> Result<Wired> {
        let file = self.session.join("claude.json");
        let hooks = hooks(include_str!("../../hooks/clients/claude.json"), self.program);
        write_json(&file, &serde_json::json!({ "hooks": hooks }))?;
        Ok(Wired::Guarded { args: vec!["--settings".into(), file.to_string_lossy().into_owned()] })
    }

    /// Passes the hooks as flags. A file would have to lie in the main checkout, and bind the operator's sessions too.
    fn install_codex(&self) -> Result<Wired> {
        let mut args = Vec::new();
        for (event, groups) in hooks(include_str!("../../hooks/clients/codex.json"), self.program) {
            let groups = toml::Value::try_from(groups)
                .map_err(|cause| Error::failed(format!("Codex's {event} hook is not TOML: {cause}")))?;
            args.extend(["-c".into(), format!("hooks.{event}={groups}")]);
        }
        Ok(Wired::Guarded { args })
    }

    /// Makes a plugin of the hooks, which Copilot CLI loads for the one run.
    fn install_copilot(&self) -> Result<Wired> {
        let plugin = self.session.join("copilot-plugin");
        fs::create_dir_all(&plugin).on("create", &plugin)?;
        let manifest =
            serde_json::json!({ "name": "swarm-handoff", "version": env!("CARGO_PKG_VERSION"), "hooks": "hooks.json" });
        write_json(&plugin.join("plugin.json"), &manifest)?;
        let hooks = hooks(include_str!("../../hooks/clients/copilot.json"), self.program);
        write_json(&plugin.join("hooks.json"), &serde_json::json!({ "version": 1, "hooks": hooks }))?;
        Ok(Wired::Guarded { args: vec!["--plugin-dir".into(), plugin.to_string_lossy().into_owned()] })
    }

    fn install_gemini(&self) -> Result<Wired> {
        let policy = self.session.join("policy.toml");
        fs::write(&policy, include_str!("../../hooks/clients/gemini-policy.toml")).on("write", &policy)?;
        let file = self.worktree.join(GEMINI_SETTINGS);
        let found = atomic::read(&file)?;
        let left_alone = |because: &str| {
            if found.as_ref().is_some_and(|settings| settings.contains_str(PROGRAM)) {
                return Wired::Guarded { args: Vec::new() };
            }
            let remedy = "add the hooks of hooks/clients/gemini.json to it";
            Wired::Unguarded { why: format!("{GEMINI_SETTINGS} {because}, so it was left alone; {remedy}") }
        };
        if self.gemini_settings_tracked {
            return Ok(left_alone("is tracked by git"));
        }
        // A symlink may lead to the user's own settings.
        if file.is_symlink() || file.parent().is_some_and(Path::is_symlink) {
            return Ok(left_alone("is behind a symlink"));
        }
        let Some(mut settings) = without_ours(found.as_deref().unwrap_or(b"{}")) else {
            return Ok(left_alone("is not plain JSON"));
        };
        for (event, ours) in hooks(include_str!("../../hooks/clients/gemini.json"), self.program) {
            let groups =
                settings["hooks"][&event].as_array().into_iter().chain(ours.as_array()).flatten().cloned().collect();
            settings["hooks"][&event] = Value::Array(groups);
        }

        fs::create_dir_all(self.worktree.join(".gemini")).on("create", &file)?;

        write_json(&file, &settings)?;
        Ok(Wired::Guarded { args: Vec::new() })
    }
}

/// Gemini CLI's settings with our hooks taken out. `None` if they have a shape that we might damage.
fn without_ours(settings: &[u8]) -> Option<Value> {
    let mut settings: Map<String, Value> = serde_json::from_slice(settings).ok()?;
    if let Some(events) = settings.get_mut("hooks") {
        let events = events.as_object_mut()?;
        for groups in events.values_mut().filter_map(Value::as_array_mut) {
            groups.retain(|group| group["hooks"][0]["name"] != PROGRAM);
        }
        events.retain(|_, groups| groups.as_array().is_none_or(|groups| !groups.is_empty()));
        if events.is_empty() {
            settings.remove("hooks");
        }
    }
    Some(settings.into())
}

/// Takes out of a worktree what [`Wiring::install`] put there for Gemini CLI.
pub(crate) fn remove(worktree: &Path) -> Result<()> {
    let file = worktree.join(GEMINI_SETTINGS);
    if !file.is_symlink()
        && let Some(found) = atomic::read(&file)?
        && found.contains_str(PROGRAM)
        && let Some(rest) = without_ours(&found)
    {
        if rest == serde_json::json!({}) {
            fs::remove_file(&file).on("remove", &file)?;
        } else {
            write_json(&file, &rest)?;
        }
    }
    let ignore = worktree.join(GEMINI_IGNORE);
    if file.exists() {
        return Ok(());
    }
    if atomic::read(&ignore)?.is_some_and(|found| found == IGNORED.as_bytes()) {
        fs::remove_file(&ignore).on("remove", &ignore)?;
    }
    on_disk::remove_if_empty(&worktree.join(".gemini"))
}

#[cfg(test)]
mod tests {
    use super::*;

    static NO_VARIABLES: BTreeMap<String, String> = BTreeMap::new();

    fn wiring(folder: &Path) -> Wiring<'_> {
        Wiring {
            program: Path::new("/it's \"here\"/swarm_hook"),
            session: folder,
            worktree: folder,
            state: folder,
            permissions: Permissions::Edits,
            variables: &NO_VARIABLES,
            gemini_settings_tracked: false,
        }
    }

    #[test]
    fn codex_gets_its_hooks_as_toml_values() {
        let Wired::Guarded { args } = wiring(Path::new("")).install(Hooks::Codex).unwrap() else { panic!("unguarded") };
        assert_eq!(args.len(), 8);
        let parsed: toml::Table = toml::from_str(&args[7]).unwrap();
        let command = parsed["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
        assert_eq!(shlex::split(command).unwrap(), ["/it's \"here\"/swarm_hook", "codex"]);
    }

    #[test]
    fn claude_gets_its_hooks_in_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let wired = wiring(folder.path()).install(Hooks::Claude).unwrap();
        let Wired::Guarded { args } = wired else { panic!("unguarded") };
        let settings: Value = serde_json::from_slice(&fs::read(&args[1]).unwrap()).unwrap();
        assert!(settings["hooks"]["Stop"].is_array());
    }

    #[test]
    fn the_users_gemini_settings_survive() {
        let folder = tempfile::tempdir().unwrap();
        let wiring = wiring(folder.path());
        let file = folder.path().join(GEMINI_SETTINGS);
        assert_eq!(wiring.install(Hooks::Gemini).unwrap(), Wired::Guarded { args: Vec::new() });
        remove(folder.path()).unwrap();
        assert!(!folder.path().join(".gemini").exists());

        let own = serde_json::json!({ "ui": { "theme": "x" }, "hooks": { "BeforeTool": [{ "hooks": [{ "command": "mine" }] }] } });
        fs::create_dir(file.parent().unwrap()).unwrap();
        write_json(&file, &own).unwrap();
        let read = || serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap();
        for _ in 0..2 {
            assert_eq!(wiring.install(Hooks::Gemini).unwrap(), Wired::Guarded { args: Vec::new() });
            assert_eq!(read()["hooks"]["BeforeTool"].as_array().unwrap().len(), 2);
        }
        remove(folder.path()).unwrap();
        assert_eq!(read(), own);

        let tracked = Wiring { gemini_settings_tracked: true, ..wiring };
        assert!(matches!(tracked.install(Hooks::Gemini).unwrap(), Wired::Unguarded { .. }));
        assert_eq!(read(), own);
    }
}
