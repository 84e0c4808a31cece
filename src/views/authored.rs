//! A role's own changes, as against what it merged, pulled or replayed.
//!
//! `gather` finds the role's commits, and keeps of each only what the role itself changed: these are the steps.
//! `changes` then joins the steps' changes to one path into runs. A run that ends where it began has undone itself, and
//! a path that has any other run counts against the role.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::mailbox;
use super::project::Project;
use crate::error::Result;
use crate::format::byline;
use crate::git::{AutoMerge, Change, Commit, Repo, Version};
use crate::model::claim::Claim;
use crate::model::ids::CommitId;
use crate::model::state::State;
use crate::model::team::Actor;
use crate::rules::paths::has_new_markers;
use crate::store::commits::CommitRecord;

/// One of the role's commits, or the one that it is about to make.
struct Step {
    /// For a pending commit: the one being cherry-picked, if any.
    commit: Option<Commit>,
    pending: bool,
    parents: Vec<CommitId>,
    made: CommitRecord,
    changes: Vec<Change>,
    conflicted: Vec<String>,
}

/// The commit that a hook is judging.
pub(crate) struct Pending {
    pub(crate) merging: Vec<CommitId>,
    pub(crate) picked: Option<CommitId>,
    /// The index against HEAD.
    pub(crate) staged: Vec<Change>,
    pub(crate) resolved: Vec<String>,
    /// It replaces HEAD, which is a merge.
    pub(crate) amends_merge: bool,
}

/// A path that counts against the role.
pub(crate) struct AuthoredChange {
    pub(crate) path: String,
    pub(crate) version: Option<Version>,
    /// A commit whose version of the path would not count.
    pub(crate) source: Option<CommitId>,
    pub(crate) judged: bool,
    pub(crate) hotfix: bool,
    pub(crate) forced: Option<String>,
}

pub(crate) struct AuthoredChanges<'a> {
    project: &'a Project,
    repo: &'a Repo,
    /// The operator's history is never looked at.
    actor: Actor<'a>,
    head: Option<CommitId>,
    /// Nothing that these reach is the role's.
    hidden: Vec<CommitId>,
    inbound: Vec<CommitId>,
    staged: BTreeMap<String, Option<Version>>,
    steps: Vec<Step>,
    /// For each path that has conflicted in a merge, the place of the first such step.
    first_conflicts: HashMap<String, usize>,
    /// The paths that the pending commit changes or has staged, if there is one.
    in_view: Option<HashSet<String>>,
}

/// Changes to one path, each starting where the one before ended.
struct Run<'s> {
    before: &'s Option<Version>,
    after: &'s Option<Version>,
    steps: Vec<&'s Step>,
}

impl<'a> AuthoredChanges<'a> {
    pub(crate) fn gather(
        project: &'a Project,
        repo: &'a Repo,
        actor: Actor<'a>,
        state: &State,
        claim: &Claim,
        pending: Option<Pending>,
    ) -> Result<Self> {
        let head = repo.head()?;
        let inbound: Vec<_> = mailbox::inbound(repo, claim)?.into_iter().map(|(_, commit)| commit).collect();
        let mut hidden: Vec<_> =
            state.workers.values().flat_map(|worker| &worker.settled).chain(&inbound).cloned().collect();
        hidden.extend(project.trunk_commit()?);
        match (project.store.baseline()?, &head) {
            (Some(baseline), _) => hidden.extend(baseline),
            (None, Some(head)) => match mailbox::resolve(repo, claim.base())? {
                Some(base) => hidden.push(base),
                None if pending.is_some() => hidden.push(head.clone()),
                None => hidden.extend(repo.first_parent(head)?),
            },
            (None, None) => {}
        }
        let mut own = Self {
            project,
            repo,
            actor,
            head,
            hidden,
            inbound,
            staged: BTreeMap::new(),
            steps: Vec::new(),
            first_conflicts: HashMap::new(),
            in_view: None,
        };
        let parents: Vec<_> =
            own.head.iter().chain(pending.iter().flat_map(|pending| &pending.merging)).cloned().collect();
        if actor != Actor::Operator {
            let range = repo.commits_between(&own.behind_clean_merges(&parents)?, &own.hidden)?;
            for id in own.without_foreign(range)? {
                own.add_commit(&id)?;
            }
        }
        if let Some(pending) = pending {
            own.add_pending(pending, parents)?;
        }
        Ok(own)
    }

