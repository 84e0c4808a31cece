//! `swarmctl init`: write what is missing, create the worktrees, install the hooks. Safe to repeat.

use std::path::{Path, PathBuf};

use super::{Sink, begin, change, programs, worktrees};
use crate::error::{Error, IoContext, Result};
use crate::format::conf;
use crate::format::fault::Fault;
use crate::format::packs::{self, Pack};
use crate::format::roster::{Roster, Seat};
use crate::format::settings::Settings;
use crate::git::{Checkout, Repo, hooks};
use crate::model::ids::OPERATOR;
use crate::store::journal::Event;
use crate::store::sources::{self, CONSTITUTION, ROSTER, SETTINGS, SWARMFORGE_CONF, SWARMFORGE_ROSTER};
use crate::store::{Store, files, queue};
use crate::views::Project;
use crate::{atomic, text};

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
    Ok(Project::root_around(dir)
        .filter(same_repository)
        .unwrap_or_else(|| checkout.main_top().unwrap_or(&checkout.top).to_owned()))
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
        if let Some(role) = role.filter(|role| roster.find(role).is_none()) {
            return Err(bad(format!(
                "Unknown role '{}'{}",
                text::excerpt(role, 64),
                text::suggest(role, roster.names())
            )));
        }
        for seat in roster
            .seats_mut()
            .iter_mut()
            .filter(|seat| role.is_none_or(|role| text::same_name(role, seat.role.as_str())))
        {
            seat.agent = Seat::new(root, seat.role.as_str(), "", agent.trim()).map_err(bad)?.agent;
        }
    }
    Ok(())
}

fn plan(store: &Store, pack: Option<&Pack>, agents: Option<&str>, say: Sink) -> Result<Plan> {
    let root = store.root();
    let old = store
        .source(SWARMFORGE_ROSTER)?
        .map(|text| Roster::parse_swarmforge(&text, root).map_err(invalid(SWARMFORGE_ROSTER)))
        .transpose()?;
    let own = store.source(ROSTER)?.map(|text| Roster::parse(&text, root).map_err(invalid(ROSTER))).transpose()?;
    let conf = store.source(SWARMFORGE_CONF)?.filter(|_| own.is_none() || old.is_some());
    if (pack.is_some() || agents.is_some()) && (conf.is_some() || own.is_some() || old.is_some()) {
        say("NOTICE: the project has a roster already, and --pack and --agent do not change it.");
    }
    if let Some(conf) = conf {
        let conf = conf::parse(&conf, root).map_err(invalid(SWARMFORGE_CONF))?;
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
            Settings::parse(pack.settings, &roster).is_ok_and(|settings| settings.roster_fault(&roster).is_none())
        });
        let settings = fitting.map_or_else(|| explained_settings(""), |pack| pack.settings.to_owned());
        return Ok(Plan { roster, new_roster: None, settings, converts: false });
    }
    let pack = pack.unwrap_or(&packs::DEFAULT);
    let mut roster = Roster::parse(pack.roster, root).map_err(invalid(ROSTER))?;
    agents.map_or(Ok(()), |choice| choose_agents(&mut roster, root, choice))?;
    Ok(Plan { new_roster: Some(roster.render()), roster, settings: pack.settings.to_owned(), converts: false })
}

