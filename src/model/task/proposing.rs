//! What a task's pull request says of it, and the steps that change that.

use jiff::Timestamp;

use super::Task;
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::model::landing::{MAX_FAILURES, Setback};
use crate::model::pull_request::{Awaited, Merge, PullRequest, Share, Standing};
use crate::model::transition::{IllegalStep, PullStep};

fn event(kind: EventKind, pull: &PullRequest) -> Event {
    Event::new(kind, OPERATOR).detail(format!("#{} {}", pull.number, pull.url))
}

impl Task {
    pub(crate) fn pull_request(&self) -> Option<&PullRequest> {
        self.record.pull_request.as_ref()
    }

    pub(crate) fn open_pull_request(&self) -> Option<&PullRequest> {
        self.pull_request().filter(|pull| pull.is_open())
    }

    /// It is open or halted.
    pub(crate) fn unmerged_pull_request(&self) -> Option<&PullRequest> {
        self.pull_request().filter(|pull| pull.merge().is_none())
    }

    /// Whether it is finished, and an open pull request has its tip.
    pub(crate) fn is_proposed(&self) -> bool {
        self.open_pull_request().is_some_and(|pull| self.finished_commit() == Some(&pull.pushed))
    }

    pub(crate) fn has_halted_pull_request(&self) -> bool {
        self.pull_request().is_some_and(PullRequest::is_halted)
    }

    /// The merge of a pull request that held all of it.
    pub(crate) fn whole_merge(&self) -> Option<&Merge> {
        self.pull_request()?.merge().filter(|merge| merge.holds == Share::All)
    }

    /// The merge of a pull request that the task had outgrown.
    pub(crate) fn partial_merge(&self) -> Option<&Merge> {
        self.pull_request()?.merge().filter(|merge| merge.holds == Share::Part)
    }

    /// Whether it has finished with commits that are not pushed, and nobody has put a stop to that.
    pub(crate) fn awaits_push(&self) -> bool {
        let is_on_its_way = self.record.landed_at.is_none() && self.record.landing.stopped.is_none();
        let is_settled = self.is_proposed() || self.has_halted_pull_request() || self.whole_merge().is_some();
        self.is_finished() && is_on_its_way && !is_settled
    }

    /// Whether the daemon, or a `land` that names no task, tries again after a setback.
    pub(crate) fn is_tried_again(&self) -> bool {
        self.awaits_push() || (self.is_proposed() && self.record.landed_at.is_none())
    }

    /// Whether the operator has begun its way to a pull request, so that the daemon may carry on.
    pub(crate) fn is_requested(&self) -> bool {
        self.record.landing.is_requested || self.record.pull_request.is_some()
    }

    pub(super) fn objection_to_proposal(&self, step: &PullStep) -> Option<IllegalStep> {
        let needs_finish = matches!(step, PullStep::Request | PullStep::Revise { .. } | PullStep::Refuse(_));
        (needs_finish && !self.is_finished()).then_some(IllegalStep::NotFinished)
    }

    pub(super) fn propose(&mut self, step: PullStep, now: Timestamp) -> Option<Event> {
        match step {
            PullStep::Request => self.record.landing.is_requested = true,
            PullStep::Pass(tip) => self.record.landing.tested = Some(tip),
            PullStep::Open(pull) => return Some(self.open(pull)),
            PullStep::Push { tip, description } => {
                let pull = self.record.pull_request.as_mut()?;
                pull.pushed = tip;
                pull.description = description;
                pull.standing = Standing::Open(Awaited::Verdict);
                pull.since = now;
                self.record.landing.stopped = None;
                return Some(event(EventKind::PullRequestUpdated, pull).commit(&pull.pushed));
            }
            PullStep::Stand(standing) => return self.stand(standing, now),
            PullStep::Hear(keys) => self.record.pull_request.as_mut()?.heard.extend(keys),
            PullStep::Revise { fixer, reason } => {
                let event = Event::new(EventKind::ChangesRequested, fixer).comment(&reason);
                self.record.reviewed = self.finished_commit().cloned();
                self.record.landing.failures = 0;
                self.record.comeback.failure = Some(reason);
                self.unfinish(fixer, 1, now);
                return Some(event);
            }
            PullStep::Refuse(reason) => {
                let event = self.stop(reason);
                self.record.landing.needs_force = true;
                return Some(event);
            }
            PullStep::OfferRevert(url) => {
                let event = Event::new(EventKind::PullRequestOpened, OPERATOR).detail(format!("for its revert: {url}"));
                return (self.record.landing.revert.replace(url.clone()) != Some(url)).then_some(event);
            }
            PullStep::Try(setback) => return self.note_try(setback),
        }
        None
    }

    /// One that has landed before, and is reverted or lost, begins a new attempt with this.
    fn open(&mut self, mut pull: PullRequest) -> Event {
        if let Some(earlier) = self.pull_request() {
            pull.follows = if self.partial_merge().is_some() { Some(earlier.number) } else { earlier.follows };
        }
        self.record.landed_at = None;
        self.record.landing.is_reverted = false;
        self.record.landing.revert = None;
        self.record.landing.stopped = None;
        let event = event(EventKind::PullRequestOpened, &pull).commit(&pull.pushed);
        self.record.pull_request = Some(pull);
        event
    }

    fn stand(&mut self, standing: Standing, now: Timestamp) -> Option<Event> {
        let landing = &mut self.record.landing;
        // Somebody has mended it on GitHub, or a check has passed when it was run again.
        if matches!(&standing, Standing::Open(awaited) if awaited.is_sound()) && landing.failures >= MAX_FAILURES {
            landing.stopped = None;
        }
        let pull = self.record.pull_request.as_mut()?;
        let kind = match &standing {
            Standing::Merged(_) if pull.merge().is_none() => Some(EventKind::PullRequestMerged),
            Standing::Closed | Standing::BranchDeleted if pull.is_open() => Some(EventKind::PullRequestClosed),
            Standing::Open(_) if pull.is_halted() => Some(EventKind::PullRequestUpdated),
            _ => None,
        };
        if pull.standing != standing {
            pull.standing = standing;
            pull.since = now;
        }
        Some(event(kind?, pull))
    }

    fn note_try(&mut self, setback: Option<Setback>) -> Option<Event> {
        let earlier = self.record.landing.setback.take();
        let setback = self.record.landing.setback.insert(setback?);
        match earlier {
            Some(earlier) => {
                setback.since = earlier.since;
                None
            }
            None => Some(Event::new(EventKind::LandingBlocked, OPERATOR).detail(&setback.summary)),
        }
    }

    /// For a task that goes back to a role: what was asked for, tested or merged is no longer all of it.
    pub(super) fn withdraw_proposal(&mut self) {
        self.record.landing.is_requested = false;
        self.record.landing.tested = None;
        if let Some(PullRequest { standing: Standing::Merged(merge), .. }) = &mut self.record.pull_request
            && merge.holds == Share::All
        {
            merge.holds = Share::EarlierAttempt;
        }
    }
}
