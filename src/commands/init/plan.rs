//! Where a project's roster and settings come from: its own files, SwarmForge's, or a pack.

use crate::agents::client;
use crate::error::{Error, Result};
use crate::format::conf::Conf;
use crate::format::fault::Fault;
use crate::format::packs::{self, Pack};
use crate::format::roster::{Roster, RosterRow};
use crate::format::{conf, settings, team};
use crate::model::branches::Branches;
use crate::model::team::Routes;
use crate::ops::sink::Sink;
use crate::store::config::{ROSTER, SETTINGS, SWARMFORGE_CONF, SWARMFORGE_ROSTER};
use crate::store::disk::Store;
use crate::text;
use std::path::Path;

/// The roster and settings that the project will have.
pub(super) struct Plan {
    pub(super) roster: Roster,
    /// The roster's file, if it must be written.
    pub(super) new_roster: Option<String>,
    /// What to write if there are no settings.
    pub(super) settings: String,
    pub(super) converts: bool,
    /// SwarmForge's card types, when they are converted.
    pub(super) routes: Routes,
    /// The pack's own prompts, by role.
    prompts: &'static [(&'static str, &'static str)],
}

impl Plan {
    pub(super) fn prompt(&self, role: &str, branches: Branches) -> String {
        let own = self.prompts.iter().find(|(name, _)| text::same_name(name, role));
        own.map_or_else(|| packs::prompt(role, branches), |(_, prompt)| prompt.replace("{role}", role))
    }
}

/// What SwarmForge does with card types beyond routing them.
const NOT_CARRIED_OVER: [&str; 2] = [
    "the lieutenant is not carried over. Start waiting cards with `swarmctl task start NAME`, or let them start by \
     themselves with `swarmctl task set NAME --after TASK`, which also takes the place of `Merge-from`.",
    "the bans that SwarmForge ties to the names of card types are not carried over, such as no features on a `utility` \
     card. To keep a role away from paths, set `writes` or `owns` for it.",
];

pub(super) fn invalid(file: &str) -> impl Fn(Fault) -> Error {
    move |fault| {
        Error::failed(format!("{file} is invalid: {fault}"))
            .hint(format!("Correct {file}, then run `swarmctl init` again."))
    }
}

/// The default settings file with all its explanations, and none of its roles.
fn explained_settings(opening: &str) -> String {
    let is_active = |line: &&str| !line.starts_with('#') && !line.is_empty();
    let comments: Vec<_> = packs::DEFAULT.settings.lines().filter(|line| !is_active(line)).collect();
    let mut file = format!("{opening}{}\n", comments.join("\n"));
    while file.contains("\n\n\n") {
        file = file.replace("\n\n\n", "\n\n");
    }
    file
}

/// Applies `NAME[,ROLE=NAME...]`.
fn choose_agents(roster: &mut Roster, root: &Path, choice: &str) -> Result<()> {
    let bad = |fault: String| Error::failed(fault).hint("Write it as in: swarmctl init --agent codex,architect=claude");
    let mut parts: Vec<_> = choice
        .split(',')
        .map(|part| part.split_once('=').map_or((None, part), |(role, agent)| (Some(role.trim()), agent)))
        .collect();
    parts.sort_by_key(|(role, _)| role.is_some());
    for (role, agent) in parts {
        if let Some(role) = role
            && roster.find(role).is_none()
        {
            return Err(bad(format!(
                "Unknown role '{}'{}",
                text::excerpt(role, 64),
                text::suggest(role, roster.names())
            )));
        }
        for row in &mut roster.rows {
            if role.is_none_or(|role| text::same_name(role, row.role.as_str())) {
                row.agent = RosterRow::new(root, row.role.as_str(), "", agent.trim()).map_err(bad)?.agent;
            }
        }
    }
    Ok(())
}

/// What to say of the roles that have relied on SwarmForge's launcher for their permissions.
fn asking_roles(conf: &Conf) -> Option<String> {
    let will_ask = |row: &&RosterRow| {
        let args = conf.args.iter().find(|(role, _)| *role == row.role).map_or(&[][..], |(_, args)| args);
        client::profile(&row.agent, None).permissions.is_none_or(|ours| !ours.is_displaced_by(args))
    };
    let roles = text::join(conf.roster.rows.iter().filter(will_ask).map(|row| &row.role), ", ");
    (!roles.is_empty()).then(|| {
        format!(
            "SwarmForge's launcher switched permission prompts off, and here the agents of {roles} may ask before a command. \
             For one that never asks, set permissions = \"unattended\" under [role.NAME] in {SETTINGS}."
        )
    })
}

pub(super) fn plan(store: &Store, pack: Option<&Pack>, agents: Option<&str>, say: Sink) -> Result<Plan> {
    let root = store.root();
    let old = store
        .source(SWARMFORGE_ROSTER)?
        .map(|text| Roster::parse_swarmforge(&text, root).map_err(invalid(SWARMFORGE_ROSTER)))
        .transpose()?;
    let own = store.source(ROSTER)?.map(|text| Roster::parse(&text, root).map_err(invalid(ROSTER))).transpose()?;
    let conf = if own.is_none() || old.is_some() { store.source(SWARMFORGE_CONF)? } else { None };
    if (pack.is_some() || agents.is_some()) && (conf.is_some() || own.is_some() || old.is_some()) {
        say("NOTICE: the project has a roster already, and --pack and --agent do not change it.");
    }
    if let Some(conf) = conf {
        let conf = conf::parse(&conf, root).map_err(invalid(SWARMFORGE_CONF))?;
        if own.is_none() {
            for notice in conf
                .roster
                .warnings
                .iter()
                .map(|skipped| format!("{SWARMFORGE_CONF}, {skipped}"))
                .chain(asking_roles(&conf))
            {
                say(&format!("NOTICE: {notice}"));
            }
            if !conf.routes.all.is_empty() {
                for notice in NOT_CARRIED_OVER {
                    say(&format!("NOTICE: {notice}"));
                }
            }
        }
        let routes = if own.is_none() { conf.routes.clone() } else { Routes::default() };
        let args = conf
            .args
            .iter()
            .map(|(role, args)| format!("\n[role.{}]\nargs = {}\n", serde_json::json!(role), serde_json::json!(args)));
        let settings =
            explained_settings("self_audit = true   # as in SwarmForge: every git handoff takes two calls\n\n")
                + &text::join(args, "");
        let new_roster = own.is_none().then(|| conf.roster.render());
        return Ok(Plan {
            roster: own.unwrap_or(conf.roster),
            new_roster,
            settings,
            converts: true,
            routes,
            prompts: &[],
        });
    }
    if let Some(roster) = old.or(own) {
        let fitting = pack.filter(|pack| {
            settings::parse(pack.settings, &roster).is_ok_and(|settings| team::of_files(&roster, &settings).is_ok())
        });
        let settings = fitting.map_or_else(|| explained_settings(""), |pack| pack.settings.to_owned());
        let prompts = fitting.map_or(&[][..], |pack| pack.prompts);
        return Ok(Plan { roster, new_roster: None, settings, converts: false, routes: Routes::default(), prompts });
    }
    let pack = pack.unwrap_or(&packs::DEFAULT);
    let mut roster = Roster::parse(pack.roster, root).map_err(invalid(ROSTER))?;
    if let Some(choice) = agents {
        choose_agents(&mut roster, root, choice)?;
    }
    Ok(Plan {
        new_roster: Some(roster.render()),
        roster,
        settings: pack.settings.to_owned(),
        converts: false,
        routes: Routes::default(),
        prompts: pack.prompts,
    })
}