/// Reports each thing that it does through `say`.
pub(crate) fn init(dir: &Path, pack: Option<&Pack>, agents: Option<&str>, say: Sink) -> Result<Project> {
    let root = find_root(dir)?;
    let (store, repo) = (Store::at(&root), Repo::at(&root));
    store.check_format()?;
    store.refuse_beside_swarmforge()?;
    repo.require_head()?;
    // A sparse checkout may hide the committed settings, which must not be taken for missing.
    worktrees::mend_cone(&root, false)?;
    let plan = plan(&store, pack, agents, say)?;
    // Nothing is written until all of it is known to be valid.
    plan.new_roster
        .as_ref()
        .map_or(Ok(()), |table| Roster::parse(table, &root).map(drop))
        .map_err(invalid(SWARMFORGE_CONF))?;
    let settings = Settings::parse(&store.source(SETTINGS)?.unwrap_or(plan.settings.clone()), &plan.roster)
        .map_err(invalid(SETTINGS))?;
    settings.roster_fault(&plan.roster).map_or(Ok(()), Err).map_err(invalid(ROSTER))?;

    let checkout = repo.checkout()?;
    checkout.add_excludes()?;
    write_missing(&root, &plan, say)?;
    if plan.converts && store.roster_is_swarmforges() {
        retire_roster(&store, &plan.roster, say)?;
    }
    let project = Project::open(&root)?;
    drop(begin(&project)?);
    if store.baseline()?.is_none() {
        let tips = repo.tips()?;
        change(&project, |tx| {
            tx.write_baseline(&tips);
            tx.log(Event::new("initialised", OPERATOR));
            Ok(())
        })?;
    }

    let was_installed = hooks::is_installed(&checkout);
    let seats = || project.roster.worktrees().filter(|seat| seat.path != root);
    for seat in seats() {
        if worktrees::create(&project, seat)? {
            say(&format!(
                "Created the worktree {} on the branch {}",
                seat.path.strip_prefix(&root).unwrap_or(&seat.path).display(),
                seat.branch()
            ));
        }
    }
    // A set-up command often installs hooks of its own, so ours come after it. They go in even if it fails.
    let prepared = seats().try_for_each(|seat| worktrees::prepare(&project, seat, say));
    hooks::install(&checkout, &programs::path("swarm_hook"))?;
    programs::mend_shims(&project, false)?;
    for worktree in project.worktrees() {
        programs::hooks_in(&project, worktree, false)?;
        worktrees::mend_cone(worktree, false)?;
    }
    for seat in project.roster.worktrees() {
        queue::create_inbox(&seat.path)?;
        std::fs::create_dir_all(seat.path.join("tmp")).on("create a folder in", &seat.path)?;
    }
    if !was_installed {
        say("Installed the git hooks; hooks of your own keep running");
    }
    prepared.map(|()| project)
}

fn write_missing(root: &Path, plan: &Plan, say: Sink) -> Result<()> {
    let mut wanted = vec![(SETTINGS.to_owned(), plan.settings.clone())];
    wanted.extend(plan.new_roster.clone().map(|table| (ROSTER.to_owned(), table)));
    wanted.push((CONSTITUTION.to_owned(), packs::CONSTITUTION.to_owned()));
    wanted.extend(plan.roster.names().map(|role| (sources::prompt(role), packs::prompt(role))));
    for (file, contents) in wanted.into_iter().filter(|(file, _)| root.join(file).symlink_metadata().is_err()) {
        atomic::write(&root.join(&file), contents)?;
        say(&format!("Wrote {file}"));
    }
    Ok(())
}

/// Makes our roster the one that counts, unless SwarmForge's puts a queue where ours cannot.
fn retire_roster(store: &Store, roster: &Roster, say: Sink) -> Result<()> {
    let old = Roster::parse_swarmforge(&store.source(SWARMFORGE_ROSTER)?.unwrap_or_default(), store.root())
        .map_err(invalid(SWARMFORGE_ROSTER))?;
    let is_elsewhere = |seat: &&Seat| {
        let moves = |new: &Seat| files::canonical(&new.path) != files::canonical(&seat.path);
        seat.path.exists() && roster.find(seat.role.as_str()).is_some_and(moves)
    };
    if let Some(seat) = old.seats().iter().find(is_elsewhere) {
        say(&format!(
            "NOTICE: {SWARMFORGE_ROSTER} stays in force, since it has {} at {}.",
            seat.role,
            seat.path.display()
        ));
        return Ok(());
    }
    let mut tx = store.begin()?;
    tx.retire_swarmforge_roster();
    tx.commit().map(|()| say(&format!("Converted {SWARMFORGE_CONF}; prompts, queues and cards stay as they are")))
}
