//! The rules about files: `runtime-state`, `conflict-markers`, `settings`, `writes`, `owned`, `foreign-worktree`,
//! `scope` and `delegated`.

use std::collections::{BTreeSet, HashSet};

use super::judge::{Finding, Gate, Judge};
use crate::model::globs::Globs;
use crate::model::ids::TaskRef;
use crate::model::rule::Rule;
use crate::model::team::Actor;
use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PathKind {
    #[default]
    Ordinary,
    RuntimeState,
    /// The roster or the settings.
    Settings,
}

/// A file that is changed, or about to be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Touch {
    pub(crate) path: String,
    pub(crate) kind: PathKind,
    pub(crate) deleted: bool,
    /// The commit gate has judged every change to it, against the delegated scope of that moment.
    pub(crate) judged: bool,
    pub(crate) hotfix: bool,
    pub(crate) forced: Option<String>,
    /// A revision that has the version to go back to.
    pub(crate) source: Option<String>,
    /// The file on disk is the operator's live copy, so only the index may be put back.
    pub(crate) keep_file: bool,
}

/// An open delegation, as it binds the orchestrator now.
#[derive(Clone, Debug)]
pub(crate) struct Delegated {
    pub(crate) task: TaskRef,
    pub(crate) to: String,
    pub(crate) declared: Globs,
    /// What the delegates have changed themselves.
    pub(crate) touched: BTreeSet<String>,
    /// What their worktrees show.
    pub(crate) evidence: String,
}

impl Delegated {
    pub(crate) fn covers(&self, path: &str) -> bool {
        self.declared.is_empty() || self.touched.contains(path) || self.declared.matches(path)
    }
}

fn marker_lines(contents: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_marker = |line: &&[u8]| {
        let run = line.iter().take_while(|byte| **byte == line[0]).count();
        run >= 7 && b"<>|".contains(&line[0]) && line.get(run).is_none_or(|next| *next == b' ')
    };
    contents.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).filter(is_marker)
}

/// Whether the file has more conflict markers than its parents explain. A manual on merging has some by right.
pub(crate) fn has_new_markers(contents: &[u8], parents: &[Vec<u8>]) -> bool {
    let known: Vec<_> = parents.iter().flat_map(|parent| marker_lines(parent)).collect();
    let distinct: HashSet<_> = known.iter().collect();
    marker_lines(contents).any(|line| !distinct.contains(&line)) || marker_lines(contents).count() > known.len()
}