    fn add_commit(&mut self, id: &CommitId) -> Result<()> {
        let made = self.project.store.made(id).unwrap_or_default();
        if made.clean_merge {
            return Ok(());
        }
        let commit = self.repo.commit(id)?;
        let changes = self.repo.diff(self.repo.first_parent(id)?.as_ref(), id)?;
        let (changes, mut conflicted) = self.beyond_merge(&commit.parents, changes)?;
        let changes = self.beyond_resolving(changes)?;
        conflicted.extend(made.conflicted.iter().cloned());
        let parents = commit.parents.clone();
        if parents.len() > 1 {
            for path in &conflicted {
                self.first_conflicts.entry(path.clone()).or_insert(self.steps.len());
            }
        }
        self.steps.push(Step { commit: Some(commit), pending: false, parents, made, changes, conflicted });
        Ok(())
    }

    fn add_pending(&mut self, pending: Pending, parents: Vec<CommitId>) -> Result<()> {
        let Pending { picked, staged, resolved, amends_merge, .. } = pending;
        self.staged = staged.iter().map(|change| (change.path.clone(), change.new.clone())).collect();
        let (changes, mut conflicted) = self.beyond_merge(&parents, staged)?;
        let mut changes = self.beyond_resolving(changes)?;
        if amends_merge
            && let Some(merge) = self.steps.last()
            && merge.commit.as_ref().map(|commit| &commit.id) == self.head.as_ref()
        {
            changes.retain(|change| !merge.conflicted.contains(&change.path));
        }
        conflicted.extend(resolved.into_iter().filter(|path| self.staged.contains_key(path)));
        let commit = picked.map(|id| self.repo.commit(&id)).transpose()?;
        self.in_view = Some(self.staged.keys().chain(changes.iter().map(|change| &change.path)).cloned().collect());
        self.steps.push(Step { commit, pending: true, parents, made: CommitRecord::default(), changes, conflicted });
        Ok(())
    }

    /// The helper's merges hold nothing of the role's. If their parents are all hidden, git need not be asked for a range.
    fn behind_clean_merges(&self, heads: &[CommitId]) -> Result<Vec<CommitId>> {
        let mut ahead = heads.to_vec();
        let mut behind = Vec::new();
        while let Some(id) = ahead.pop() {
            let is_clean_merge = || self.project.store.made(&id).is_some_and(|made| made.clean_merge);
            let parents = if !self.hidden.contains(&id) && is_clean_merge() {
                self.repo.commit(&id)?.parents
            } else {
                Vec::new()
            };
            match parents.as_slice() {
                [ours, theirs] if self.hidden.contains(theirs) => ahead.push(ours.clone()),
                _ => behind.insert(0, id),
            }
        }
        Ok(behind)
    }

    /// Drops what the hooks recorded as somebody else's, and what came from a remote.
    fn without_foreign(&self, mut commits: Vec<CommitId>) -> Result<Vec<CommitId>> {
        let maker = |id: &CommitId| self.project.store.made(id).map(|made| made.by);
        commits.retain(|id| maker(id).is_none_or(|by| by == self.actor.role_name()));
        // The hub has no record of any commit of a remote worker's, so what its own remotes have says nothing of those.
        if matches!(self.actor, Actor::Worker(worker) if !worker.is_here()) {
            return Ok(commits);
        }
        let unrecorded: Vec<_> = commits.iter().filter(|id| maker(id).is_none()).cloned().collect();
        let unpushed =
            if unrecorded.is_empty() { Default::default() } else { self.repo.unpushed(&unrecorded, &self.hidden)? };
        let mut remote: BTreeSet<_> = unrecorded.into_iter().filter(|id| !unpushed.contains(id)).collect();
        if !remote.is_empty() {
            let made_here = self.repo.made_here()?;
            remote.retain(|id| !made_here.contains(id));
        }
        commits.retain(|id| !remote.contains(id));
        Ok(commits)
    }

