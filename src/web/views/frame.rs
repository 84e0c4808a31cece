//! What surrounds every page, and the pages that say what went wrong.

use maud::{DOCTYPE, Markup, html};

use super::view::{Content, View};
use super::{new_task, parts};
use crate::error::Error;
use crate::web::actions::Fields;
use crate::web::address::{Links, Page};

fn document(links: &Links, title: &str, script: Option<&str>, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href=(links.path("/icon.svg", &[]));
                link rel="stylesheet" href=(links.path("/app.css", &[]));
                @if let Some(script) = script { script type="module" src=(links.path(script, &[])) {} }
            }
            body { (body) }
        }
    }
}

pub(in crate::web) fn frame(view: &View, content: Content, report: Option<&[String]>) -> Markup {
    let links = view.links;
    let count = view.overview.attention.len();
    let name = view.overview.root.file_name().unwrap_or_default().to_string_lossy();
    let title = format!("{}{} · {name}", if count > 0 { format!("({count}) ") } else { String::new() }, content.title);
    let board = links.to(&Page::Board);
    let master = Page::Role(view.project.team.master().name.to_string());
    let current = |page: &Page| (view.page == *page).then_some("page");
    let running = view.overview.daemon.running;
    let body = html! {
        a.skip #skip href="#main" { "Skip to the content" }
        header #top {
            a.brand href=(board) { img src=(links.path("/icon.svg", &[])) alt="" width="24" height="24"; span { (name) } }
            nav aria-label="Pages" {
                a href=(board) data-key="b" aria-keyshortcuts="b" aria-current=[current(&Page::Board)] { "Board" }
                a href={ (board) "#attention" } data-key="a" aria-keyshortcuts="a" {
                    "Attention" @if count > 0 { " " span.count.hot { (count) } }
                }
                a href={ (links.to(&master)) "#chat" } data-key="c" aria-keyshortcuts="c" aria-current=[current(&master)] { "Chat" }
            }
            span.daemon.state data-state=(if running { "working" } else { "idle" })
                title=[(!running).then_some("No agent is woken until `swarmctl up` starts the daemon.")] {
                @if running { "Daemon running" } @else { "No daemon" }
            }
            button.primary #open-new-task type="button" popovertarget="new-task" data-key="n" aria-keyshortcuts="n" {
                "New Task" kbd.scripted aria-hidden="true" { "N" }
            }
        }
        div #offline role="alert" data-keep hidden {}
        main #main tabindex="-1" { (content.main) }
        (new_task::sheet(view))
        div #notices aria-live="polite" data-keep {
            @if let Some(lines) = report {
                div.notice data-tone="good" {
                    div.said { @for line in lines { p { (line) } } }
                    a.dismiss href=(links.to(&view.page)) aria-label="Dismiss" { "×" }
                }
            }
        }
    };
    document(links, &title, Some("/app.js"), body)
}

fn explanation(error: &Error) -> Markup {
    html! {
        div.said {
            p { (error.message()) }
            @for hint in &error.hints { p.quiet { (parts::with_code(hint)) } }
        }
    }
}

/// For a task, role or message that is not there.
pub(in crate::web) fn not_found(view: &View, error: &Error) -> Content {
    let main = html! {
        section.blank #not-found {
            h1 { "Nothing to show" }
            (explanation(error))
            a.button href=(view.links.to(&Page::Board)) { "Back to the board" }
        }
    };
    Content { title: "Not found".into(), main }
}

/// The script shows this page's notice in place. A browser without it shows the page, so that repeats what was typed.
pub(in crate::web) fn trouble(links: &Links, error: &Error, typed: &Fields) -> Markup {
    let body = html! {
        main.narrow {
            h1 { "That did not go through" }
            div.notice data-tone="bad" role="alert" { (explanation(error)) }
            @for (name, value) in typed.filled() {
                label { "What you typed as " (name) textarea readonly rows="4" { (value) } }
            }
            a.button href=(links.to(&Page::Board)) { "Back to the board" }
        }
    };
    document(links, "That did not go through", None, body)
}
