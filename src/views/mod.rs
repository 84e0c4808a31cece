//! Read-only answers. Nothing here changes a queue or takes a git lock.

pub(crate) mod activity;
pub(crate) mod attention;
pub(crate) mod authored;
pub(crate) mod context;
pub(crate) mod identity;
pub(crate) mod item;
pub(crate) mod landing;
pub(crate) mod leftovers;
pub(crate) mod live;
pub(crate) mod mailbox;
pub(crate) mod messages;
pub(crate) mod overview;
pub(crate) mod panes;
pub(crate) mod pending_wake;
pub(crate) mod pick;
pub(crate) mod progress;
pub(crate) mod project;
pub(crate) mod session;
pub(crate) mod snapshot;
pub(crate) mod tasks;
pub(crate) mod timeline;
