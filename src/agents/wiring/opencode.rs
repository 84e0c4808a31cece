//! OpenCode gets our hooks as a plugin. It adds up the plugins of all its configurations, and two variables each give
//! it one more configuration: we take one that the user has left free.

use std::collections::BTreeMap;
use std::{env, fs};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Wired, Wiring, write_json};
use crate::error::{IoContext, Result};

const FILE_VARIABLE: &str = "OPENCODE_CONFIG";
const TEXT_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const CONFIG: &str = "swarm-handoff.opencode.json";
const PLUGIN: &str = "swarm-handoff.mjs";

impl Wiring<'_> {
    pub(super) fn install_opencode(&self) -> Result<Wired> {
        let plugin = self.session.join(PLUGIN);
        fs::write(&plugin, include_str!("../../../hooks/clients/opencode/swarm-handoff.mjs")).on("write", &plugin)?;
        let options = json!({ "program": self.program.to_string_lossy(), "permissions": self.opencode_permissions() });
        let entry = json!([plugin.to_string_lossy(), options]);

        // An agent that starts another passes on the value that we gave it.
        if self.variable(FILE_VARIABLE).is_none_or(|file| file.ends_with(CONFIG)) {
            let config = self.session.join(CONFIG);
            write_json(&config, &json!({ "plugin": [entry] }))?;
            return Ok(Wired::ByVariable { name: FILE_VARIABLE, value: config.to_string_lossy().into_owned() });
        }
        Ok(match with_plugin(self.variable(TEXT_VARIABLE).as_deref().unwrap_or("{}"), entry) {
            Some(value) => Wired::ByVariable { name: TEXT_VARIABLE, value },
            None => Wired::Unguarded {
                why: format!("{FILE_VARIABLE} is set and {TEXT_VARIABLE} is not plain JSON; change one of the two"),
            },
        })
    }

    /// The value that the client would get without us.
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned().or_else(|| env::var(name).ok()).filter(|value| !value.is_empty())
    }

    /// OpenCode has no flags with which to make it ask, so the plugin adds rules to its configuration.
    fn opencode_permissions(&self) -> Value {
        let state = Value::from(self.state.to_string_lossy()).to_string();
        let template = include_str!("../../../hooks/clients/opencode/permissions.json");
        let mut levels: Value = serde_json::from_str(&template.replace("{state}", &state[1..state.len() - 1]))
            .expect("tests parse the embedded templates");
        levels[self.permissions.to_string()].take()
    }
}

/// The user's configuration with this plugin in place of any earlier one of ours. `None` if it is not plain JSON.
fn with_plugin(config: &str, entry: Value) -> Option<String> {
    // The other values stay as they were written, since the order of permission rules matters.
    let mut config: BTreeMap<String, Box<RawValue>> = serde_json::from_str(config).ok()?;
    let mut plugins: Vec<Value> = serde_json::from_str(config.get("plugin").map_or("[]", |list| list.get())).ok()?;
    plugins.retain(|plugin| !plugin[0].as_str().is_some_and(|path| path.ends_with(PLUGIN)));
    plugins.push(entry);
    config.insert("plugin".into(), to_raw_value(&plugins).ok()?);
    serde_json::to_string(&config).ok()
}
