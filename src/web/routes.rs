//! From requests to pages and actions. Only POST reaches an action.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::FormRejection;
use axum::extract::{DefaultBodyLimit, Form, Path, Query, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use maud::Markup;
use serde::Deserialize;

use super::actions::{self, Fields};
use super::address::Page;
use super::app::App;
use super::views::view::View;
use super::{guard, views};
use crate::error::{Error, Result};
use crate::store::disk::Store;
use crate::text;
use crate::views::overview::Overview;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    id: String,
    /// The kind of Attention item that the operator saw.
    kind: String,
    then: String,
    then_id: String,
    /// The number of the report to show.
    said: Option<u64>,
    /// The script is refreshing a page that it has, so what never changes may be left out.
    live: bool,
}

pub(super) fn router(app: Arc<App>) -> Router {
    let asset =
        |kind: &'static str, body: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], body) });
    Router::new()
        .route("/", get(page))
        .route("/task", get(page))
        .route("/role", get(page))
        .route("/message", get(page))
        .route("/pulse", get(pulse))
        .route("/do/{verb}", post(act))
        .route("/app.css", asset("text/css; charset=utf-8", STYLES))
        .route("/app.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .route("/morph.js", asset("text/javascript; charset=utf-8", include_str!("assets/morph.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .fallback(missing)
        .layer(DefaultBodyLimit::max(guard::MAX_BODY as usize))
        .layer(axum::middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

const SCRIPT: &str = include_str!("assets/app.js");
const STYLES: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/board.css"),
    include_str!("assets/pages.css"),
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
    Store::at(&app.root).journal_len().to_string()
}

fn render(app: &App, page: Page, parameters: &Parameters) -> Result<Response> {
    let project = Project::open(&app.root)?;
    let snapshot = Snapshot::take(&project)?;
    let overview = Overview::of(&project, &snapshot)?;
    let view =
        View { project: &project, snapshot: &snapshot, overview, links: &app.links, page, is_live: parameters.live };
    let report = parameters.said.and_then(|number| app.report(number));
    Ok(match views::content(&view) {
        Ok(content) => html(StatusCode::OK, views::frame(&view, content, report.as_deref())),
        Err(error) => {
            html(StatusCode::NOT_FOUND, views::frame(&view, views::not_found(&view, &error), report.as_deref()))
        }
    })
}

async fn page(State(app): State<Arc<App>>, uri: Uri, Query(parameters): Query<Parameters>) -> Response {
    off_thread(app, move |app| {
        render(app, Page::at(uri.path(), &parameters.id), &parameters)
            .unwrap_or_else(|error| trouble(app, StatusCode::INTERNAL_SERVER_ERROR, &error, &Fields::default()))
    })
    .await
}

async fn act(
    State(app): State<Arc<App>>,
    Path(verb): Path<String>,
    Query(parameters): Query<Parameters>,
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
        let order = actions::Order { verb: &verb, id: &parameters.id, kind: &parameters.kind, fields: &fields };
        match Project::open(&app.root).and_then(|project| actions::perform(&project, &order)) {
            Ok(lines) => {
                let then = app.links.to(&Page::at(&parameters.then, &parameters.then_id));
                Redirect::to(&format!("{then}&said={}", app.keep_report(lines))).into_response()
            }
            Err(error) => trouble(app, StatusCode::CONFLICT, &error, &fields),
        }
    })
    .await
}
