//! Finding the project, and reading its roster and settings.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::landed::{self, Presence};
use super::trunk::Trunk;
use super::unsettled;
use crate::clock::Clock;
use crate::error::{Error, IoContext, Result, tolerate};
use crate::format::fault::Fault;
use crate::format::roster::Roster;
use crate::format::routes;
use crate::format::team::Staffing;
use crate::format::{settings, team};
use crate::git::{Checkout, Repo};
use crate::model::branches::Branches;
use crate::model::budget::Budget;
use crate::model::flow::Chain;
use crate::model::hosts::Membership;
use crate::model::ids::{CommitId, RoleName, WorkerName};
use crate::model::settings::{LandingMethod, Settings};
use crate::model::task::Task;
use crate::model::team::{Actor, Role, Team, Worker};
use crate::store::config::SWARMFORGE_ROUTES;
use crate::store::config::{ConfigText, ROSTER, SETTINGS, SWARMFORGE_ROSTER};
use crate::store::disk::Store;
use crate::store::files;
use crate::store::host::Charter;
use crate::store::mailroom::read::Mailroom;
use crate::text;

pub(crate) struct Project {
    pub(crate) store: Store,
    pub(crate) team: Team,
    pub(crate) settings: Settings,
    pub(crate) clock: Clock,
    /// What the roster has that is ignored.
    pub(crate) roster_warnings: Vec<Fault>,
    /// What the two files have that is valid, and probably not meant.
    pub(crate) cautions: Vec<String>,
    /// The texts of the roster and the settings when it was opened.
    read_from: [Option<String>; 2],
    /// The branch that ROOT was on when task branches began.
    default_trunk: Option<String>,
    /// What is wrong with the files, while the last valid copy stands in.
    pub(crate) fault: Option<Error>,
    /// What the roster and settings were read from, if it is not yet stored as the last valid copy.
    pub(crate) unrecorded: Option<ConfigText>,
    /// Present if this clone is a host. Its roster and settings are then the hub's.
    pub(crate) membership: Option<Membership>,
}

fn invalid(root: &Path, file: &str, fault: &Fault) -> Error {
    let path = root.join(file);
    Error::failed(format!("{} is invalid: {fault}", path.display()))
        .hint(format!("Correct {}, then check it with `swarmctl doctor`.", path.display()))
}

/// Whether a missing file has gone with a checkout, a reset or a stash: git has it, but not in HEAD's history.
pub(crate) fn is_on_another_branch(root: &Path, file: &str) -> Result<bool> {
    let repo = Repo::at(root);
    Ok(!repo.has_ever_had(&["HEAD"], file)? && repo.has_ever_had(&["--branches", "refs/stash"], file)?)
}

pub(crate) fn not_on_this_branch(root: &Path, file: &str) -> Error {
    Error::failed(format!("{} is missing, since what is checked out there does not have it", root.join(file).display()))
        .hint(
            "Check out the branch that has it, or pop the stash that does. To have it on this branch too: \
         git checkout BRANCH -- roles.tsv .swarmforge/config.toml",
        )
        .hint("To give that swarm up and start afresh: swarmctl uninstall --purge")
}

pub(crate) fn only_at_hub(membership: &Membership, command: &str) -> Error {
    Error::refused(format!("`{command}` works only at the hub, and this is the host {}", membership.name))
        .hint("The operator runs it there. An agent asks with `pack_dashboard_request.sh clarify FILE`.")
}

impl Project {
    fn parse(store: &Store, config: &ConfigText, clock: Clock) -> Result<Self> {
        Self::assemble(store, config, None, clock)
    }

