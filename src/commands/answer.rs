//! `swarmctl answer`: the operator answers a worker's question.

use crate::error::{Error, Result};
use crate::model::request::{Request, Topic};
use crate::model::team::Actor;
use crate::ops::questions;
use crate::ops::{decision, transact};
use crate::text;
use crate::views::pick;
use crate::views::project::Project;

pub(crate) fn answer(project: &Project, id: &str, answer: &str) -> Result<Request> {
    decision::require_text(answer, "swarmctl answer ID \"your answer\"")?;
    transact::change(project, |tx| {
        if let Some(answered) = tx.store().request(Topic::Question, id)?.filter(|question| question.done) {
            let said = text::excerpt(answered.response.as_deref().unwrap_or_default(), 200);
            return Err(
                Error::failed(format!("{id} is already answered: {said}")).hint("Add to it with `swarmctl say TEXT`.")
            );
        }
        let open = tx.store().pending_requests(Topic::Question)?;
        let is_an_id = open.iter().any(|open| open.id.starts_with(id));
        let named = |open: Request| {
            let is_its_task = !is_an_id && open.tasks.iter().any(|task| task.answers_to(id));
            ([open.id.clone()].into_iter().chain(is_its_task.then(|| id.to_owned())).collect(), open)
        };
        let mut question = pick::one(id, "clarification", "swarmctl attention", open.into_iter().map(named).collect())?;
        questions::answer(tx, Actor::Operator, &mut question, answer)?;
        Ok(question)
    })
}
