//! The edit gate: judging a change or a command before it happens.

use std::path::{Path, PathBuf};

use super::gate::Case;
use super::sink::Sink;
use crate::error::Result;
use crate::git::Repo;
use crate::model::team::Actor;
use crate::rules::judge::{Finding, Gate};
use crate::rules::paths::{PathKind, Touch};
use crate::store::files;
use crate::views::project::Project;
use crate::views::{identity, progress};

/// What an agent is about to do.
#[derive(Default)]
pub(crate) struct Intent<'a> {
    /// Absolute, or relative to the current directory. They need not exist.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) tool: Option<&'a str>,
    pub(crate) shell_line: Option<&'a str>,
}

/// Refuses with `BLOCKED`, or passes warnings to the sink.
pub(crate) fn check(project: &Project, actor: Actor, intent: &Intent, sink: Sink) -> Result<()> {
    let repo = project.repo_of(actor);
    let mut state = project.store.read_state()?;
    if intent.paths.is_empty() {
        // Nothing but a path can be delegated, and the delegates' worktrees are costly to look at.
        state.delegations.clear();
    }
    let claim = project.mailroom().claim_of(actor)?;
    let case = Case::open(project, &repo, actor, &state, &claim, Gate::Edit)?;
    let mut findings = Vec::from_iter(intent.tool.and_then(|tool| case.judge.tool(tool, intent.shell_line)));
    findings.extend(intent.shell_line.iter().flat_map(|line| case.judge.shell_line(line)));
    for path in &intent.paths {
        findings.extend(judge_path(&case, &files::canonical(path))?);
    }
    case.record(case.enforce(&case.judge.decide(findings), sink)?);
    Ok(())
}

/// Whoever meets a conflict resolves it, whoever the file belongs to.
fn has_conflicted(case: &Case, path: &str) -> Result<bool> {
    let repo = case.repo;
    let Some(theirs) = repo.merge_heads()?.pop() else {
        let is_unmerged = repo.modified_among(&[path])?.iter().any(|file| file.unmerged && file.path == path);
        return Ok(is_unmerged || case.authored(None)?.with_markers()?.contains(path));
    };
    Ok(repo.auto_merge(&repo.require_head()?, &theirs)?.conflicted.iter().any(|conflicted| conflicted == path))
}

/// Whether git will not see the file. Before `init`, it does not ignore the drafts yet.
fn is_outside_git(repo: &Repo, path: &str) -> Result<bool> {
    if progress::is_scratch(path) {
        return Ok(repo.version(&repo.require_head()?, path)?.is_none());
    }
    repo.ignores(path)
}

fn judge_path(case: &Case, file: &Path) -> Result<Vec<Finding>> {
    let project = case.project;
    let Some(worktree) = identity::checkout_around(project, file) else { return Ok(Vec::new()) };
    let mut path = file.strip_prefix(worktree).unwrap_or(file).to_string_lossy().into_owned();
    if file == case.repo.dir() {
        return Ok(Vec::new());
    }
    // A folder stands for the files that would go into it.
    if file.is_dir() {
        path.push('/');
    }
    let mut touch = case.touch(&path);
    if path.starts_with(".git/swarmforge/") {
        touch.kind = PathKind::RuntimeState;
    }
    let home = identity::home_for(project, case.judge.actor, worktree);
    if home == case.repo.dir() {
        let findings = case.judge.touch(&touch, &case.delegated);
        let is_exempt = !findings.is_empty()
            && ((touch.kind == PathKind::Ordinary && is_outside_git(case.repo, &path)?)
                || has_conflicted(case, &path)?);
        return Ok(if is_exempt { Vec::new() } else { findings });
    }
    let shown = file.to_string_lossy();
    let owner = identity::describe_worktree(project, home);
    let mut findings = Vec::from_iter(case.judge.foreign_worktree(&shown, &owner));
    if matches!(touch.kind, PathKind::RuntimeState | PathKind::Settings) {
        findings.extend(case.judge.touch(&Touch { path: shown.into_owned(), ..touch }, &[]));
    }
    Ok(findings)
}
