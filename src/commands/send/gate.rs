//! The send gate: whether a git handoff may go, and whether it is held.

use jiff::Timestamp;

use std::collections::{BTreeSet, HashSet};

use super::sending::Sending;
use crate::error::{Cause, Error, Result};
use crate::git::{Dirty, Repo};
use crate::model::delegation::Delegation;
use crate::model::event::Event;
use crate::model::flow::Chain;
use crate::model::flow::Course;
use crate::model::ids::{CommitId, TaskRef};
use crate::model::message::{Hold, Purpose, Status};
use crate::model::rule::Rule;
use crate::model::settings::Before;
use crate::model::settings::Check;
use crate::model::task::Task;
use crate::model::team::Actor;
use crate::ops::checks::{self, EarlierPass, Run};
use crate::ops::gate::Case;
use crate::ops::metering;
use crate::ops::subtasks;
use crate::ops::workspace::ClaimResult;
use crate::rules::judge::{Finding, Verdict};
use crate::text;
use crate::views::authored::AuthoredChanges;
use crate::views::budget::Budgets;
use crate::views::{mailbox, progress};

/// A handoff on its way through the gate.
pub(super) struct Candidate<'a> {
    pub(super) sending: &'a Sending<'a>,
    case: Case<'a>,
    pub(super) authored: AuthoredChanges<'a>,
    pub(super) result: ClaimResult,
    /// The files that have changes in no commit. With task branches or checks, the untracked ones are among them.
    /// A failed task goes back even if git cannot tell.
    modified: Result<Vec<Dirty>>,
    /// Never empty.
    pub(super) tasks: &'a [Task],
    pub(super) chain: Chain<'a>,
    pub(super) course: Course<'a>,
    pub(super) purpose: Purpose,
}

