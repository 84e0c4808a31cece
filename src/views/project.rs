//! Finding the project, and reading its roster and settings.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::clock::Clock;
use crate::error::{Error, IoContext, Result};
use crate::format::fault::Fault;
use crate::format::roster::Roster;
use crate::format::{settings, team};
use crate::git::{Checkout, Repo};
use crate::model::flow::Chain;
use crate::model::ids::WorkerName;
use crate::model::settings::Settings;
use crate::model::team::{Actor, Team, Worker};
use crate::store::config::{ConfigText, ROSTER, SETTINGS, SWARMFORGE_ROSTER};
use crate::store::disk::Store;
use crate::store::files;
use crate::store::mailroom::read::Mailroom;
use crate::text;

pub(crate) struct Project {
    pub(crate) store: Store,
    pub(crate) team: Team,
    pub(crate) settings: Settings,
    pub(crate) clock: Clock,
    /// What the roster has that is ignored.
    pub(crate) roster_warnings: Vec<Fault>,
    /// What is wrong with the files, while the last valid copy stands in.
    pub(crate) fault: Option<Error>,
    /// What the roster and settings were read from, if it is not yet stored as the last valid copy.
    pub(crate) unrecorded: Option<ConfigText>,
}

fn invalid(root: &Path, file: &str, fault: &Fault) -> Error {
    let path = root.join(file);
    Error::failed(format!("{} is invalid: {fault}", path.display()))
        .hint(format!("Correct {}, then check it with `swarmctl doctor`.", path.display()))
}

impl Project {
    fn parse(store: &Store, config: &ConfigText, clock: Clock) -> Result<Self> {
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
        let team = team::assemble(&roster, &settings).map_err(|fault| invalid(root, file, &fault))?;
        let roster_warnings = roster.warnings;
        Ok(Self { store: store.clone(), team, settings, clock, roster_warnings, fault: None, unrecorded: None })
    }

    pub(crate) fn current_dir() -> Result<PathBuf> {
        std::env::current_dir().and_then(|dir| dir.canonicalize()).on("enter", Path::new("the current directory"))
    }

    /// The main checkout comes first, so a worktree's own copy of the roster never counts.
    pub(crate) fn root_around(dir: &Path) -> Option<PathBuf> {
        let candidates = |checkout: Checkout| {
            let host = checkout.top.parent().filter(|parent| parent.ends_with(".worktrees")).and_then(Path::parent);
            [checkout.main_top(), host, Some(&checkout.top)].map(|dir| dir.map(Path::to_owned))
        };
        Checkout::around(dir)
            .flat_map(candidates)
            .flatten()
            .chain([dir.to_owned()])
            .find(|root| Store::is_project(root))
    }

    /// The project that the current directory lies in.
    pub(crate) fn here() -> Result<Self> {
        Self::around(&Self::current_dir()?)
    }

    pub(crate) fn around(dir: &Path) -> Result<Self> {
        let missing = || match Checkout::around(dir).next() {
            Some(checkout) => {
                Error::failed(format!("{} has no roster ({ROSTER})", checkout.main_top().unwrap_or(dir).display()))
                    .hint("Set up a swarm there with `swarmctl init`.")
            }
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
        let roster_is_swarmforges = store.roster_is_swarmforges();
        let roster_file = if roster_is_swarmforges { SWARMFORGE_ROSTER } else { ROSTER };
        let gone = || invalid(root, roster_file, &Fault::new("the file is missing"));
        let roster = store.source(roster_file).and_then(|text| text.ok_or_else(gone));
        let settings = store.source(SETTINGS).map(Option::unwrap_or_default);
        let last = store.last_valid();

        let present = roster
            .clone()
            .and_then(|roster| Ok(ConfigText { roster, roster_is_swarmforges, settings: settings.clone()? }));
        let clock = Clock::system();
        let fault = match present.and_then(|config| Ok((Self::parse(&store, &config, clock)?, config))) {
            Ok((project, config)) if last.as_ref() == Some(&config) => return Ok(project),
            Ok((project, config)) => return Ok(Self { unrecorded: Some(config), ..project }),
            Err(fault) => fault,
        };
        // A mistake in one file need not undo a good change to the other.
        let Some(last) = last else { return Err(fault) };
        let new_roster = roster.map(|roster| ConfigText { roster, roster_is_swarmforges, ..last.clone() });
        let new_settings = settings.map(|settings| ConfigText { settings, ..last.clone() });
        let mut mixes: Vec<_> = [new_roster, new_settings].into_iter().flatten().filter(|mix| *mix != last).collect();
        mixes.push(last);
        match mixes.iter().find_map(|config| Self::parse(&store, config, clock).ok()) {
            Some(project) => Ok(Self { fault: Some(fault), ..project }),
            None => Err(fault),
        }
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

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(crate) fn log_daemon(&self, line: &str) {
        self.store.log_daemon(line, self.now());
    }

    pub(crate) fn chain(&self) -> Chain<'_> {
        Chain { flow: self.settings.flow, team: &self.team }
    }

    /// A look at the mail as it is on disk. A transaction has its own.
    pub(crate) fn mailroom(&self) -> Mailroom<'_> {
        Mailroom::new(&self.store, self.chain())
    }

    /// The worker that somebody means by this name.
    pub(crate) fn worker(&self, typed: &str) -> Result<&Worker> {
        self.team.worker(&WorkerName::as_written(typed)).ok_or_else(|| {
            let nearest = text::suggest(typed, self.team.role_names());
            let roles = text::join(self.team.role_names().take(30), ", ");
            Error::failed(format!("Unknown role '{}'{nearest}", text::excerpt(typed, 64)))
                .hint(format!("Use one of the roster's roles ({roles}); `swarmctl status` lists them."))
        })
    }

    /// ROOT and each workspace, once.
    pub(crate) fn worktrees(&self) -> impl Iterator<Item = &Path> {
        self.team.worktrees(self.root())
    }
}
