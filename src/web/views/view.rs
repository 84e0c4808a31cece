//! What goes into a page, and what comes out.

use maud::Markup;

use crate::views::overview::Overview;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::web::address::{Links, Page};

/// All that a page is made from.
pub(in crate::web) struct View<'a> {
    pub(in crate::web) project: &'a Project,
    pub(in crate::web) snapshot: &'a Snapshot<'a>,
    pub(in crate::web) overview: Overview,
    pub(in crate::web) links: &'a Links,
    pub(in crate::web) page: Page,
    /// An element marked `data-keep` may be left empty: the browser keeps the one that it has.
    pub(in crate::web) is_live: bool,
}

pub(in crate::web) struct Content {
    pub(super) title: String,
    pub(super) main: Markup,
}
