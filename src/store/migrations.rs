//! Format versions: which one a project has, and raising it.
//!
//! A project stays at its version until it first stores something that an older release would drop or misread. The code
//! that stores it calls `Tx::require_format`, and the migrations run inside that same transaction.

use std::path::PathBuf;

use super::disk::Store;
use crate::error::{Cause, Error, Result};

/// The step from the version before `to`.
pub(super) struct Migration {
    pub(super) to: u32,
    pub(super) apply: fn(&mut Store) -> Result<()>,
}

/// The version that every project with any state of ours has at least.
pub(super) const FIRST_FORMAT: u32 = 1;

/// The version of a project that has had task branches, a task with ties, a route, a title or an approval in advance, a
/// question to a delegator, an allowance for `scope` or `evidence`, or a hold, grant or alert of a budget. It only adds to
/// the first, so nothing is converted. It keeps out a release that would drop those additions or ignore them.
pub(crate) const SECOND_FORMAT: u32 = 2;

/// In order. Version 0 is a folder with no version: a new one, or SwarmForge's own, whose files we read as they are.
pub(super) const MIGRATIONS: &[Migration] =
    &[Migration { to: FIRST_FORMAT, apply: |_| Ok(()) }, Migration { to: SECOND_FORMAT, apply: |_| Ok(()) }];

impl Store {
    fn format_path(&self) -> PathBuf {
        self.path("format")
    }

    fn format(&self) -> Result<u32> {
        let file = self.format_path();
        let Some(found) = self.read_text(&file, 1024)? else { return Ok(0) };
        found.trim().parse().map_err(|_| {
            Error::failed(format!("{} does not hold a format version", file.display()))
                .hint(format!("If no newer release has run here: `echo {FIRST_FORMAT} > {}`", file.display()))
        })
    }

    /// Refuses state that a later release wrote.
    pub(crate) fn check_format(&self) -> Result<()> {
        let found = self.format()?;
        let known = MIGRATIONS.last().map_or(FIRST_FORMAT, |migration| migration.to);
        if found <= known {
            return Ok(());
        }
        Err(Error::new(Cause::NewerFormat { root: self.root().to_owned(), found, known })
            .hint("Install the newer swarm-handoff (compare `swarmctl --version`). Nothing was changed."))
    }

    /// Brings a transaction's store up to a version, unless it is there already. Returns whether it was not.
    pub(super) fn migrate(&mut self, version: u32, migrations: &[Migration]) -> Result<bool> {
        let found = self.format()?;
        for migration in migrations.iter().filter(|migration| found < migration.to && migration.to <= version) {
            (migration.apply)(self)?;
            self.write(&self.format_path(), format!("{}\n", migration.to));
        }
        Ok(found < version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::plan;

    fn shout(store: &mut Store) -> Result<()> {
        let words = store.read_text(&store.path("words"), 100)?.ok_or_else(|| Error::failed("no words"))?;
        store.write(&store.path("words"), format!("{words}!"));
        Ok(())
    }

    const LATER: &[Migration] = &[
        Migration { to: 2, apply: shout },
        Migration { to: 3, apply: shout },
        Migration { to: 4, apply: |_| Err(Error::failed("it cannot be done")) },
    ];

    #[test]
    fn migrations_run_in_order_and_once_and_reach_the_disk_together() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Store::at(folder.path());
        crate::atomic::write(&disk.path("format"), "1\n").unwrap();
        crate::atomic::write(&disk.path("words"), "hello").unwrap();
        let stored = || (disk.format().unwrap(), disk.read_text(&disk.path("words"), 100).unwrap().unwrap());

        assert!(disk.clone().migrate(4, LATER).is_err());
        let mut changed = disk.clone();
        changed.migrate(3, LATER).unwrap();
        changed.migrate(3, LATER).unwrap();
        assert_eq!(stored(), (1, "hello".into()));
        disk.check_format().unwrap();

        plan::carry_out(&changed, "test".into(), String::new(), &[]).unwrap();
        assert_eq!(stored(), (3, "hello!!".into()));
        assert!(matches!(disk.check_format().unwrap_err().cause, Cause::NewerFormat { found: 3, known: 2, .. }));
    }
}
