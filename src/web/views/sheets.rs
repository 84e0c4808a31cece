//! Sheets: forms that cover the page until they are sent or closed. Each is made when it is opened, names what it acts
//! on, and acts on nothing else. Without the script it is a page of its own.

use maud::{Markup, html};

use super::view::{Content, View};
use super::{attention, card_forms, diff, parts};
use crate::error::{Error, Result};
use crate::git::DiffForm;
use crate::model::ids::TaskRef;
use crate::model::task::Task;
use crate::text;
use crate::views::landing::Cargo;
use crate::views::revision::Revision;
use crate::views::task_diff::{self, Span};
use crate::views::tasks;
use crate::web::form::SEEN_OF;
use crate::web::verbs;

/// The id by which the script finds the form.
const FORM: &str = "sheet-form";

/// What a sheet asks, and the button that says yes.
struct Question {
    title: String,
    body: Markup,
    submit: Markup,
}

impl Question {
    fn form(self, view: &View, action: &str) -> Markup {
        html! {
            form id=(FORM) method="post" action=(action) {
                h2 id={ (FORM) "-title" } { (self.title) }
                (self.body)
                (parts::sheet_end(view, "Go back", self.submit))
            }
        }
    }
}

/// It takes the revision before it asks, so a commit that comes in between has the action refused.
fn about_task(view: &View, task: &Task, ask: fn(&View, &Task) -> Result<Question>) -> Result<Markup> {
    let seen = parts::seen(Revision::of(view.project, task)?);
    let question = ask(view, task)?;
    let action = view.links.action(&view.query.verb, &[("id", task.key().id.as_str())], &view.page);
    Ok(Question { body: html! { (seen) (question.body) }, ..question }.form(view, &action))
}

fn about_item(view: &View) -> Result<Markup> {
    let query = view.query;
    let found =
        view.overview.attention.iter().filter(|item| item.answers_to(&query.kind, &query.id)).find_map(|item| {
            let remedy = verbs::remedy(item, &query.verb)?;
            Some((item, attention::label(item, remedy), attention::consequence(item, remedy)?))
        });
    let (item, label, consequence) = found.ok_or_else(|| Error::failed("That item is already settled."))?;
    let subject = item.tasks.first().map(ToString::to_string).or(item.role.clone()).unwrap_or_default();
    let body = html! {
        @if let Some(task) = &item.card(view.project)? { (parts::seen(Revision::of(view.project, task)?)) }
        (parts::prose(&item.matter))
        p.quiet { (consequence) }
    };
    let action = attention::action(view, item, &query.verb, &view.page);
    Ok(Question { title: format!("{label}: {subject}?"), body, submit: html! { button.danger { (label) } } }
        .form(view, &action))
}

fn cancel(view: &View, task: &Task) -> Result<Question> {
    let card = tasks::describe(view.project, view.snapshot, std::slice::from_ref(task))?.remove(0);
    let followers = view.overview.tasks.iter().filter(|other| other.wait.is_some() && other.after.contains(&card.name));
    let followers = text::excerpt(&text::join(followers.map(|other| &other.name), ", "), 300);
    let body = html! {
        p { (parts::with_code(&format!("It is {}.", card.standing()))) @if let Some(tally) = card.subtasks { " It has " (tally) "." } }
        @if !followers.is_empty() { p { "What waits for it will need you to start or cancel it: " (followers) "." } }
        @if let Some(pull) = card.pull_request.as_ref().filter(|pull| pull.waits_for.is_some()) { p { "This closes pull request #" (pull.number) "." } }
        p.quiet { (attention::CANCELLING) }
    };
    Ok(Question { title: format!("Cancel {}?", task.name()), body, submit: html! { button.danger { "Cancel task" } } })
}

/// Says so where the button makes work public.
fn pushing(view: &View) -> Markup {
    html! {
        @if view.project.lands_by_pull_request() {
            p.quiet { "This pushes to " code { (view.project.settings.land.remote()) } ", and goes through a pull request." }
        }
    }
}

