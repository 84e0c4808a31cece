//! `pack_dashboard_request clarify`: a worker asks the operator, or whoever delegated its task.

use crate::error::Result;
use crate::model::delegation::Delegation;
use crate::model::event::{Event, EventKind};
use crate::model::ids;
use crate::model::ids::TaskRef;
use crate::model::letter::Deed;
use crate::model::notice::Notice;
use crate::model::notice::NoticeKind;
use crate::model::request::{Request, Topic};
use crate::model::settings::Questions;
use crate::model::team::{Actor, Worker};
use crate::ops::transact;
use crate::store::migrations::SECOND_FORMAT;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

pub(crate) fn ask(project: &Project, worker: &Worker, text: &str) -> Result<Request> {
    transact::change(project, |tx| put(project, tx, worker, None, text))
}

/// `id` is the one that the question has got on a host, and that its agent knows it by.
pub(crate) fn put(project: &Project, tx: &mut Tx, worker: &Worker, id: Option<&str>, text: &str) -> Result<Request> {
    let tasks = tx.mailroom().claim(worker)?.tasks();
    let delegator = delegator(project, tx, worker, tasks.first())?;
    let to = delegator.map(|delegator| delegator.name.clone());
    let mut question = Request { tasks, to, ..Request::new(Topic::Question, Actor::Worker(worker), text, tx.now) };
    if let Some(id) = id.filter(|id| id.starts_with("clar-") && ids::check_word("question", id).is_ok())
        && tx.store().request(Topic::Question, id)?.is_none()
    {
        question.id = id.to_owned();
    }
    // An agent that was killed before it saw the id asks again.
    let is_same = |open: &Request| open.is_from(worker) && open.text == question.text;
    if let Some(open) = tx.store().pending_requests(Topic::Question)?.into_iter().find(is_same) {
        return Ok(open);
    }
    tx.put_request(&question);
    if project.is_host() {
        tx.write_letter(worker, Deed::Question { id: question.id.clone(), text: question.text.clone() })?;
    } else if let Some(delegator) = delegator {
        tx.require_format(SECOND_FORMAT)?;
        let id = &question.id;
        let notice = format!(
            "{id} from {}, about {}\n{}\nWrite your answer to a file and run: pack_dashboard_request.sh answer {id} FILE",
            worker.name,
            ids::task_names(&question.tasks),
            question.text
        );
        tx.tell(delegator, Notice::new(NoticeKind::Question, notice, tx.now).about(id));
    }
    tx.log(Event::new(EventKind::Asked, &worker.name).tasks(&question.tasks).id(&question.id).detail(text));
    let whom = delegator.map_or("the operator", |delegator| delegator.name.as_str());
    tx.state.of_mut(worker).act(tx.now, format!("asked {whom}: {}", text::excerpt(text, 100)));
    Ok(question)
}

/// Who gets the worker's questions about a task, unless the operator does. A role that holds a subtask which it made
/// itself asks whoever gave it the whole.
fn delegator<'p>(project: &'p Project, tx: &Tx, worker: &Worker, task: Option<&TaskRef>) -> Result<Option<&'p Worker>> {
    let role = &worker.role.name;
    let (Some(task), Questions::Delegator) = (task, project.settings.role(role).questions) else { return Ok(None) };
    let ancestors = tx.store().ancestors(&tx.store().record_of(task)?)?;
    let above = tx.state.above(role, task).or_else(|| ancestors.iter().find_map(|whole| tx.state.owed(role, whole)));
    let Some(Delegation { from, .. }) = above else { return Ok(None) };
    // Of a pool, the worker that has seen the task knows most.
    let seen = tx.store().tasks(&[vec![task.clone()], ancestors].concat())?;
    let holder = seen.iter().find_map(|task| project.team.worker(task.record().holders.get(from)?));
    Ok(holder
        .filter(|holder| !holder.is_surplus)
        .or_else(|| project.team.worker_of(from).map(|first| project.team.at_hand(first))))
}
