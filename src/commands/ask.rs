//! `pack_dashboard_request clarify`: a worker asks the operator.

use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::request::{Request, Topic};
use crate::model::team::{Actor, Worker};
use crate::ops::transact;
use crate::text;
use crate::views::project::Project;

/// Returns the question's id.
pub(crate) fn ask(project: &Project, worker: &Worker, text: &str) -> Result<String> {
    transact::change(project, |tx| {
        let tasks = tx.mailroom().claim(worker)?.tasks();
        let question = Request { tasks, ..Request::new(Topic::Question, Actor::Worker(worker), text, tx.now) };
        // An agent that was killed before it saw the id asks again.
        let is_same = |open: &Request| open.is_from(worker) && open.text == question.text;
        if let Some(open) = tx.store().pending_requests(Topic::Question)?.into_iter().find(is_same) {
            return Ok(open.id);
        }
        tx.put_request(&question);
        tx.log(Event::new(EventKind::Asked, &worker.name).tasks(&question.tasks).id(&question.id).detail(text));
        tx.state.of_mut(worker).act(tx.now, format!("asked the operator: {}", text::excerpt(text, 100)));
        Ok(question.id)
    })
}
