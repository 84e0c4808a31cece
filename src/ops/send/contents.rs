//! What a git handoff says: its headers, the terms of a delegation, and the evidence.

use std::collections::BTreeSet;

use super::Sending;
use super::compose::Composing;
use crate::error::Result;
use crate::format::message::{self, Message, NON_FORWARDING, Route, Status};
use crate::format::payload::{self, Evidence, Terms};
use crate::format::settings::Flow;
use crate::model::ids::Task;
use crate::ops::{checks, post};
use crate::store::state::Weight;
use crate::text;
use crate::views::tasks;

impl Composing<'_> {
    pub(super) fn message(&self, tasks: &[Task], artifacts: String, runs: &[checks::Run]) -> Result<Message> {
        let Sending { project, seat, draft, options, work, .. } = self.sending;
        let merge_only = self.route == Route::Terminal;
        let mut message = post::envelope(seat.role.as_str(), &draft.to, draft.priority, message::GIT_HANDOFF);
        message
            .set("role", &seat.role)
            .set_tasks(&tasks[..1])
            .set("commit", self.head.short())
            .set("artifacts", artifacts);
        if let Some(base) = work.items.first().and_then(|item| item.message.get("task_base_commit")) {
            message.set("task_base_commit", base);
        }
        if merge_only {
            message.set(NON_FORWARDING, "true");
        }
        message.set("created_at", "").set_tasks(tasks).set_commit(&self.head).set("route", self.route.word());
        if options.status != Status::Pass {
            message
                .set("status", options.status.word())
                .set("reason", text::excerpt(options.reason.as_deref().unwrap_or_default(), 500));
        }
        message.body = payload::handoff(seat.role.as_str(), &self.head, merge_only);
        message.body.extend(self.sending.brief.as_deref().map(payload::brief));

        let orchestrates = self.route == Route::Forward
            && project.settings.flow == Flow::Pipeline
            && project.settings.role(&seat.role).orchestrator;
        if self.route == Route::Delegation || orchestrates {
            self.add_terms(&mut message)?;
        } else if !options.scope.is_empty() {
            self.sending.notice("--scope is dropped, since this handoff is no delegation.");
        }
        if matches!(self.route, Route::Return | Route::Rework) || !runs.is_empty() || options.reason.is_some() {
            let evidence = self.evidence(message.get("delegation_id"), runs)?;
            message.body += &evidence;
        }
        Ok(message)
    }

    fn add_terms(&self, message: &mut Message) -> Result<()> {
        let Sending { project, seat, draft, options, state, .. } = self.sending;
        let record = project.store.task(&self.tasks[0])?;
        let inherited = self.owed.map(|open| &open.scope).filter(|scope| !scope.is_empty());
        // A scope for the message would hold for all its tasks; without one, each card brings its own at delivery.
        let declared = Some(&options.scope).filter(|scope| !scope.is_empty()).or(inherited);
        let id = format!("d-{}", &text::digest(format!("{}{}", seat.role, jiff::Timestamp::now()))[..8]);
        message.set("delegation_id", &id).set("depth", self.owed.map_or(1, |open| open.depth) + 1);
        if let Some(scope) = declared {
            message.set("scope", serde_json::json!(scope));
        }
        let scope = declared.unwrap_or(&record.scope);
        let terms = Terms {
            id: &id,
            return_to: (self.route == Route::Delegation).then_some(seat.role.as_str()),
            lineage: tasks::describe_lineage(project, &record.lineage),
            anchors: state
                .anchors
                .iter()
                .filter(|anchor| anchor.priority == Weight::Critical)
                .map(|anchor| anchor.text.clone())
                .collect(),
            scope: if scope.is_empty() { "everything".into() } else { scope.to_string() },
            may_write: draft
                .to
                .iter()
                .map(|to| format!("{to}: {}", project.settings.role(to).describe_writes()))
                .collect(),
        };
        message.body += &terms.render();
        Ok(())
    }

    fn evidence(&self, opened: Option<&str>, runs: &[checks::Run]) -> Result<String> {
        let Sending { repo, work, options, project, .. } = self.sending;
        // A return accounts for all that was done below the delegator; any other handoff, for the sender's own part.
        let commits = match self.owed.and_then(|open| open.commit.clone()).filter(|_| self.route == Route::Return) {
            Some(delegated) => {
                let relays = work.items.iter().any(|item| item.message.route() == Some(Route::Return));
                let mut hidden = project.store.baseline()?.unwrap_or_default();
                hidden.extend([delegated].into_iter().chain(self.base.clone().filter(|_| !relays && !work.is_empty())));
                let since = repo.commits_between(std::slice::from_ref(&self.head), &hidden)?;
                // Its branch may also hold commits for a task that was taken from it, and they come along.
                let earlier = self.own.commits().map(|commit| &commit.id).filter(|id| !since.contains(id));
                earlier.chain(&since).map(|id| repo.commit(id)).collect::<Result<_>>()?
            }
            None => self.own.commits().cloned().collect::<Vec<_>>(),
        };
        let (mut subjects, mut files) = (Vec::new(), BTreeSet::new());
        for commit in commits.iter().filter(|commit| commit.parents.len() < 2) {
            subjects.push(commit.subject().to_owned());
            files.extend(
                repo.diff(repo.first_parent(&commit.id)?.as_ref(), &commit.id)?.into_iter().map(|change| change.path),
            );
        }
        let reason = options.reason.as_ref().map(|reason| format!("reason: {reason}"));
        let no_checks = runs.is_empty().then(|| "no check ran".to_owned());
        let evidence = Evidence {
            route: self.route,
            status: options.status,
            delegation: opened.or(self.owed.map(|open| open.id.as_str())),
            findings: runs.iter().map(checks::Run::summary).chain(no_checks).chain(reason).collect(),
            subjects,
            files: files.into_iter().collect(),
        };
        Ok(evidence.render())
    }
}
