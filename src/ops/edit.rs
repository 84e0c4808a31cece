//! The edit gate: judging a change or a command before it happens.

use std::path::{Path, PathBuf};

use super::gate::Case;
use super::sink::Sink;
use crate::error::Result;
use crate::git::Checkout;
use crate::model::team::Actor;
use crate::rules::judge::{Finding, Gate};
use crate::rules::paths::{PathKind, Touch};
use crate::store::files;
use crate::views::project::Project;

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

/// The innermost worktree of this project that a file lies in.
pub(crate) fn worktree_of(project: &Project, file: &Path) -> Option<PathBuf> {
    let common = Checkout::at(project.root()).map(|root| root.common);
    let is_ours = |dir: &&Path| {
        project.worktrees().any(|known| known == *dir)
            || Checkout::at(dir).is_some_and(|checkout| Some(checkout.common) == common)
    };
    file.ancestors().find(is_ours).map(Path::to_owned)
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

fn judge_path(case: &Case, file: &Path) -> Result<Vec<Finding>> {
    let project = case.project;
    let Some(worktree) = worktree_of(project, file) else { return Ok(Vec::new()) };
    let mut path = file.strip_prefix(&worktree).unwrap_or(file).to_string_lossy().into_owned();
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
    if worktree == case.repo.dir() {
        let findings = case.judge.touch(&touch, &case.delegated);
        let is_exempt = !findings.is_empty()
            && ((touch.kind == PathKind::Ordinary && case.repo.ignores(&path)?) || has_conflicted(case, &path)?);
        return Ok(if is_exempt { Vec::new() } else { findings });
    }
    let shown = file.to_string_lossy();
    let owner = match project.team.workers().iter().find(|worker| worker.workspace.path == worktree) {
        Some(worker) => format!("the worktree of {}", worker.role.name),
        None => "the operator's checkout".into(),
    };
    let mut findings = Vec::from_iter(case.judge.foreign_worktree(&shown, &owner));
    if matches!(touch.kind, PathKind::RuntimeState | PathKind::Settings) {
        findings.extend(case.judge.touch(&Touch { path: shown.into_owned(), ..touch }, &[]));
    }
    Ok(findings)
}