    /// Of a merge's changes, those that git would not have made by itself, and the files that conflicted.
    fn beyond_merge(&self, parents: &[CommitId], changes: Vec<Change>) -> Result<(Vec<Change>, Vec<String>)> {
        let [first, others @ ..] = parents else { return Ok((changes, Vec::new())) };
        let mut auto = AutoMerge::default();
        for other in others {
            let side = self.repo.auto_merge(first, other)?;
            // Where two sides of an octopus changed one file, there is no telling what git made of it.
            for change in &side.changes {
                if auto.changes.iter().any(|known| known.path == change.path && known.new != change.new) {
                    auto.conflicted.push(change.path.clone());
                }
            }
            auto.conflicted.extend(side.conflicted);
            auto.changes.extend(side.changes);
        }
        // Each path goes from what git would have made of it to what the commit has. A path that the commit leaves as
        // it was, though git would have changed it, was put back by hand.
        let mut by_hand = BTreeMap::new();
        for Change { path, old, new } in auto.changes {
            by_hand.insert(path.clone(), Change { path, old: new, new: old });
        }
        for change in changes {
            by_hand.entry(change.path.clone()).and_modify(|known| known.new = change.new.clone()).or_insert(change);
        }
        by_hand.retain(|path, change| change.old != change.new && !auto.conflicted.contains(path));
        Ok((by_hand.into_values().collect(), auto.conflicted))
    }

    /// A merge that left its markers in a file has not resolved it, so the next change to that file does.
    fn beyond_resolving(&self, changes: Vec<Change>) -> Result<Vec<Change>> {
        let mut own = Vec::new();
        for change in changes {
            let merge = self.first_conflicts.get(&change.path).map(|place| &self.steps[*place]);
            let resolves = match (merge, &change.old) {
                (Some(merge), Some(old)) => self.has_markers(merge, &change.path, old)?,
                _ => false,
            };
            if !resolves {
                own.push(change);
            }
        }
        Ok(own)
    }

    /// Whether this version of a file has markers that none of the step's sides had.
    fn has_markers(&self, step: &Step, path: &str, version: &Version) -> Result<bool> {
        let contents = self.repo.contents(version)?;
        if !has_new_markers(&contents, &[]) {
            return Ok(false);
        }
        let picked = if step.pending { step.commit.as_ref().map(|commit| &commit.id) } else { None };
        let sides: Vec<_> =
            step.parents.iter().chain(picked).map(|id| self.repo.version(id, path)).collect::<Result<_>>()?;
        let before: Vec<_> = sides.iter().flatten().map(|side| self.repo.contents(side)).collect::<Result<_>>()?;
        Ok(has_new_markers(&contents, &before))
    }

    /// The role's commits, oldest first.
    pub(crate) fn commits(&self) -> impl Iterator<Item = &Commit> {
        self.steps.iter().filter(|step| !step.pending).filter_map(|step| step.commit.as_ref())
    }

    /// Those of them that `base` does not reach.
    pub(crate) fn commits_since(&self, base: Option<&CommitId>) -> Result<Vec<&Commit>> {
        let Some(base) = base else { return Ok(self.commits().collect()) };
        let earlier = self.repo.reached_by(base, self.commits().map(|commit| &commit.id))?;
        Ok(self.commits().filter(|commit| !earlier.contains(&commit.id)).collect())
    }

    /// The same without merges, so that `git revert` takes them.
    pub(crate) fn plain_commits_since(&self, base: Option<&CommitId>) -> Result<Vec<CommitId>> {
        let plain = self.commits_since(base)?.into_iter().filter(|commit| commit.parents.len() == 1);
        Ok(plain.map(|commit| commit.id.clone()).collect())
    }

    /// Whether a commit that is no merge has got past the commit gate.
    pub(crate) fn has_unjudged(&self) -> bool {
        self.steps.iter().any(|step| !step.made.judged && step.parents.len() < 2)
    }

    fn current(&self, path: &str) -> Result<Option<Version>> {
        match (self.staged.get(path), &self.head) {
            (Some(staged), _) => Ok(staged.clone()),
            (None, Some(head)) => self.repo.version(head, path),
            (None, None) => Ok(None),
        }
    }

    /// At the commit gate, only what the commit itself brings about is judged, so that putting one path right never
    /// fails over another.
    fn is_in_view(&self, path: &str) -> bool {
        self.in_view.as_ref().is_none_or(|paths| paths.contains(path))
    }

