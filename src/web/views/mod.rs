//! The templates. maud escapes every value, and nothing here marks a string as markup.
//!
//! The script updates a page by matching elements on their `id`, so every form and everything around one has an id
//! that stays the same from one rendering to the next.

mod attention;
mod board;
mod chain;
mod diff;
mod frame;
mod message;
mod new_task;
mod parts;
mod role;
mod task;

use maud::Markup;

pub(super) use frame::{frame, not_found, trouble};

use super::address::{Links, Page};
use crate::error::Result;
use crate::views::Project;
use crate::views::overview::Overview;
use crate::views::snapshot::Snapshot;

/// All that a page is made from.
pub(super) struct View<'a> {
    pub(super) project: &'a Project,
    pub(super) snapshot: &'a Snapshot<'a>,
    pub(super) overview: Overview,
    pub(super) links: &'a Links,
    pub(super) page: Page,
    /// An element marked `data-keep` may be left empty: the browser keeps the one that it has.
    pub(super) is_live: bool,
}

pub(super) struct Content {
    title: String,
    main: Markup,
}

pub(super) fn content(view: &View) -> Result<Content> {
    match &view.page {
        Page::Board => Ok(board::page(view)),
        Page::Task(name) => task::page(view, name),
        Page::Role(name) => role::page(view, name),
        Page::Message(id) => message::page(view, id),
    }
}
