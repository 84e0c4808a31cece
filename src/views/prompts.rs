//! What a role is told: the constitution and its own prompt, as the main checkout has them now.

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::Result;
use crate::format::packs;
use crate::model::ids::HELPERS;
use crate::model::profile::Profile;
use crate::model::team::{Role, Worker};
use crate::store::config::{ARTICLES, CONSTITUTION, SCRIPTS};
use crate::store::files::{self, EntryKind};
use crate::text::{self, MIB};
use crate::views::project::Project;

/// The constitution, the role's prompt, and how to hand on if nothing else says so.
pub(crate) fn of(project: &Project, role: &Role) -> Result<String> {
    let store = &project.store;
    if project.is_host() {
        return Ok(store.charter()?.prompts.remove(&role.name).unwrap_or_default());
    }
    let branches = project.settings.branches();
    let name = role.name.as_str();
    let constitution = store.source(CONSTITUTION)?.unwrap_or_else(|| packs::constitution(branches).into());
    let duties = store.source(&store.prompt_file(name))?.unwrap_or_else(|| packs::prompt(name, branches));
    let mut parts = vec![constitution, duties];
    let articles = texts_in(&project.root().join(ARTICLES))?;
    if !parts.iter().chain(&articles).any(|text| text.contains("swarm_handoff")) {
        parts.push(packs::HANDING_ON.into());
    }
    Ok(text::join(parts.iter().map(|part| part.trim()), "\n\n"))
}

/// An agent's first prompt.
///
/// The texts are passed whole: they may be in no commit yet, and a client asks before it reads outside its worktree.
pub(crate) fn first(project: &Project, worker: &Worker, profile: &Profile) -> Result<String> {
    let Worker { name, role, .. } = worker;
    let colleagues = if role.workers > 1 || project.is_host() {
        format!(" You work as {name}; others in this role take other tasks.")
    } else {
        String::new()
    };
    let introduction =
        format!("You are the {} of this team.{colleagues} Your constitution and your role follow.", role.name);
    let parts = [
        Some(introduction),
        Some(of(project, &worker.role)?),
        profile.advice.clone(),
        Some("Begin now: run ready_for_next.sh.".into()),
    ];
    Ok(text::join(parts.iter().flatten().map(|part| part.trim()), "\n\n"))
}

/// Whether the worker's worktree has the two files as the main checkout has them.
pub(crate) fn are_in_worktree(project: &Project, worker: &Worker) -> bool {
    !project.is_host()
        && [CONSTITUTION, &project.store.prompt_file(worker.role.name.as_str())].iter().all(|file| {
            let read = |top: &Path| files::read_text(&top.join(file), MIB).ok().flatten();
            read(project.root()).is_none_or(|present| read(&worker.workspace.path) == Some(present))
        })
}

/// The shell scripts that the prompts name, and that no agent would find.
pub(crate) fn missing_helpers(project: &Project) -> Result<BTreeSet<String>> {
    let root = project.root();
    let mut texts = texts_in(&root.join(ARTICLES))?;
    for role in project.team.roles() {
        texts.push(of(project, role)?);
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> =
        [root.to_owned(), root.join(SCRIPTS)].into_iter().chain(std::env::split_paths(&path)).collect();
    let is_missing = |script: &&str| {
        let name = script.strip_suffix(".sh").unwrap_or_default();
        name.ends_with(char::is_alphanumeric)
            && !script.starts_with('/')
            && !HELPERS.contains(&name)
            && !folders.iter().any(|folder| folder.join(script).exists())
    };
    let words = texts.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c)));
    Ok(words.map(|word| word.trim_end_matches('.')).filter(is_missing).map(String::from).collect())
}

/// The prompts in and below a folder.
fn texts_in(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for (path, kind) in files::list(folder)? {
        if kind == EntryKind::Folder {
            texts.extend(texts_in(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "prompt") {
            texts.extend(files::read_text(&path, MIB)?);
        }
    }
    Ok(texts)
}