fn revert(view: &View, task: &Task) -> Result<Question> {
    let change = task_diff::of(view.project, task, Span::Whole, DiffForm::FilesOnly)?;
    let body = html! {
        p { "One new commit, which must pass the checks, undoes this change to " (text::count(change.patch.files.len(), "file")) ":" }
        (diff::names(&change.patch.files))
        (pushing(view))
    };
    Ok(Question { title: format!("Revert {}?", task.name()), body, submit: html! { button.danger { "Revert" } } })
}

fn land_one(view: &View, task: &Task) -> Result<Question> {
    let change = task_diff::of(view.project, task, Span::Whole, DiffForm::FilesOnly)?;
    let body = html! {
        @for remark in &change.remarks { p.cut.whole { (parts::with_code(remark)) } }
        p { (view.task_link(task.name().as_str())) " changes " (text::count(change.patch.files.len(), "file")) "." }
        (diff::names(&change.patch.files))
        (pushing(view))
    };
    let title = format!("Land {} on {}?", task.name(), view.project.landing_branch()?.unwrap_or_default());
    Ok(Question { title, body, submit: html! { button.good { "Land" } } })
}

/// With role branches: a sentence for each other task whose work would come along with these.
fn cargo(view: &View, tasks: &[Task], keys: &[TaskRef]) -> Result<Vec<String>> {
    let repo = view.project.repo();
    let (Some(head), false) = (repo.head()?, view.project.team.has_task_branches()) else { return Ok(Vec::new()) };
    let all = view.project.store.all_tasks()?;
    let mut sentences = Vec::new();
    for task in tasks {
        if let Some(commit) = task.finished_commit()
            && repo.has_object(commit)?
        {
            sentences.extend(Cargo::of(&repo, commit, &head, keys, &all)?.sentences(task.name().as_str()));
        }
    }
    Ok(sentences)
}

fn land_all(view: &View) -> Result<Markup> {
    let unfollowed = view.landing_queue().in_review.into_iter().filter(|task| task.setback.is_some());
    let wanted = view.to_land().into_iter().chain(unfollowed);
    let keys: Vec<_> = wanted.map(|task| TaskRef { id: task.id.clone(), name: task.name.clone() }).collect();
    if keys.is_empty() {
        return Err(Error::failed("No finished task waits to land."));
    }
    let tasks = view.project.store.tasks(&keys)?;
    let cargo = cargo(view, &tasks, &keys)?;
    let body = html! {
        @if !cargo.is_empty() { div.cut.whole { (parts::list(cargo.iter().map(|sentence| html! { (sentence) }))) } }
        ol.names {
            @for task in &tasks {
                li {
                    (view.task_link(task.name().as_str()))
                    input type="hidden" name={ (SEEN_OF) (task.key().id) } value=(Revision::of(view.project, task)?);
                }
            }
        }
        p.quiet { "Only these land, as they are now." }
        (pushing(view))
    };
    let count = text::count(tasks.len(), "task");
    let title = format!("Land {count} on {}?", view.project.landing_branch()?.unwrap_or_default());
    let submit = html! { button.good { "Land " (count) } };
    Ok(Question { title, body, submit }.form(view, &view.links.action("land", &[], &view.page)))
}

pub(in crate::web) fn sheet(view: &View) -> Result<Content> {
    let query = view.query;
    let store = &view.project.store;
    let task = || match tasks::find_exactly(&store.whole_board()?, &query.id) {
        Some(row) => store.task_of(row),
        None => Err(Error::failed("That task is no longer on the board.")),
    };
    let form = match (query.verb.as_str(), query.id.as_str()) {
        _ if !query.kind.is_empty() => about_item(view)?,
        ("new", "") => card_forms::new_task(view, FORM, ""),
        ("new", _) => card_forms::new_task(view, FORM, task()?.name().as_str()),
        ("edit", _) => card_forms::edit(view, FORM, &task()?)?,
        ("cancel", _) => about_task(view, &task()?, cancel)?,
        ("revert", _) => about_task(view, &task()?, revert)?,
        ("land", "") => land_all(view)?,
        ("land", _) => about_task(view, &task()?, land_one)?,
        _ => return Err(Error::failed("there is no such sheet")),
    };
    Ok(Content { title: parts::sentence(&query.verb), main: html! { div.sheet.flat #flat-sheet data-keep { (form) } } })
}
