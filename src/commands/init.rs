//! `swarmctl init`: write what is missing, create the worktrees, install the hooks. Safe to repeat.

use std::path::{Path, PathBuf};

use crate::agents::client;
use crate::error::{Error, IoContext, Result};
use crate::format::conf::Conf;
use crate::format::fault::Fault;
use crate::format::packs::{self, Pack};
use crate::format::roster::{Roster, RosterRow};
use crate::format::{conf, settings, settings_edit, team};
use crate::git::hooks::{self, Mode};
use crate::git::{Checkout, Repo};
use crate::model::branches::Branches;
use crate::model::team::Worker;
use crate::ops::recovery;
use crate::ops::sink::Sink;
use crate::ops::{programs, setup, transact, worktrees};
use crate::store::config::{self, CONSTITUTION, ROSTER, SETTINGS, SWARMFORGE_CONF, SWARMFORGE_ROSTER};
use crate::store::disk::Store;
use crate::store::files;
use crate::store::tx::Lock;
use crate::views::project;
use crate::views::project::Project;
use crate::views::prompts;
use crate::{atomic, text};

/// What `init` is given.
pub(crate) struct Choices<'a> {
    pub(crate) pack: Option<&'a Pack>,
    /// `NAME[,ROLE=NAME...]`
    pub(crate) agents: Option<&'a str>,
    pub(crate) check: Option<&'a str>,
    pub(crate) setup: Option<&'a str>,
}

/// The roster and settings that the project will have.
struct Plan {
    roster: Roster,
    /// The roster's file, if it must be written.
    new_roster: Option<String>,
    /// What to write if there are no settings.
    settings: String,
    converts: bool,
}

fn find_root(dir: &Path) -> Result<PathBuf> {
    let checkout = Checkout::around(dir).next().ok_or_else(|| {
        Error::failed(format!("{} is not in a git repository", dir.display())).hint(
            "Change to your project, or start one: git init && git commit --allow-empty -m Start && swarmctl init",
        )
    })?;
    let same_repository = |root: &PathBuf| Checkout::at(root).is_some_and(|other| other.common == checkout.common);
    if let Some(root) = Project::root_around(dir).filter(same_repository) {
        return Ok(root);
    }
    for top in checkout.main_top().into_iter().chain([checkout.top.as_path()]) {
        if !Repo::at(top).is_bare()? {
            return Ok(top.to_owned());
        }
    }
    let next = match checkout.linked_tops().first() {
        Some(top) => format!("cd {}", text::quote(&top.to_string_lossy())),
        None => "git worktree add main && cd main".into(),
    };
    Err(Error::failed(format!("{} is a bare repository, and a swarm needs a checkout", checkout.top.display()))
        .hint(format!("Run it in the worktree of your main branch: {next} && swarmctl init")))
}

fn invalid(file: &str) -> impl Fn(Fault) -> Error {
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

fn plan(store: &Store, pack: Option<&Pack>, agents: Option<&str>, say: Sink) -> Result<Plan> {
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
        }
        let args = conf
            .args
            .iter()
            .map(|(role, args)| format!("\n[role.{}]\nargs = {}\n", serde_json::json!(role), serde_json::json!(args)));
        let settings =
            explained_settings("self_audit = true   # as in SwarmForge: every git handoff takes two calls\n\n")
                + &text::join(args, "");
        let new_roster = own.is_none().then(|| conf.roster.render());
        return Ok(Plan { roster: own.unwrap_or(conf.roster), new_roster, settings, converts: true });
    }
    if let Some(roster) = old.or(own) {
        let fitting = pack.filter(|pack| {
            settings::parse(pack.settings, &roster).is_ok_and(|settings| team::assemble(&roster, &settings).is_ok())
        });
        let settings = fitting.map_or_else(|| explained_settings(""), |pack| pack.settings.to_owned());
        return Ok(Plan { roster, new_roster: None, settings, converts: false });
    }
    let pack = pack.unwrap_or(&packs::DEFAULT);
    let mut roster = Roster::parse(pack.roster, root).map_err(invalid(ROSTER))?;
    if let Some(choice) = agents {
        choose_agents(&mut roster, root, choice)?;
    }
    Ok(Plan { new_roster: Some(roster.render()), roster, settings: pack.settings.to_owned(), converts: false })
}

