//! One run of a git hook: our part, and the user's own hook of the same name.

use std::ffi::{OsStr, OsString};
use std::io::{Read, stdin};
use std::path::Path;

use super::exit::Exit;
use super::out;
use crate::commands::commit::{self, Committing, Maker};
use crate::error::{IoContext, Result, tolerate};
use crate::git::Checkout;
use crate::git::hooks::{self, Mode, Theirs, forward};
use crate::ops::programs;
use crate::views::project::Project;

pub(super) fn is_known(name: &str) -> bool {
    hooks::ALWAYS.contains(&name) || hooks::ON_DEMAND.contains(&name)
}

/// Whether the user's own hook of the same name runs too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UsersHook {
    Run,
    Skip,
}

pub(super) fn run(name: &str, args: &[OsString], users_hook: UsersHook) -> Exit {
    let forwards = users_hook == UsersHook::Run;
    let dir = Project::current_dir()?;
    let is_nested = std::env::var(forward::FORWARDING_VARIABLE).is_ok_and(|outer| outer == name) && !forwards;
    if is_nested {
        return Ok(0);
    }
    let Some(checkout) = Checkout::around(&dir).next() else { return Ok(0) };
    let users = forwards.then(|| Theirs::of(&checkout));
    let mut targets = users.as_ref().map(|users| users.named(name)).unwrap_or_default();
    targets.extend(hooks::lfs::stand_in(&checkout, name, &targets)?);
    if targets.is_empty() && commit::can_skip(name) {
        return Ok(0);
    }
    if name == "prepare-commit-msg"
        && let Some(users) = users
    {
        Committing::provide_commit_msg(&checkout, &users)?;
    }
    let made_by = Maker::of_hook(name);
    let is_ours =
        made_by.is_some() || ["pre-commit", "prepare-commit-msg", "commit-msg", "post-rewrite"].contains(&name);
    // With the project gone there is nothing to enforce, and the user's hooks must still run.
    let root = if is_ours { Project::root_around(&dir) } else { None };
    let project = root.map(|root| Project::open(&root)).transpose()?;
    let commit = project.as_ref().map(|project| Committing::new(project, &checkout)).transpose()?;

    // Whoever reads git's input first must pass it on.
    let is_shared = targets.len() > 1 || name == "post-rewrite";
    let input = is_shared.then(|| {
        let mut input = Vec::new();
        stdin().read_to_end(&mut input).map(|_| input).on("read", Path::new("the hook's input"))
    });
    let input = input.transpose()?;
    let theirs = || -> Result<u8> {
        if targets.is_empty() {
            return Ok(0);
        }
        let code = forward::run(&targets, name, args, input.as_deref())?;
        // lefthook installs itself anew from inside a hook, and would displace the shims that this commit still needs.
        if let Some(project) = &project {
            tolerate(programs::hooks_in(project, &checkout.top, Mode::Mend), "put our hooks back");
        }
        Ok(code)
    };
    let Some(commit) = commit else { return theirs() };
    match (name, args.first().map(Path::new)) {
        ("pre-commit", _) => commit.judge_early()?,
        ("prepare-commit-msg", Some(message)) => {
            let override_reason = commit.judge_finally(&out::note)?;
            let code = theirs()?;
            match args.get(1) {
                _ if code != 0 => {}
                Some(source) if source == "template" => commit.keep_template(message)?,
                _ => commit.sign(message, override_reason.as_deref())?,
            }
            return Ok(code);
        }
        ("commit-msg", Some(message)) => commit.sign_edited(message)?,
        _ => {}
    }
    // The commit exists, so all that a failure here costs is that the next send judges it again.
    let recorded = match made_by {
        Some(maker) => commit.record(maker, &out::note),
        None if name == "post-rewrite" => commit.carry_over(
            args.first().map_or(OsStr::new(""), |command| command),
            &String::from_utf8_lossy(input.as_deref().unwrap_or_default()),
        ),
        None => Ok(()),
    };
    if let Err(error) = recorded {
        out::note(&format!("NOTICE: this commit could not be recorded: {}", error.message()));
    }
    theirs()
}
