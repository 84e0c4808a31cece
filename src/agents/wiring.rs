//! Getting our hooks into each client for one run, without touching the user's own client settings.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value};

use crate::error::{Error, IoContext, Result};
use crate::model::profile::Hooks;
use crate::text;

const PROGRAM: &str = "swarm_hook";
/// Gemini CLI takes hooks from no flag, and from a file named in the environment only if root owns it.
pub(crate) const GEMINI_SETTINGS: &str = ".gemini/settings.json";
const GEMINI_IGNORE: (&str, &str) =
    (".gemini/.gitignore", "# Written by `swarmctl up`.\n/.gitignore\n/settings.json\n");

/// The template's hooks by event, each running `program`.
fn hooks(template: &str, program: &Path) -> Map<String, Value> {
    let command = Value::from(text::quote(&program.to_string_lossy())).to_string();
    let filled =
        template.replace(&format!("\"{PROGRAM} "), &format!("{} ", command.strip_suffix('"').unwrap_or(&command)));
    serde_json::from_str::<Value>(&filled).ok().and_then(|file| file["hooks"].as_object().cloned()).unwrap_or_default()
}

fn write_json(path: &Path, value: &Value) -> Result<()> {
    fs::write(path, format!("{value:#}\n")).on("write", path)
}

pub(super) struct Wiring<'a> {
    /// Our `swarm_hook`. Its command line is the same for every role and project, since Codex asks about each new one.
    pub(super) program: &'a Path,
    pub(super) session: &'a Path,
    pub(super) worktree: &'a Path,
    /// Whether git tracks [`GEMINI_SETTINGS`] in the worktree.
    pub(super) gemini_settings_tracked: bool,
}

impl Wiring<'_> {
    /// Writes what the client needs and returns its arguments. The inner error says why it will run unguarded.
    pub(super) fn install(&self, client: Hooks) -> Result<Result<Vec<String>, String>> {
        match client {
            Hooks::None => Ok(Err("its profile has no `hooks`".into())),
            Hooks::Claude => {
                let (file, hooks) = (
                    self.session.join("claude.json"),
                    hooks(include_str!("../../hooks/clients/claude.json"), self.program),
                );
                write_json(&file, &serde_json::json!({ "hooks": hooks }))?;
                Ok(Ok(vec!["--settings".into(), file.to_string_lossy().into_owned()]))
            }
            // A hook file would have to lie in the main checkout, where it binds the operator's sessions too.
            Hooks::Codex => {
                let flag = |(event, groups): (String, Value)| {
                    Some(["-c".into(), format!("hooks.{event}={}", toml::Value::try_from(groups).ok()?)])
                };
                Ok(Ok(hooks(include_str!("../../hooks/clients/codex.json"), self.program)
                    .into_iter()
                    .filter_map(flag)
                    .flatten()
                    .collect()))
            }
            Hooks::Gemini => self.install_gemini().map(|outcome| outcome.map(|()| Vec::new())),
        }
    }

    fn install_gemini(&self) -> Result<Result<(), String>> {
        let policy = self.session.join("policy.toml");
        fs::write(&policy, include_str!("../../hooks/clients/gemini-policy.toml")).on("write", &policy)?;
        let file = self.worktree.join(GEMINI_SETTINGS);
        let found = fs::read_to_string(&file).ok();
        let by_hand = |why: &str| match &found {
            Some(settings) if settings.contains(PROGRAM) => Ok(Ok(())),
            _ => Ok(Err(format!(
                "{GEMINI_SETTINGS} {why}, so it was left alone; add the hooks of hooks/clients/gemini.json to it"
            ))),
        };
        if self.gemini_settings_tracked {
            return by_hand("is tracked by git");
        }
        // A symlink may lead to the user's own settings.
        if file.is_symlink() || file.parent().is_some_and(Path::is_symlink) {
            return by_hand("is behind a symlink");
        }
        let Some(mut settings) = without_ours(found.as_deref().unwrap_or("{}")) else {
            return by_hand("is not plain JSON");
        };
        for (event, ours) in hooks(include_str!("../../hooks/clients/gemini.json"), self.program) {
            let groups =
                settings["hooks"][&event].as_array().into_iter().chain(ours.as_array()).flatten().cloned().collect();
            settings["hooks"][&event] = Value::Array(groups);
        }
        let ignore = self.worktree.join(GEMINI_IGNORE.0);
        fs::create_dir_all(self.worktree.join(".gemini")).on("create", &file)?;
        if found.is_none() && !ignore.exists() {
            fs::write(&ignore, GEMINI_IGNORE.1).on("write", &ignore)?;
        }
        write_json(&file, &settings).map(Ok)
    }
}

/// Gemini CLI's settings with our hooks taken out. `None` if they have a shape that we might damage.
fn without_ours(settings: &str) -> Option<Value> {
    let mut settings: Map<String, Value> = serde_json::from_str(settings).ok()?;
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

/// Takes out of a worktree what [`Wiring::install`] put there.
pub(crate) fn remove(worktree: &Path) -> Result<(), Error> {
    let (file, ignore) = (worktree.join(GEMINI_SETTINGS), worktree.join(GEMINI_IGNORE.0));
    let ours = fs::read_to_string(&file).ok().filter(|found| found.contains(PROGRAM) && !file.is_symlink());
    match ours.and_then(|found| without_ours(&found)) {
        Some(rest) if rest == serde_json::json!({}) => fs::remove_file(&file).on("remove", &file)?,
        Some(rest) => write_json(&file, &rest)?,
        None => {}
    }
    if !file.exists() && fs::read_to_string(&ignore).is_ok_and(|found| found == GEMINI_IGNORE.1) {
        fs::remove_file(&ignore).on("remove", &ignore)?;
        // It stays if the user keeps anything else there.
        let _ = fs::remove_dir(worktree.join(".gemini"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wiring(folder: &Path) -> Wiring<'_> {
        Wiring {
            program: Path::new("/it's \"here\"/swarm_hook"),
            session: folder,
            worktree: folder,
            gemini_settings_tracked: false,
        }
    }

    #[test]
    fn codex_gets_its_hooks_as_toml_values() {
        let args = wiring(Path::new("")).install(Hooks::Codex).unwrap().unwrap();
        assert_eq!(args.len(), 8);
        let parsed: toml::Table = toml::from_str(&args[7]).unwrap();
        let command = parsed["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
        assert_eq!(shlex::split(command).unwrap(), ["/it's \"here\"/swarm_hook", "codex"]);
    }

    #[test]
    fn the_users_gemini_settings_survive() {
        let folder = tempfile::tempdir().unwrap();
        let (wiring, file) = (wiring(folder.path()), folder.path().join(GEMINI_SETTINGS));
        wiring.install(Hooks::Gemini).unwrap().unwrap();
        remove(folder.path()).unwrap();
        assert!(!folder.path().join(".gemini").exists());

        let own = serde_json::json!({ "ui": { "theme": "x" }, "hooks": { "BeforeTool": [{ "hooks": [{ "command": "mine" }] }] } });
        fs::create_dir(file.parent().unwrap()).unwrap();
        write_json(&file, &own).unwrap();
        let read = || serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap();
        for _ in 0..2 {
            wiring.install(Hooks::Gemini).unwrap().unwrap();
            assert_eq!(read()["hooks"]["BeforeTool"].as_array().unwrap().len(), 2);
        }
        remove(folder.path()).unwrap();
        assert_eq!(read(), own);

        assert!(Wiring { gemini_settings_tracked: true, ..wiring }.install(Hooks::Gemini).unwrap().is_err());
        assert_eq!(read(), own);
    }
}
