//! What surrounds every page, and the pages that say what went wrong.

use maud::{DOCTYPE, Markup, html};

use super::view::{Content, View};
use super::{card_forms, parts, runs};
use crate::error::Error;
use crate::web::address::{Links, Page};
use crate::web::form::Fields;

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

fn navigation(view: &View) -> Markup {
    let link = |page: Page, fragment: &str, key: &str, label: &str, count: usize| {
        html! {
            a href={ (view.links.to(&page)) (fragment) } data-key=(key) aria-keyshortcuts=(key) aria-current=[(view.page == page).then_some("page")] {
                (label) @if count > 0 { " " span.count { (count) } }
            }
        }
    };
    let chat = view.unread.first().unwrap_or(&view.project.team.master().name);
    html! {
        nav aria-label="Pages" {
            (link(Page::Board, "", "b", "Board", 0))
            (link(Page::Attention, "", "a", "Attention", view.overview.attention.len()))
            (link(Page::Landing, "", "l", "Landing", view.to_land().len()))
            (link(Page::Usage, "", "u", "Usage", 0))
            (link(Page::Role(chat.to_string()), "#chat", "c", "Chat", view.unread.len()))
        }
    }
}

pub(in crate::web) fn frame(view: &View, content: Content, report: Option<&[String]>) -> Markup {
    let links = view.links;
    let count = view.overview.attention.len();
    let name = view.overview.root.file_name().unwrap_or_default().to_string_lossy();
    let title = format!("{}{} · {name}", if count > 0 { format!("({count}) ") } else { String::new() }, content.title);
    let running = view.overview.daemon.running;
    let body = html! {
        a.skip #skip href="#main" { "Skip to the content" }
        header #top {
            a.brand href=(links.to(&Page::Board)) { img src=(links.path("/icon.svg", &[])) alt="" width="24" height="24"; span { (name) } }
            (navigation(view))
            span.daemon.state data-state=(if running { "working" } else { "idle" })
                title=[(!running).then_some("No agent is woken until `swarmctl up` starts the daemon.")] {
                @if running { "Daemon running" } @else { "No daemon" }
            }
            a.button.primary #open-new-task href=(links.sheet("new", &[], &view.page)) data-sheet="new-task" data-key="n" aria-keyshortcuts="n" {
                "New Task" kbd.scripted aria-hidden="true" { "N" }
            }
        }
        div #offline role="alert" data-keep hidden {}
        main #main tabindex="-1" { (runs::news(view)) (content.main) }
        // This one comes with the page, so that no key is lost while it opens. The script fetches the others.
        dialog.sheet #new-task aria-label="New Task" { (card_forms::new_task(view, "new-task-form", "")) }
        dialog.sheet #sheet aria-labelledby="sheet-form-title" data-keep {}
        (card_forms::suggestions(view))
        div #notices aria-live="polite" data-keep {
            @if let Some(lines) = report.filter(|lines| !lines.is_empty()) {
                div.notice data-tone="good" {
                    div.said { @for line in lines { p { (line) } } }
                    a.dismiss href=(links.to(&view.page)) aria-label="Dismiss" { "×" }
                }
            }
        }
    };
    document(links, &title, Some("/app.js"), body)
}

/// For a task, role or message that is not there.
pub(in crate::web) fn not_found(view: &View, error: &Error) -> Content {
    let main = html! {
        section.blank #not-found {
            h1 { "Nothing to show" }
            (parts::explanation(error))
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
            div.notice data-tone="bad" role="alert" { (parts::explanation(error)) }
            @if typed.typed().next().is_some() { p { "Your browser's Back button returns to the form. In case that has lost them, here are your words." } }
            @for (name, value) in typed.typed() {
                label { "What you typed as " (name) textarea readonly rows="4" { (value) } }
            }
            a.button href=(links.to(&Page::Board)) { "Back to the board" }
        }
    };
    document(links, "That did not go through", None, body)
}
