//! The templates. maud escapes every value, and nothing here marks a string as markup.
//!
//! The script updates a page by matching elements on their `id`, so every form and everything around one has an id
//! that stays the same from one rendering to the next.

mod attention;
mod board;
mod card_forms;
mod cards;
mod chain;
mod chat;
mod decision;
mod diff;
mod evidence;
mod filter;
mod frame;
mod history;
mod landing;
mod message;
mod needs;
mod parts;
mod plan;
mod role;
mod runs;
mod sheets;
mod task;
mod usage;
pub(super) mod view;

pub(super) use frame::{frame, not_found, trouble};
pub(super) use sheets::sheet;

use super::address::Page;
use crate::error::Result;
use view::{Content, View};

pub(super) fn content(view: &View) -> Result<Content> {
    match &view.page {
        Page::Board => board::page(view),
        Page::Attention => Ok(attention::page(view)),
        Page::Landing => landing::page(view),
        Page::Usage => usage::page(view),
        Page::Task(name) => task::page(view, name),
        Page::Role(name) => role::page(view, name),
        Page::Message(id) => message::page(view, id),
    }
}