    /// A host leaves budgets, landing and notifying to the hub.
    pub(crate) fn of_host(store: &Store, charter: &Charter, membership: Membership) -> Result<Self> {
        let mut project =
            Self::assemble(store, &charter.config, Some(membership), Clock::system()).map_err(|error| {
                Error::failed(format!("the hub's settings cannot be used here: {}", error.message()))
                    .hint("Install the hub's release, and run `swarmctl join` again.")
            })?;
        project.settings.budget = Budget::default();
        project.settings.land.auto = false;
        project.settings.land.method = LandingMethod::Squash;
        project.settings.notify = None;
        project.cautions.clear();
        project.roster_warnings.clear();
        Ok(project)
    }

    fn staffing(store: &Store, settings: &Settings, membership: Option<&Membership>) -> Result<Staffing> {
        let mut staffing = Staffing { desks: store.desks(), ..Staffing::default() };
        if let Some(own) = membership {
            staffing.hosts.insert(own.name.clone(), own.workers.clone());
            staffing.host_worktrees = Some(files::canonical(&store.root().join(".worktrees")));
        } else if settings.branches() == Branches::Task {
            staffing.folders = store.worktrees_with_inbox()?;
            // `doctor` must be able to open the project, and names a damaged roll.
            let roll = tolerate(store.roll(), "read the roll of hosts").unwrap_or_default();
            staffing.hosts = roll.hosts.into_iter().map(|(name, host)| (name, host.workers)).collect();
        }
        Ok(staffing)
    }

    fn assemble(store: &Store, config: &ConfigText, membership: Option<Membership>, clock: Clock) -> Result<Self> {
        let root = store.root();
        let (file, parsed) = if config.roster_is_swarmforges {
            (SWARMFORGE_ROSTER, Roster::parse_swarmforge(&config.roster, root))
        } else {
            (ROSTER, Roster::parse(&config.roster, root))
        };
        let mut roster = parsed.map_err(|fault| invalid(root, file, &fault))?;
        for row in &mut roster.rows {
            row.path = files::canonical(&row.path);
        }
        let settings = settings::parse(&config.settings, &roster).map_err(|fault| invalid(root, SETTINGS, &fault))?;
        let routes = match &config.card_types {
            Some(types) if settings.routes.is_empty() && !settings.flow.has_returns() => {
                routes::parse_swarmforge(types, &roster).map_err(|fault| invalid(root, SWARMFORGE_ROUTES, &fault))?
            }
            _ => routes::of_settings(&settings, &roster),
        };
        let staffing = Self::staffing(store, &settings, membership.as_ref())?;
        let team =
            team::assemble(&roster, &settings, routes, &staffing).map_err(|fault| invalid(root, file, &fault))?;
        Ok(Self {
            store: store.of_team(&team),
            cautions: team::cautions(&roster, &settings),
            default_trunk: config.default_trunk.clone(),
            team,
            settings,
            clock,
            roster_warnings: roster.warnings,
            fault: None,
            unrecorded: None,
            read_from: [None, None],
            membership,
        })
    }

    /// The project as its files have it now, unless it may not change to that from `last`.
    fn adopt(store: &Store, mut config: ConfigText, last: Option<&ConfigText>, clock: Clock) -> Result<Self> {
        let mut project = Self::parse(store, &config, clock)?;
        if !project.team.has_task_branches() {
            config.default_trunk = None;
        } else if config.default_trunk.is_none() {
            config.default_trunk = project.repo().branch()?;
        }
        project.default_trunk.clone_from(&config.default_trunk);
        if last == Some(&config) {
            return Ok(project);
        }
        if let Some(Ok(before)) = last.map(|last| Self::parse(store, last, clock)) {
            before.allow_change_to(&project.settings, &config.settings)?;
        }
        Ok(Self { unrecorded: Some(config), ..project })
    }