/// What the gate has found out about a handoff that it lets go.
pub(super) struct Passed {
    pub(super) runs: Vec<Run>,
    pub(super) held: Option<(Hold, String)>,
    pub(super) events: Vec<Event>,
    /// What the sender has committed since its claim.
    pub(super) commits: Vec<CommitId>,
    /// The handoff's commit, if the sender has added to what it got.
    pub(super) new_work: Option<CommitId>,
    /// The sender's own paths, where a delegation or a hotfix needs to know them.
    pub(super) touched: BTreeSet<String>,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(sending: &'a Sending, result: ClaimResult, tasks: &'a [Task]) -> Result<Self> {
        let course = sending.course(tasks);
        let chain = sending.chain(tasks);
        let purpose = chain.purpose(course);
        // A delegation or a return says something even with no change, and an orchestrator seldom has one.
        if sending.claim.is_empty()
            && result.changes.is_empty()
            && !matches!(purpose, Purpose::Delegation | Purpose::Return)
        {
            return Err(Error::failed(format!(
                "commit {} has no changed files, and no task is in process",
                result.head.short()
            ))
            .hint("Commit your work and send again, or run ready_for_next.sh to claim a task."));
        }
        let mut case = sending.case()?;
        case.judge.chain = chain;
        case.judge.tasks = tasks.iter().map(|task| task.key().clone()).collect();
        // Each of the two starts git, and neither needs the other.
        let worktree = sending.workspace.repo.dir();
        let lists_untracked =
            sending.claim.start().is_some() || !sending.project.settings.checks_for(&sending.worker.role).is_empty();
        let is_here = sending.worker.is_here();
        let (authored, modified) = std::thread::scope(|scope| {
            let status = scope.spawn(|| {
                let repo = Repo::at(worktree);
                match (is_here, lists_untracked) {
                    (false, _) => Ok(Vec::new()),
                    (true, true) => progress::uncommitted(&repo),
                    (true, false) => repo.modified(),
                }
            });
            (case.authored(None), status.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        Ok(Self { authored: authored?, modified, sending, case, result, tasks, chain, course, purpose })
    }

    pub(super) fn keys(&self) -> Vec<TaskRef> {
        self.case.judge.tasks.clone()
    }

    /// Refuses for the rules that need no check to have run. Returns their findings, none of which blocks.
    pub(super) fn judge_early(&self) -> Result<Vec<Finding>> {
        let judge = &self.case.judge;
        self.refuse_early_return()?;
        let mut findings = judge.course(self.course);
        let store = &self.sending.project.store;
        for task in self.tasks {
            if self.purpose != Purpose::Return && store.subtasks(task)?.iter().all(Task::is_cancelled) {
                findings.extend(judge.traceable(task, self.course.owed));
            }
            if self.ends_work() {
                let taker = self.chain.taker_of_subtasks(self.sending.role(), self.course.owed);
                let way_on = taker.map(|taker| format!("Send them out: swarm_handoff.sh --to {}", taker.name));
                subtasks::refuse_if_outstanding(store, task, way_on)?;
            }
        }
        findings.extend(self.worktree_findings()?);
        self.case.refuse_if_blocked(&judge.decide(findings.clone()))?;
        Ok(findings)
    }

    /// Runs the checks, and judges what they show together with the earlier findings.
    pub(super) fn judge_finally(&self, mut findings: Vec<Finding>) -> Result<Passed> {
        let Sending { project, worker, workspace, claim, sink, .. } = self.sending;
        let head = &self.result.head;
        let runs = match &self.sending.relayed {
            Some(relayed) => relayed.findings.checks.iter().map(Run::of_host).collect(),
            None => checks::run(project, Actor::Worker(worker), &self.checks_due(), EarlierPass::Reuse, sink)?,
        };
        if !runs.is_empty() && workspace.repo.require_head()? != *head {
            return Err(Error::refused(format!(
                "HEAD moved while the checks ran, so they say nothing about it (it was {})",
                head.short()
            ))
            .hint("Finish committing, then run the same command again."));
        }
        findings.extend(self.proof_findings(&runs)?);
        findings.extend(self.lack_of_evidence(&runs)?);
        findings.extend(self.loops()?);

        let mut verdicts = self.case.judge.decide(findings);
        // A loop holds the handoff for the operator, where any other rule would refuse it.
        let looping = verdicts.extract_if(.., |verdict| verdict.rule == Rule::Loop && verdict.blocks()).last();
        Ok(Passed {
            events: self.case.enforce(&verdicts, sink)?,
            runs,
            held: self.hold(looping.as_ref()).or(self.budget_hold()?),
            commits: self.authored.plain_commits_since(mailbox::resolve(&workspace.repo, claim.base())?.as_ref())?,
            new_work: self.authored.commits().next().map(|_| head.clone()),
            touched: self.touched()?,
        })
    }

    /// Whether it returns or completes its tasks, and does not give them up.
    fn ends_work(&self) -> bool {
        matches!(self.purpose, Purpose::Return | Purpose::Terminal) && self.course.status != Status::Fail
    }

    /// With task branches, a delegation that has changed only plans has nothing new for a check to test.
    fn checks_due(&self) -> Vec<&Check> {
        let Sending { project, worker, .. } = self.sending;
        let settings = &project.settings;
        let mut due = settings.checks_for(&worker.role);
        let plans = &settings.role(&worker.role.name).orchestration_files;
        if project.team.has_task_branches()
            && self.chain.delegates(self.course)
            && self.result.changes.iter().all(|change| plans.matches(&change.path))
        {
            let moments = [Before::Commit, Before::Send, Before::Done, Before::Delegate];
            let required: Vec<_> =
                moments.into_iter().flat_map(|before| settings.requirements(&worker.role.name, before)).collect();
            due.retain(|check| required.iter().any(|require| require.passed.as_deref() == Some(check.name())));
        }
        due
    }

    /// Whether a check has passed during this claim, at this send or by `swarmctl verify`.
    pub(super) fn is_checked(&self, runs: &[Run]) -> bool {
        let Sending { state, worker, claim, relayed, .. } = self.sending;
        relayed.as_ref().is_some_and(|relayed| relayed.findings.is_checked)
            || runs.iter().any(|run| run.passed)
            || state.of(worker).passes.values().any(|pass| Some(pass.at) >= claim.since())
    }

    pub(super) fn needs_evidence(&self) -> bool {
        self.sending.project.settings.is_on(Rule::Evidence)
    }

    fn lack_of_evidence(&self, runs: &[Run]) -> Result<Option<Finding>> {
        let judge = &self.case.judge;
        if self.purpose != Purpose::Return || self.course.status != Status::Pass || !self.needs_evidence() {
            return Ok(None);
        }
        let is_checked = self.is_checked(runs) || self.course.owed.is_some_and(|open| open.is_checked);
        Ok((!is_checked && self.account()?.files.is_empty()).then(|| judge.no_evidence()))
    }

    fn refuse_early_return(&self) -> Result<()> {
        if self.purpose != Purpose::Return {
            return Ok(());
        }
        let task = self.tasks[0].key();
        let below = mailbox::open_below(&self.sending.project.mailroom(), self.sending.role(), task)?;
        if below.is_empty() {
            return Ok(());
        }
        let name = text::quote(task.name.as_str());
        let finish = if self.sending.claim.is_empty() { "" } else { "Run done_with_current.sh. " };
        let report = format!(
            "BLOCKED chain: {name} cannot be returned while your delegation of it to {} is open.",
            text::join(below, ", ")
        );
        Err(Error::new(Cause::Blocked { reports: vec![report] })
            .hint(format!("{finish}Wait for that result, which ready_for_next.sh brings; or take the task back with `swarmctl recall {name}`.")))
    }

    /// What was changed before the claim is not its work. With task branches, a claim begins with nothing changed.
    fn edits_count_from(&self) -> Option<Timestamp> {
        let Sending { project, worker, state, claim, .. } = self.sending;
        if claim.start().is_some() { None } else { progress::claimed_at(project, state.of(worker), claim) }
    }

    /// Tells the sender what is left out, and returns those paths.
    pub(super) fn tell_of_left_out(&self, runs: &[Run]) -> Result<Vec<String>> {
        if let Some(relayed) = &self.sending.relayed {
            return Ok(relayed.findings.left_out.clone());
        }
        let paths = self.left_out(runs)?;
        if !paths.is_empty() {
            self.sending.notice(&format!(
                "these files are in no commit, and are not sent: {}. If the work needs them, commit them and send the task \
                 again.",
                text::excerpt(&paths.join(", "), 500)
            ));
        }
        Ok(paths)
    }

    /// What the recipient will not get, though no rule objects: new files that checks have seen, and edits in submodules.
    fn left_out(&self, runs: &[Run]) -> Result<Vec<String>> {
        let repo = self.case.repo;
        let mut unsent: Vec<_> =
            self.modified.iter().flatten().filter(|file| file.untracked && !runs.is_empty()).cloned().collect();
        for inner in repo.submodules()? {
            let place = inner.dir().strip_prefix(repo.dir()).unwrap_or(inner.dir()).display();
            unsent.extend(
                inner.dirty()?.into_iter().map(|file| Dirty { path: format!("{place}/{}", file.path), ..file }),
            );
        }
        let mut paths = Vec::new();
        for (path, _) in progress::changed_since(repo, unsent, self.edits_count_from()) {
            if !progress::is_as_given(self.sending.project, self.case.repo, &path)? {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    fn worktree_findings(&self) -> Result<Vec<Finding>> {
        let Case { repo, claim, judge, delegated, .. } = &self.case;
        let mut findings = self.case.audit(&self.authored)?;
        if self.course.status == Status::Fail {
            // Even a failed task keeps the commits that it has come with.
            if let Some(start) = claim.start()
                && !repo.is_ancestor(&start.tip, &self.result.head)?
            {
                findings.push(judge.dropped_tip(&start.tip));
            }
            return Ok(findings);
        }
        let unmerged = self.case.unmerged(&self.result.head)?;
        // What a stopped merge has staged is not the role's to commit as it stands.
        if unmerged.is_empty() {
            let mut modified = self.modified.clone()?;
            modified.retain(|file| !file.untracked || claim.start().is_some());
            let untracked: HashSet<_> =
                modified.iter().filter(|file| file.untracked).map(|file| file.path.clone()).collect();
            for (path, _) in progress::changed_since(repo, modified, self.edits_count_from()) {
                if judge.may_write(&path, progress::kind_of(&path), delegated) {
                    findings.push(if untracked.contains(&path) {
                        judge.untracked(&path)
                    } else {
                        judge.uncommitted(&path)
                    });
                }
            }
        }
        findings.extend(unmerged);
        Ok(findings)
    }

    fn proof_findings(&self, runs: &[Run]) -> Result<Vec<Finding>> {
        let Sending { project, claim, state, .. } = self.sending;
        let mut findings = Vec::new();
        if self.course.status == Status::Pass {
            for run in runs.iter().filter(|run| !run.passed) {
                let mut finding = self.case.judge.check_failed(&run.name, &run.summary(), &run.tail()?);
                if let Some(trunk) = project.trunk_commit()?
                    && !self.case.repo.is_ancestor(&trunk, &self.result.head)?
                {
                    finding.remedies.push(format!("If the fault is not this task's, the trunk may have mended it since. Take that in:\nmerge_and_process.sh trunk {}", trunk.short()));
                }
                findings.push(finding);
            }
        }
        if self.course.status != Status::Fail {
            let state = if runs.is_empty() { state } else { &project.store.read_state()? };
            findings.extend(self.case.requirements(Before::Send, state)?);
            // A send finishes the work too.
            if !claim.is_empty() {
                findings.extend(self.case.requirements(Before::Done, state)?);
            }
            if self.chain.delegates(self.course) {
                findings.extend(self.case.requirements(Before::Delegate, state)?);
            }
            if self.ends_work() {
                findings.extend(self.case.requirements(Before::Finish, state)?);
            }
            if self.authored.has_unjudged() {
                findings.extend(self.case.requirements(Before::Commit, state)?);
            }
        }
        Ok(findings)
    }

    fn loops(&self) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if self.purpose.can_loop() {
            for task in self.sending.project.store.tasks(&self.keys())? {
                findings.extend(self.course.to.iter().filter_map(|to| self.case.judge.looping(&task, to)));
            }
        }
        Ok(findings)
    }

    /// Why the handoff waits, and that in words. A failure counts before a loop, and a loop before the rest.
    fn hold(&self, looping: Option<&Verdict>) -> Option<(Hold, String)> {
        let hold = self.chain.hold(self.course);
        if hold != Some(Hold::Fail)
            && let Some(verdict) = looping
        {
            return Some((Hold::Loop, verdict.cause().to_owned()));
        }
        let hold = hold?;
        let why = if hold == Hold::Approval {
            format!("the operator approves what {} hands on.", self.sending.role())
        } else {
            "the operator decides what becomes of a result that did not pass.".into()
        };
        Some((hold, why))
    }

    /// Any other hold goes first, and Attention then shows the budget beside it.
    fn budget_hold(&self) -> Result<Option<(Hold, String)>> {
        let Sending { project, sink, .. } = self.sending;
        metering::catch_up_for_budget(project, sink);
        // The operator may have granted more while the checks ran.
        let state = project.store.read_state()?;
        let budgets = Budgets::read(project, &state)?;
        let why = self.keys().iter().find_map(|task| {
            Some(format!("{} is past its budget ({}).", task.name, budgets.overrun_of(task)?.balance))
        });
        Ok(why.map(|why| (Hold::Budget, why)))
    }

    fn touched(&self) -> Result<BTreeSet<String>> {
        let Sending { state, worker, .. } = self.sending;
        let has_scope = |open: &Delegation| !open.scope.is_empty() && self.case.judge.tasks.contains(&open.task);
        if state.of(worker).hotfix.is_empty() && !state.delegations.iter().any(has_scope) {
            return Ok(BTreeSet::new());
        }
        Ok(self.authored.changes(|_| true)?.into_iter().map(|change| change.path).collect())
    }
}