impl Judge<'_> {
    pub(crate) fn touch(&self, touch: &Touch, delegated: &[Delegated]) -> Vec<Finding> {
        let mut findings = match (touch.kind, self.own_settings()) {
            (PathKind::RuntimeState, _) if !touch.deleted => vec![self.runtime_state()],
            (PathKind::Settings, Some(_)) => vec![
                Finding::new(Rule::Settings, "only the operator changes the roster and the settings.")
                    .remedy("Ask the operator for the change: pack_dashboard_request.sh clarify FILE"),
            ],
            (PathKind::Ordinary, Some(_)) => self.boundaries(touch, delegated),
            _ => Vec::new(),
        };
        for finding in &mut findings {
            let target = if touch.keep_file { "--staged" } else { "--staged --worktree" };
            finding.path = Some(touch.path.clone());
            finding.forced = touch.forced.clone();
            finding.mend = match (&touch.source, finding.rule) {
                _ if self.gate == Gate::Edit => None,
                (None, _) | (_, Rule::RuntimeState) => Some("rm -r -f --cached --quiet".into()),
                (Some(source), _) => Some(format!("restore --source={source} {target}")),
            };
        }
        findings
    }

    fn runtime_state(&self) -> Finding {
        let finding = Finding::new(
            Rule::RuntimeState,
            "the helpers own .swarmforge/ and .worktrees/; these are never edited or committed.",
        );
        if self.gate == Gate::Edit {
            finding.remedy("Use the helpers. If a queue looks broken, run `swarmctl doctor`.")
        } else {
            finding
        }
    }

    fn boundaries(&self, touch: &Touch, delegated: &[Delegated]) -> Vec<Finding> {
        let Some((role, own)) = self.own_settings() else { return Vec::new() };
        let mut findings = Vec::new();
        if !touch.hotfix && own.writes.as_ref().is_some_and(|writes| !writes.matches(&touch.path)) {
            let limit = own
                .writes
                .as_ref()
                .filter(|writes| !writes.is_empty())
                .map_or("is read-only".into(), |writes| format!("may change only: {writes}"));
            let finding = Finding::new(Rule::Writes, format!("{role} {limit}."));
            findings.push(
                finding.remedy("Leave it to a role that may change it, and say what is needed with --brief FILE."),
            );
        }
        let owners: Vec<_> =
            self.settings.owners().filter(|(_, owns)| owns.matches(&touch.path)).map(|(name, _)| name).collect();
        if !owners.is_empty() && !owners.iter().any(|owner| text::same_name(owner, role.as_str())) {
            let owners = owners.join(" and ");
            let finding = Finding::new(Rule::Owned, format!("only {owners} may change this."));
            findings.push(finding.remedy(format!("Leave it to {owners}, and say what is needed with --brief FILE.")));
        }
        let left =
            |scopes: &Vec<&Globs>| scopes.iter().find(|scope| !scope.matches(&touch.path)).map(ToString::to_string);
        let left: Vec<_> = self.scopes.iter().map(left).collect::<Option<_>>().unwrap_or_default();
        if !left.is_empty() && !touch.hotfix && !own.orchestration_files.matches(&touch.path) {
            let finding =
                Finding::new(Rule::Scope, format!("this task was delegated with the scope: {}.", left.join(", ")));
            findings.push(finding.remedy("If it cannot be done inside that, send it back with --status partial (or fail) --reason \"which paths it needs\"."));
        }
        if own.orchestrator && !touch.hotfix && !touch.judged && !own.orchestration_files.matches(&touch.path) {
            findings.extend(delegated.iter().find(|open| open.covers(&touch.path)).map(|open| {
                let Delegated { task, to, evidence, .. } = open;
                let name = text::quote(task.name.as_str());
                Finding::new(Rule::Delegated, format!("you delegated this to {to}, with the task {name}.\n{evidence}"))
                    .remedy("Wait for the result; `swarmctl status` shows how the work is going.")
                    .remedy(format!("Take the task back with `swarmctl recall {name}` (add --force if work has begun)."))
                    .remedy("If the delegate is stalled or dead and this cannot wait: swarmctl hotfix --reason \"why\" PATH")
            }));
        }
        findings
    }

    /// Whether the role's change to this file would raise no objection.
    pub(crate) fn may_write(&self, path: &str, kind: PathKind, delegated: &[Delegated]) -> bool {
        kind == PathKind::Ordinary && self.touch(&Touch { path: path.into(), ..Touch::default() }, delegated).is_empty()
    }

    pub(crate) fn foreign_worktree(&self, path: &str, owner: &str) -> Option<Finding> {
        let Actor::Worker(worker) = self.actor else { return None };
        let own = worker.workspace.path.display();
        let remedy = if self.gate == Gate::Commit {
            format!("Take your own changes out of it again. Make them under {own}, and commit there.")
        } else {
            format!("Make the change under {own} and hand it on as a commit.")
        };
        Some(
            Finding::new(Rule::ForeignWorktree, format!("this lies in {owner}, not in yours.")).at(path).remedy(remedy),
        )
    }

    /// A commit in a role's worktree, on the branch that work lands on.
    pub(crate) fn foreign_branch(&self, branch: &str) -> Option<Finding> {
        let Actor::Worker(worker) = self.actor else { return None };
        let finding = Finding::new(
            Rule::ForeignWorktree,
            format!("you have checked out {branch}, which is the operator's branch."),
        );
        let own = text::quote(&worker.workspace.branch());
        Some(finding.remedy(format!("Go back to yours, then commit again.\n{} switch {own}", self.git())))
    }

    pub(crate) fn conflict_markers(&self, path: &str) -> Finding {
        let then = if self.gate == Gate::Commit { "commit again" } else { "commit, and run the helper again" };
        Finding::new(Rule::ConflictMarkers, "these files conflicted and still hold conflict markers.")
            .at(path)
            .remedy(format!("Edit each one until no <<<<<<<, ======= or >>>>>>> line is left, `git add` it, {then}."))
    }
}