    /// `source` is the text of the `new` settings.
    fn allow_change_to(&self, new: &Settings, source: &str) -> Result<()> {
        if new.branches() == self.settings.branches() {
            return Ok(());
        }
        let work = unsettled::work(&self.mailroom(), self.trunk_commit()?.as_ref())?;
        if work.is_empty() {
            return Ok(());
        }
        let text = format!(
            "`branches` can change to \"{}\" only once this work is landed or cancelled: {}",
            new.branches(),
            text::excerpt(&work.join(", "), 1000)
        );
        let line = new.branches_offset().map(|offset| settings::line_at(source, offset));
        let path = self.root().join(SETTINGS);
        Err(Error::failed(format!("{} is invalid: {}", path.display(), Fault { line, text }))
            .hint("Let the agents work off their mail, as after `swarmctl up`, and run `swarmctl land`; or use `swarmctl task cancel`. The change then takes effect by itself."))
    }

    pub(crate) fn current_dir() -> Result<PathBuf> {
        std::env::current_dir().and_then(|dir| dir.canonicalize()).on("enter", Path::new("the current directory"))
    }

    /// A checkout in which the swarm has run stays ROOT, wherever else a merge has brought its roster. Until there is
    /// one, the main checkout comes first, so a worktree's own copy of the roster never counts.
    pub(crate) fn root_around(dir: &Path) -> Option<PathBuf> {
        let candidates = |checkout: &Checkout| {
            let host = checkout.top.parent().filter(|parent| parent.ends_with(".worktrees")).and_then(Path::parent);
            [checkout.main_top(), host, Some(&checkout.top)].map(|dir| dir.map(Path::to_owned))
        };
        let root_of = |checkout: Checkout| {
            let near: Vec<_> = candidates(&checkout).into_iter().flatten().collect();
            let has_run = |root: &PathBuf| Store::at(root).has_run();
            near.iter()
                .find(|root| has_run(root))
                .cloned()
                .or_else(|| checkout.linked_tops().into_iter().find(has_run))
                .or_else(|| near.into_iter().find(|root| Store::is_project(root)))
        };
        Checkout::around(dir).find_map(root_of).or_else(|| Store::is_project(dir).then(|| dir.to_owned()))
    }

    /// The project that the current directory lies in.
    pub(crate) fn here() -> Result<Self> {
        Self::around(&Self::current_dir()?)
    }

    pub(crate) fn around(dir: &Path) -> Result<Self> {
        let missing = || match Checkout::around(dir).next() {
            Some(checkout) => Error::failed(format!("{} has no roster ({ROSTER})", checkout.top.display()))
                .hint("Set up a swarm there with `swarmctl init`."),
            None => {
                Error::failed(format!("{} is not in a git repository, so there is no roster ({ROSTER})", dir.display()))
                    .hint("Change to your project, or start one with `git init`, a first commit and `swarmctl init`.")
            }
        };
        Self::open(&Self::root_around(dir).ok_or_else(missing)?)
    }

