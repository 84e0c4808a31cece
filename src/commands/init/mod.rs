//! `swarmctl init`: write what is missing, create the worktrees, install the hooks. Safe to repeat.

mod plan;

use std::path::{Path, PathBuf};

use self::plan::{Plan, invalid, plan};
use crate::error::{Error, Result};
use crate::format::fault::Fault;
use crate::format::packs::{self, Pack};
use crate::format::roster::{Roster, RosterRow};
use crate::format::{settings, settings_edit, team};

use crate::git::{Checkout, Repo};
use crate::model::branches::Branches;
use crate::ops::recovery;
use crate::ops::sink::Sink;
use crate::ops::{transact, worktrees};
use crate::store::config::SWARMFORGE_ROUTES;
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
    let takes_routes = before.routes.is_empty() && !plan.routes.all.is_empty();
    let found_with_routes = if takes_routes {
        settings_edit::with_routes(&found, &plan.routes).map_err(invalid(SETTINGS))?
    } else {
        found.clone()
    };
    let chosen = with_choices(&found_with_routes, choices).map_err(invalid(SETTINGS))?;
    let settings = settings::parse(&chosen, &plan.roster).map_err(invalid(SETTINGS))?;
    team::of_files(&plan.roster, &settings).map_err(invalid(ROSTER))?;

    let checkout = repo.checkout()?;
    checkout.add_excludes()?;
    write_missing(&root, &plan, settings.branches(), say)?;
    if chosen != found {
        atomic::write(&files::canonical(&root.join(SETTINGS)), &chosen)?;
        let check = choices.check.map(|command| format!("the check `{command}`"));
        let setup = choices.setup.map(|command| format!("the set-up `{command}`"));
        let routes =
            takes_routes.then(|| format!("the card types as routes ({})", text::join(plan.routes.names(), ", ")));
        say(&format!("{SETTINGS} now has {}", text::join(routes.into_iter().chain(check).chain(setup), " and ")));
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

    if let Some(failure) = worktrees::install(&project, say)? {
        return Err(failure);
    }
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

fn write_missing(root: &Path, plan: &Plan, branches: Branches, say: Sink) -> Result<()> {
    let store = Store::at(root);
    let mut wanted = vec![(SETTINGS.to_owned(), plan.settings.clone())];
    wanted.extend(plan.new_roster.clone().map(|table| (ROSTER.to_owned(), table)));
    wanted.push((CONSTITUTION.to_owned(), packs::constitution(branches).to_owned()));
    wanted.extend(plan.roster.names().map(|role| (store.prompt_file(role), plan.prompt(role, branches))));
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
        if !project.settings.routes.is_empty() && store.source(SWARMFORGE_ROUTES)?.is_some() {
            tx.retire_swarmforge_routes();
        }
        Ok(())
    })?;
    say(&format!("Converted {SWARMFORGE_CONF}; prompts, queues and cards stay as they are"));
    Ok(())
}