/// Reports each thing that it does through `say`.
pub(crate) fn init(dir: &Path, choices: &Choices, say: Sink) -> Result<Project> {
    let root = find_root(dir)?;
    let store = Store::at(&root);
    let repo = Repo::at(&root);
    store.check_format()?;
    store.refuse_beside_swarmforge()?;
    repo.require_head()?;
    // A sparse checkout may hide the committed settings, which must not be taken for missing.
    worktrees::take_in_queue(&root)?;
    for file in [ROSTER, SETTINGS].into_iter().filter(|file| store.has_run() && !root.join(file).exists()) {
        if project::is_on_another_branch(&root, file)? {
            return Err(project::not_on_this_branch(&root, file));
        }
    }
    if root != dir {
        say(&format!("The swarm's main checkout is {}, and the paths below are relative to it", root.display()));
    }
    let plan = plan(&store, choices.pack, choices.agents, say)?;
    // Nothing is written until all of it is known to be valid.
    if let Some(table) = &plan.new_roster {
        Roster::parse(table, &root).map_err(invalid(SWARMFORGE_CONF))?;
    }
    let found = store.source(SETTINGS)?.unwrap_or(plan.settings.clone());
    let before = settings::parse(&found, &plan.roster).map_err(invalid(SETTINGS))?;
    let chosen = with_choices(&found, choices).map_err(invalid(SETTINGS))?;
    let settings = settings::parse(&chosen, &plan.roster).map_err(invalid(SETTINGS))?;
    team::assemble(&plan.roster, &settings).map_err(invalid(ROSTER))?;

    let checkout = repo.checkout()?;
    checkout.add_excludes()?;
    write_missing(&root, &plan, settings.branches(), say)?;
    if chosen != found {
        atomic::write(&files::canonical(&root.join(SETTINGS)), &chosen)?;
        let check = choices.check.map(|command| format!("the check `{command}`"));
        let setup = choices.setup.map(|command| format!("the set-up `{command}`"));
        say(&format!("{SETTINGS} now has {}", text::join(check.into_iter().chain(setup), " and ")));
        for old in before.commands().filter(|old| settings.commands().all(|kept| kept != *old)) {
            say(&format!("That replaces `{old}`"));
        }
    }
    if plan.converts && store.roster_is_swarmforges() {
        retire_roster(&Project::open(&root)?, &plan.roster, say)?;
    }
    if !store.has_baseline() && repo.tracks_any("tmp")? {
        say(
            "NOTICE: agents keep their drafts in tmp/, so git now ignores new files there, for you too (`git add -f` adds one). \
             The files that it tracks there are like any others.",
        );
    }
    let project = Project::open(&root)?;
    // The files are valid, so this is a change of `branches` that must wait.
    if let Some(fault) = project.fault {
        return Err(fault);
    }
    drop(transact::lock(&project)?);
    recovery::begin_history(&project, say)?;

    install(&project, &checkout, say)?;
    let missing = prompts::missing_helpers(&project)?;
    if !missing.is_empty() {
        say(&format!(
            "NOTICE: the prompts call {}, which nothing provides. Put them into {}, or change the prompts.",
            text::excerpt(&text::join(missing, ", "), 300),
            config::SCRIPTS
        ));
    }
    Ok(project)
}

fn with_choices(settings: &str, choices: &Choices) -> Result<String, Fault> {
    let mut settings = settings.to_owned();
    if let Some(command) = choices.check {
        settings = settings_edit::with_check(&settings, command)?;
    }
    if let Some(command) = choices.setup {
        settings = settings_edit::with_setup(&settings, command)?;
    }
    Ok(settings)
}

/// Makes the worktrees, and gives each its hooks and its queue.
fn install(project: &Project, checkout: &Checkout, say: Sink) -> Result<()> {
    let root = project.root();
    let was_installed = hooks::is_installed(checkout);
    let linked = || project.team.workspace_owners().filter(|worker| worker.workspace.path != root);
    for worker in linked() {
        if worktrees::create(project, worker, say)? {
            let path = worker.workspace.path.strip_prefix(root).unwrap_or(&worker.workspace.path);
            say(&format!("Created the worktree {} on the branch {}", path.display(), worker.workspace.branch()));
        }
    }
    // A set-up command often installs hooks of its own, so ours come after it. They go in even if it fails.
    let prepared = linked().try_for_each(|worker| setup::prepare(project, worker, say));
    if let Some(retired) = hooks::install(checkout, &programs::path("swarm_hook"))? {
        say(&format!("Moved SwarmForge's commit-msg hook to {}; ours adds the byline", retired.display()));
    }
    programs::shims(project, Mode::Mend)?;
    for worktree in project.worktrees() {
        programs::hooks_in(project, worktree, Mode::Mend)?;
        worktrees::take_in_queue(worktree)?;
    }
    for Worker { workspace, .. } in project.team.workspace_owners() {
        Store::create_inbox(&workspace.path)?;
        std::fs::create_dir_all(workspace.path.join("tmp")).on("create a folder in", &workspace.path)?;
    }
    if !was_installed {
        say("Installed the git hooks; hooks of your own keep running");
    }
    prepared
}

fn write_missing(root: &Path, plan: &Plan, branches: Branches, say: Sink) -> Result<()> {
    let store = Store::at(root);
    let mut wanted = vec![(SETTINGS.to_owned(), plan.settings.clone())];
    wanted.extend(plan.new_roster.clone().map(|table| (ROSTER.to_owned(), table)));
    wanted.push((CONSTITUTION.to_owned(), packs::constitution(branches).to_owned()));
    wanted.extend(plan.roster.names().map(|role| (store.prompt_file(role), packs::prompt(role, branches))));
    for (file, contents) in wanted.into_iter().filter(|(file, _)| root.join(file).symlink_metadata().is_err()) {
        atomic::write(&root.join(&file), contents)?;
        say(&format!("Wrote {file}"));
    }
    Ok(())
}

/// Makes our roster the one that counts, unless SwarmForge's puts a queue where ours cannot.
fn retire_roster(project: &Project, roster: &Roster, say: Sink) -> Result<()> {
    let store = &project.store;
    let old = Roster::parse_swarmforge(&store.source(SWARMFORGE_ROSTER)?.unwrap_or_default(), store.root())
        .map_err(invalid(SWARMFORGE_ROSTER))?;
    let is_elsewhere = |row: &&RosterRow| {
        let moves = |new: &RosterRow| files::canonical(&new.path) != files::canonical(&row.path);
        row.path.exists() && roster.find(row.role.as_str()).is_some_and(moves)
    };
    if let Some(row) = old.rows.iter().find(is_elsewhere) {
        say(&format!(
            "NOTICE: {SWARMFORGE_ROSTER} stays in force, since it has {} at {}.",
            row.role,
            row.path.display()
        ));
        return Ok(());
    }
    Lock::take(store, project.chain(), project.clock)?.change(|tx| {
        tx.retire_swarmforge_roster();
        Ok(())
    })?;
    say(&format!("Converted {SWARMFORGE_CONF}; prompts, queues and cards stay as they are"));
    Ok(())
}