    /// `root` must be canonical.
    pub(crate) fn open(root: &Path) -> Result<Self> {
        let store = Store::at(root);
        store.check_format()?;
        if let Some(membership) = store.membership()? {
            return Self::of_host(&store, &store.charter()?, membership);
        }
        let roster_is_swarmforges = store.roster_is_swarmforges();
        let roster_file = if roster_is_swarmforges { SWARMFORGE_ROSTER } else { ROSTER };
        let gone = || {
            Error::failed(format!("{} is invalid: the file is missing", root.join(roster_file).display()))
                .hint("Put it back, or check out the branch that has it. Then check it with `swarmctl doctor`.")
        };
        let roster = store.source(roster_file).and_then(|text| text.ok_or_else(gone));
        let found = store.source(SETTINGS);
        let read_from = [roster.clone().ok(), found.clone().ok().map(Option::unwrap_or_default)];
        let last = store.last_valid();
        let had_settings = last.as_ref().is_some_and(|last| !last.settings.is_empty());
        let settings = found.and_then(|found| match found {
            None if had_settings && (roster.is_err() || is_on_another_branch(root, SETTINGS)?) => {
                Err(not_on_this_branch(root, SETTINGS))
            }
            found => Ok(found.unwrap_or_default()),
        });

        let default_trunk = last.as_ref().and_then(|last| last.default_trunk.clone());
        let present = roster.clone().and_then(|roster| {
            let card_types = store.source(SWARMFORGE_ROUTES)?;
            Ok(ConfigText { roster, roster_is_swarmforges, settings: settings.clone()?, card_types, default_trunk })
        });
        let clock = Clock::system();
        let fault = match present.and_then(|config| Self::adopt(&store, config, last.as_ref(), clock)) {
            Ok(project) => return Ok(Self { read_from, ..project }),
            Err(fault) => fault,
        };

        // A mistake in one file need not undo a good change to the other.
        let Some(last) = last else { return Err(fault) };
        let new_roster = roster.map(|roster| ConfigText { roster, roster_is_swarmforges, ..last.clone() });
        let new_settings = settings.map(|settings| ConfigText { settings, ..last.clone() });
        let parse = |config: &ConfigText| Self::parse(&store, config, clock).ok();
        let unchanged = parse(&last);
        // The kind of branches changes only together with the last valid copy.
        let has_same_branches =
            |mix: &Self| unchanged.as_ref().is_none_or(|old| old.settings.branches() == mix.settings.branches());
        let mixes = [new_roster, new_settings].into_iter().flatten().filter(|mix| *mix != last);
        let mixed = mixes.filter_map(|mix| parse(&mix)).find(has_same_branches);
        match mixed.or(unchanged) {
            Some(project) => Ok(Self { fault: Some(fault), read_from, ..project }),
            None => Err(fault),
        }
    }

    /// Whether the roster and the settings are still as they were when it was opened. A landing can take hours.
    pub(crate) fn is_current(&self) -> bool {
        let roster = if self.store.roster_is_swarmforges() { SWARMFORGE_ROSTER } else { ROSTER };
        let roster = self.store.source(roster).ok().flatten();
        [roster, self.store.source(SETTINGS).ok().map(Option::unwrap_or_default)] == self.read_from
    }

    /// What to say if the settings that `init` wrote have been deleted on purpose.
    pub(crate) fn deleted_settings(&self) -> Option<String> {
        let is_deleted = self.fault.is_none()
            && !self.is_host()
            && !self.root().join(SETTINGS).exists()
            && self.store.has_baseline();
        is_deleted.then(|| {
            format!(
                "{SETTINGS} is deleted, so no rule, check or notifier of yours holds. `swarmctl init` writes a new one"
            )
        })
    }

    /// Whether the project has checks, and this role hands on work of others that none of them has seen.
    pub(crate) fn skips_checks(&self, role: &Role) -> bool {
        self.team.position(&role.name) != Some(0) && self.settings.is_spared_checks(role)
    }

    pub(crate) fn is_host(&self) -> bool {
        self.membership.is_some()
    }

    /// Refuses on a host what only the hub may do.
    pub(crate) fn require_hub(&self, command: &str) -> Result<()> {
        self.membership.as_ref().map_or(Ok(()), |own| Err(only_at_hub(own, command)))
    }

    pub(crate) fn root(&self) -> &Path {
        self.store.root()
    }

    /// The main checkout.
    pub(crate) fn repo(&self) -> Repo {
        Repo::at(self.root())
    }

    /// The worktree in which somebody works.
    pub(crate) fn repo_of(&self, actor: Actor) -> Repo {
        Repo::at(actor.worktree(self.root()))
    }

    fn trunk_name(&self) -> Option<&str> {
        self.settings.land.trunk.as_deref().or(self.default_trunk.as_deref())
    }

    pub(crate) fn require_trunk_name(&self) -> Result<&str> {
        self.trunk_name().ok_or_else(Trunk::unnamed)
    }

    /// Nothing is pushed or fetched unless this holds.
    pub(crate) fn lands_by_pull_request(&self) -> bool {
        self.team.has_task_branches() && self.settings.land.method == LandingMethod::Pr
    }

    /// The remote whose branch the trunk is, if it is not a local one.
    fn trunk_remote(&self) -> Option<&str> {
        self.lands_by_pull_request().then(|| self.settings.land.remote())
    }

