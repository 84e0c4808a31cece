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
pub(super) mod view;

pub(super) use frame::{frame, not_found, trouble};

use super::address::Page;
use crate::error::Result;
use view::{Content, View};

pub(super) fn content(view: &View) -> Result<Content> {
    match &view.page {
        Page::Board => Ok(board::page(view)),
        Page::Task(name) => task::page(view, name),
        Page::Role(name) => role::page(view, name),
        Page::Message(id) => message::page(view, id),
    }
}
