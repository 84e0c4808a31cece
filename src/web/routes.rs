//! From requests to pages and actions. Only POST reaches an action.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::FormRejection;
use axum::extract::{DefaultBodyLimit, Form, Path, Query, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use maud::Markup;

use super::actions::{self, order::Order};
use super::address::{self, Page};
use super::app::App;
use super::form::Fields;
use super::views::view::View;
use super::{guard, views};
use crate::error::{Error, Result};
use crate::ops::metering;
use crate::store::disk::Store;
use crate::text;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

pub(super) fn router(app: Arc<App>) -> Router {
    let asset =
        |kind: &'static str, body: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], body) });
    let script = |body| asset("text/javascript; charset=utf-8", body);
    Router::new()
        .route("/", get(page))
        .route("/attention", get(page))
        .route("/landing", get(page))
        .route("/usage", get(page))
        .route("/sheet", get(page))
        .route("/task", get(page))
        .route("/role", get(page))
        .route("/message", get(page))
        .route("/pulse", get(pulse))
        .route("/do/{verb}", post(act))
        .route("/app.css", asset("text/css; charset=utf-8", STYLES))
        .route("/app.js", script(include_str!("assets/app.js")))
        .route("/morph.js", script(include_str!("assets/morph.js")))
        .route("/review.js", script(include_str!("assets/review.js")))
        .route("/sheets.js", script(include_str!("assets/sheets.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .fallback(missing)
        .layer(DefaultBodyLimit::max(guard::MAX_BODY as usize))
        .layer(axum::middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

const STYLES: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/attention.css"),
    include_str!("assets/board.css"),
    include_str!("assets/pages.css"),
    include_str!("assets/review.css"),
    include_str!("assets/usage.css"),
    include_str!("assets/diff.css")
);

/// The templates escape markup. Here every character that could hide or reorder text is spelled out as well.
fn html(status: StatusCode, page: Markup) -> Response {
    (status, Html(text::inert(&page.into_string()).into_owned())).into_response()
}

fn trouble(app: &App, status: StatusCode, error: &Error, typed: &Fields) -> Response {
    html(status, views::trouble(&app.links, error, typed))
}

/// Files, locks and git all block, so the work leaves the thread that serves.
async fn off_thread(app: Arc<App>, claim: impl FnOnce(&App) -> Response + Send + 'static) -> Response {
    let shared = app.clone();
    tokio::task::spawn_blocking(move || claim(&shared)).await.unwrap_or_else(|_| {
        let fault = Error::failed("a fault in swarm-handoff stopped this request")
            .hint("Try again; every change is made whole or not at all. If it persists, run `swarmctl doctor`.");
        trouble(&app, StatusCode::INTERNAL_SERVER_ERROR, &fault, &Fields::default())
    })
}

async fn missing(State(app): State<Arc<App>>) -> Response {
    trouble(&app, StatusCode::NOT_FOUND, &Error::failed("there is no such page"), &Fields::default())
}

/// Changes whenever the swarm's state does, and costs one `stat`.
async fn pulse(State(app): State<Arc<App>>) -> String {
    (Store::at(&app.root).journal_len() + app.runs.changes()).to_string()
}

fn render(app: &App, path: &str, query: &address::Query) -> Result<Response> {
    let project = Project::open(&app.root)?;
    metering::catch_up(&project, &|_| {});
    let snapshot = Snapshot::take(&project)?;
    let is_sheet = path == "/sheet";
    let page = if is_sheet { Page::at(&query.then, &query.then_id) } else { Page::at(path, &query.id) };
    if let (Page::Role(name), false) = (&page, is_sheet || query.hidden)
        && let Ok(worker) = project.worker(name)
    {
        app.chat_seen().insert(worker.name.clone(), snapshot.now);
    }
    let view = View::new(app, &project, &snapshot, page, query)?;
    let (status, content) = match if is_sheet { views::sheet(&view) } else { views::content(&view) } {
        Ok(content) => (StatusCode::OK, content),
        Err(error) => (StatusCode::NOT_FOUND, views::not_found(&view, &error)),
    };
    let report = query.said.and_then(|number| app.report(number));
    Ok(html(status, views::frame(&view, content, report.as_deref())))
}

async fn page(State(app): State<Arc<App>>, uri: Uri, Query(query): Query<address::Query>) -> Response {
    off_thread(app, move |app| {
        render(app, uri.path(), &query)
            .unwrap_or_else(|error| trouble(app, StatusCode::INTERNAL_SERVER_ERROR, &error, &Fields::default()))
    })
    .await
}

async fn act(
    State(app): State<Arc<App>>,
    Path(verb): Path<String>,
    Query(query): Query<address::Query>,
    form: Result<Form<Fields>, FormRejection>,
) -> Response {
    let fields = match form {
        Ok(Form(fields)) => fields,
        Err(fault) if fault.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            return (fault.status(), guard::TOO_LARGE).into_response();
        }
        Err(fault) => return fault.into_response(),
    };
    off_thread(app, move |app| {
        let perform = |project| {
            actions::perform(&Order {
                project: &project,
                runs: &app.runs,
                verb: &verb,
                id: &query.id,
                kind: &query.kind,
                fields: &fields,
            })
        };
        match Project::open(&app.root).and_then(perform) {
            Ok(lines) => {
                let then = app.links.to(&Page::at(&query.then, &query.then_id));
                Redirect::to(&format!("{then}&said={}", app.keep_report(lines))).into_response()
            }
            Err(error) => trouble(app, StatusCode::CONFLICT, &error, &fields),
        }
    })
    .await
}