    /// The files that conflicted and still hold markers.
    pub(crate) fn with_markers(&self) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for (step, path) in self.steps.iter().flat_map(|step| step.conflicted.iter().map(move |path| (step, path))) {
            if self.is_in_view(path)
                && let Some(version) = self.current(path)?
                && self.has_markers(step, path, &version)?
            {
                found.insert(path.clone());
            }
        }
        Ok(found)
    }

    /// The paths that count, among the wanted ones. This is the costly part, so callers want as few as they can.
    pub(crate) fn changes(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<AuthoredChange>> {
        let all = self.steps.iter().flat_map(|step| step.changes.iter().map(move |change| (step, change)));
        let edits: Vec<_> = all.filter(|(_, change)| wanted(&change.path) && self.is_in_view(&change.path)).collect();
        let originals = self.originals(edits.iter().map(|(step, _)| *step))?;
        let mut runs: BTreeMap<&str, Vec<Run>> = BTreeMap::new();
        for (step, change) in edits {
            if self.is_replayed(step, change, &originals)? {
                continue;
            }
            let runs = runs.entry(&change.path).or_default();
            match runs.iter_mut().rfind(|run| *run.after == change.old) {
                Some(run) => {
                    run.after = &change.new;
                    run.steps.push(step);
                }
                None => runs.push(Run { before: &change.old, after: &change.new, steps: vec![step] }),
            }
            runs.retain(|run| run.before != run.after);
        }
        runs.into_iter().filter_map(|(path, runs)| self.net_change(path, &runs).transpose()).collect()
    }

    /// `None` if the path is back at a version that is not the role's doing.
    fn net_change(&self, path: &str, runs: &[Run]) -> Result<Option<AuthoredChange>> {
        let Some(first) = runs.first() else { return Ok(None) };
        let version = self.current(path)?;
        // What two sides merged into cleanly is in no commit; the merged-in side then has to do.
        let mut source = first.steps[0].parents.last();
        for parent in &first.steps[0].parents {
            if self.repo.version(parent, path)? == *first.before {
                source = Some(parent);
            }
        }
        let mut accepted: Vec<_> =
            self.inbound.iter().chain(source).map(|id| self.repo.version(id, path)).collect::<Result<_>>()?;
        accepted.extend(runs.iter().map(|run| run.before.clone()));
        let steps = || runs.iter().flat_map(|run| &run.steps);
        let trailer = |step: &Step| byline::override_reason(&step.commit.as_ref()?.message);
        let reason = |step: &&Step| trailer(step).or(step.made.forced.clone());
        // A change that was let through stays so; only those after it are in question.
        let last = steps().next_back();
        Ok((!accepted.contains(&version)).then(|| AuthoredChange {
            path: path.to_owned(),
            version,
            source: source.cloned(),
            judged: steps().all(|step| step.made.judged),
            hotfix: steps().all(|step| step.made.hotfix.contains(path)),
            forced: last.and_then(reason),
        }))
    }

    /// Commits of others that these steps may be replays of.
    fn originals<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Result<Vec<Commit>> {
        let mut commits: Vec<_> =
            steps.filter(|step| step.parents.len() < 2).filter_map(|step| step.commit.as_ref()).collect();
        commits.dedup_by_key(|commit| &commit.id);
        let mut alike = self.repo.lookalikes(&commits, &self.hidden)?;
        let in_steps: HashSet<_> = self.commits().map(|commit| &commit.id).collect();
        alike.retain(|other| !in_steps.contains(&other.id) && commits.iter().any(|commit| is_twin(commit, other)));
        let ids: Vec<_> = alike.iter().map(|commit| commit.id.clone()).collect();
        let mut unsettled = self.repo.commits_between(&ids, &self.hidden)?;
        unsettled.retain(|id| ids.contains(id));
        let own = self.without_foreign(unsettled)?;
        alike.retain(|commit| !own.contains(&commit.id));
        Ok(alike)
    }

    fn is_replayed(&self, step: &Step, change: &Change, originals: &[Commit]) -> Result<bool> {
        let (Some(commit), [] | [_]) = (&step.commit, step.parents.as_slice()) else { return Ok(false) };
        for original in originals.iter().filter(|original| is_twin(commit, original)) {
            let before = self
                .repo
                .first_parent(&original.id)?
                .map(|id| self.repo.version(&id, &change.path))
                .transpose()?
                .flatten();
            let after = self.repo.version(&original.id, &change.path)?;
            // On another base the result differs, by a merge or by a resolved conflict. On the same base it must not.
            if before != after
                && (after == change.new || before != change.old)
                && !step.parents.first().map_or(Ok(false), |parent| self.repo.is_ancestor(&original.id, parent))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether one may be the other after a rebase, a cherry-pick, or an amend that gave it a new message.
fn is_twin(a: &Commit, b: &Commit) -> bool {
    a.author == b.author && (a.subject() == b.subject() || a.parents == b.parents)
}
