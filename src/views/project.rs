//! Finding the project, and reading its roster and settings.

use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::format::fault::Fault;
use crate::format::roster::{Roster, Seat};
use crate::format::settings::Settings;
use crate::git::{Checkout, Repo};
use crate::store::sources::{ConfigText, ROSTER, SETTINGS, SWARMFORGE_ROSTER};
use crate::store::{Store, files};
use crate::text;

pub(crate) struct Project {
    pub(crate) store: Store,
    pub(crate) roster: Roster,
    pub(crate) settings: Settings,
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

fn parse(root: &Path, sources: &ConfigText) -> Result<(Roster, Settings)> {
    let (file, parsed) = match sources.roster_is_swarmforges {
        true => (SWARMFORGE_ROSTER, Roster::parse_swarmforge(&sources.roster, root)),
        false => (ROSTER, Roster::parse(&sources.roster, root)),
    };
    let mut roster = parsed.map_err(|fault| invalid(root, file, &fault))?;
    roster.seats_mut().iter_mut().for_each(|seat| seat.path = files::canonical(&seat.path));
    let settings = Settings::parse(&sources.settings, &roster).map_err(|fault| invalid(root, SETTINGS, &fault))?;
    match settings.roster_fault(&roster) {
        Some(fault) => Err(invalid(root, file, &fault)),
        None => Ok((roster, settings)),
    }
}

impl Project {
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

        let now = roster
            .clone()
            .and_then(|roster| Ok(ConfigText { roster, roster_is_swarmforges, settings: settings.clone()? }));
        let fault = match now.and_then(|sources| Ok((parse(root, &sources)?, sources))) {
            Ok(((roster, settings), sources)) => {
                let unrecorded = Some(sources).filter(|sources| last.as_ref() != Some(sources));
                return Ok(Self { store, roster, settings, fault: None, unrecorded });
            }
            Err(fault) => fault,
        };
        // A mistake in one file need not undo a good change to the other.
        let Some(last) = last else { return Err(fault) };
        let new_roster = roster.map(|roster| ConfigText { roster, roster_is_swarmforges, ..last.clone() });
        let new_settings = settings.map(|settings| ConfigText { settings, ..last.clone() });
        let mut mixes: Vec<_> = [new_roster, new_settings].into_iter().flatten().filter(|mix| *mix != last).collect();
        mixes.push(last);
        match mixes.iter().find_map(|sources| parse(root, sources).ok()) {
            Some((roster, settings)) => Ok(Self { store, roster, settings, fault: Some(fault), unrecorded: None }),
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

    pub(crate) fn seat(&self, name: &str) -> Result<&Seat> {
        self.roster.find(name).ok_or_else(|| {
            let roles = text::join(self.roster.names().take(30), ", ");
            Error::failed(format!(
                "Unknown role '{}'{}",
                text::excerpt(name, 64),
                text::suggest(name, self.roster.names())
            ))
            .hint(format!("Use one of the roster's roles ({roles}); `swarmctl status` lists them."))
        })
    }

    /// ROOT and each role's worktree, once.
    pub(crate) fn worktrees(&self) -> impl Iterator<Item = &Path> {
        let roles = self.roster.worktrees().map(|seat| seat.path.as_path()).filter(|path| *path != self.root());
        [self.root()].into_iter().chain(roles)
    }
}