    /// Whether work lands on this branch. With role branches, only its name tells.
    pub(crate) fn is_main_branch(&self, branch: &str) -> bool {
        self.trunk_name().map_or(["main", "master"].contains(&branch), |trunk| trunk == branch)
    }

    /// The trunk as it is now. Only a project with task branches has one.
    pub(crate) fn trunk(&self) -> Result<Trunk> {
        let name = self.require_trunk_name()?;
        if self.is_host() {
            Trunk::of_hub(&self.repo(), name)
        } else {
            Trunk::find(&self.repo(), name, self.trunk_remote())
        }
    }

    /// The same for a caller that can do without: `None` with role branches, and where the trunk is missing.
    pub(crate) fn trunk_commit(&self) -> Result<Option<CommitId>> {
        match self.trunk_name() {
            _ if self.is_host() => Trunk::commit_of_hub(&self.repo()),
            Some(name) if self.team.has_task_branches() => Trunk::commit_of(&self.repo(), name, self.trunk_remote()),
            _ => Ok(None),
        }
    }

    /// The branch on which tasks land: the trunk, or with role branches the one that ROOT is on.
    pub(crate) fn landing_branch(&self) -> Result<Option<String>> {
        if self.team.has_task_branches() { Ok(self.trunk_name().map(String::from)) } else { self.repo().branch() }
    }

    /// Git's word on each of these tasks, in their order.
    pub(crate) fn presence(&self, tasks: &[Task]) -> Result<Vec<Presence>> {
        landed::presence(&self.repo(), self.trunk_commit()?.as_ref(), tasks)
    }

    pub(crate) fn presence_of(&self, task: &Task) -> Result<Presence> {
        Ok(self.presence(std::slice::from_ref(task))?.remove(0))
    }

    pub(crate) fn last_landing(&self, task: &Task) -> Result<Option<CommitId>> {
        self.trunk_commit()?.map_or(Ok(None), |trunk| landed::last_landing(&self.repo(), &trunk, task))
    }

    /// Who gets a finished task that must be mended.
    pub(crate) fn fixer(&self, task: &Task) -> &Role {
        let named = self.settings.land.fixer.as_ref().map(|name| RoleName::as_written(name.get_ref()));
        self.chain().of(task).fixer(named.as_ref())
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(crate) fn log_daemon(&self, line: &str) {
        self.store.log_daemon(line, self.now());
    }

    pub(crate) fn chain(&self) -> Chain<'_> {
        Chain::new(self.settings.flow, &self.team)
    }

    /// A look at the mail as it is on disk. A transaction has its own.
    pub(crate) fn mailroom(&self) -> Mailroom<'_> {
        Mailroom::new(&self.store, self.chain())
    }

    /// The worker that somebody means by this name.
    pub(crate) fn worker(&self, typed: &str) -> Result<&Worker> {
        self.team.worker(&WorkerName::as_written(typed)).ok_or_else(|| {
            let names =
                || self.team.workers().iter().filter(|worker| !worker.is_surplus).map(|worker| worker.name.as_str());
            let nearest = text::suggest(typed, names());
            let roles = text::join(names().take(30), ", ");
            Error::failed(format!("Unknown role '{}'{nearest}", text::excerpt(typed, 64)))
                .hint(format!("Use one of the roster's roles ({roles}); `swarmctl status` lists them."))
        })
    }

    /// Brings a worktree's submodules to the commits that it records, unless `before` records the same.
    pub(crate) fn follow_submodules(&self, repo: &Repo, before: Option<&CommitId>) -> Result<()> {
        let donors: Vec<_> = self.worktrees().map(Path::to_owned).collect();
        repo.follow_submodules(&donors, before)
    }

    /// ROOT and each workspace, once.
    pub(crate) fn worktrees(&self) -> impl Iterator<Item = &Path> {
        self.team.worktrees(self.root())
    }
}
