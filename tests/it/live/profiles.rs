//! How Copilot CLI, Grok Build and OpenCode are started, and which profile a table of the user's starts from.

use serde_json::{Value, json};

use super::Live;
use super::panes;
use crate::fixture::{OP, Swarm};

const CLIENTS: [&str; 3] = ["copilot", "grok", "opencode"];

/// Scripted agents at a dialog that each of the three profiles knows, so that `up` waits for nothing.
fn posing_as(names: &[&str], settings: &str) -> Option<Live> {
    let live = panes::posing_as(names, settings)?;
    for name in names {
        live.agent(name).mind().transcript = [" enter accept", " 1/4:select", " ┃ Allow once"].map(String::from).into();
    }
    Some(live)
}

/// The arguments of the role's client, without its prompt.
fn line(live: &Live, role: &str) -> String {
    let args: Vec<_> = live.agent(role).args().into_iter().filter(|arg| !arg.contains('\n')).collect();
    live.steady(&args.join(" "))
}

/// What the start script sets a variable to.
fn exported(live: &Live, role: &str, name: &str) -> String {
    live.sh(OP, &format!("eval \"$(grep ^export .swarmforge/sessions/{role}/start.sh)\"; printf %s \"${name}\""))
        .ok()
        .out
}

#[test]
fn each_gets_its_hooks_and_leaves_nothing_behind() {
    let settings = "[role.copilot]\npermissions = 'unattended'\n[role.grok]\nargs = ['--permission-mode', 'auto']";
    let Some(live) = posing_as(&CLIENTS, settings) else { return };
    live.commit("grok", ".grok/hooks/mine.json", "{}").ok();
    live.up().ok().lacks("unguarded");
    assert_eq!(
        line(&live, "copilot"),
        "--interactive --allow-all --add-dir ROOT/.swarmforge --plugin-dir ROOT/.swarmforge/sessions/copilot/copilot-plugin"
    );
    assert!(live.read(OP, ".swarmforge/sessions/copilot/copilot-plugin/hooks.json").contains("/swarm_hook copilot"));
    let grok = line(&live, "grok");
    assert!(grok.starts_with("--no-leader --allow Bash(git *)") && !grok.contains("Edit"), "{grok}");
    assert!(live.read("grok", ".grok/hooks/swarmctl-up.json").contains("/swarm_hook grok"));
    let config: Value = serde_json::from_str(&live.read(OP, &exported(&live, "opencode", "OPENCODE_CONFIG"))).unwrap();
    assert!(live.has(OP, config["plugin"][0][0].as_str().unwrap()));
    assert_eq!(config["plugin"][0][1]["permissions"]["bash"]["git *"], "allow");
    assert_eq!(CLIENTS.map(|role| live.git(role, "status --porcelain")), ["", "", ""]);

    live.ctl("down").ok();
    assert_eq!(live.sh("grok", "find .grok -type f").ok().out, ".grok/hooks/mine.json\n");
    assert!([".copilot", ".grok", ".config/opencode"].iter().all(|name| !live.home().join(name).exists()));
}

#[test]
fn groks_hooks_are_not_written_through_a_symlink() {
    let Some(live) = posing_as(&["grok"], "") else { return };
    live.sh("grok", "mkdir ~/.grok && ln -s ~/.grok .grok").ok();
    live.up().ok();
    assert!(!live.home().join(".grok/hooks").exists());
    live.ctl("down").ok();
    live.sh("grok", "rm .grok").ok();
    live.up().ok();
    assert!(live.has("grok", ".grok/hooks"));
    live.ctl("down").ok();
    assert!(!live.has("grok", ".grok"));
}

#[test]
fn the_users_opencode_configuration_stays_beside_our_plugin() {
    let own = r#"{"permission":{"z":"deny","*":"ask"},"plugin":["mine"]}"#;
    let settings = format!("[role.opencode.env]\nOPENCODE_CONFIG_CONTENT = '{own}'\n");
    let Some(live) = posing_as(&["opencode"], &settings) else { return };
    live.up().ok();
    assert_eq!(exported(&live, "opencode", "OPENCODE_CONFIG_CONTENT"), own);

    live.settings(&format!("{settings}OPENCODE_CONFIG = '/mine.json'"));
    live.ctl("restart opencode").ok();
    assert_eq!(exported(&live, "opencode", "OPENCODE_CONFIG"), "/mine.json");
    let merged = exported(&live, "opencode", "OPENCODE_CONFIG_CONTENT");
    assert!(merged.starts_with(own.strip_suffix("]}").unwrap()), "{merged}");
    let plugin = live.root.join(".swarmforge/sessions/opencode/swarm-handoff.mjs");
    assert_eq!(serde_json::from_str::<Value>(&merged).unwrap()["plugin"][1][0], json!(plugin));
}

#[test]
fn a_table_from_before_a_client_was_built_in_means_what_it_did() {
    let tables = CLIENTS.map(|name| format!("[agent.{name}]\nbusy = '^Working'\n")).concat();
    let Some(live) = posing_as(&CLIENTS, &tables) else { return };
    live.up().ok();
    for name in CLIENTS {
        assert_eq!(line(&live, name), "");
        live.ctl("doctor").prints(&format!("[agent.{name}] replaces the built-in")).prints("extends = ");
    }
    assert!(!live.has("grok", ".grok") && exported(&live, "opencode", "OPENCODE_CONFIG").is_empty());
    live.ctl("down").ok();

    live.settings("[agent.copilot]\nextends = 'copilot'\n[agent.grok]\nextends = 'opencode'\ncommand = ['grok']");
    live.up().ok();
    assert!(line(&live, "copilot").contains("--plugin-dir"));
    assert!(exported(&live, "grok", "OPENCODE_CONFIG").contains("/sessions/grok/"));
    live.ctl("doctor").lacks("replaces the built-in");
}

#[test]
fn only_a_built_in_profile_can_be_extended() {
    let swarm = Swarm::abc("");
    swarm.write(OP, ".swarmforge/config.toml", "[agent.mine]\nextends = 'grock'");
    let said = swarm.ctl("doctor").exits(1).all();
    assert!(said.contains("unknown name 'grock' (nearest: 'grok')"), "{said}");
}
