//! The formats: text in, typed values out. Nothing here touches a file or starts a process.

pub(crate) mod board;
pub(crate) mod byline;
pub(crate) mod conf;
pub(crate) mod draft;
pub(crate) mod fault;
pub(crate) mod headers;
pub(crate) mod landing;
pub(crate) mod lineage;
pub(crate) mod message;
pub(crate) mod packs;
pub(crate) mod payload;
#[cfg(test)]
mod properties;
pub(crate) mod pull_request;
pub(crate) mod request;
pub(crate) mod review;
pub(crate) mod roster;
pub(crate) mod routes;
pub(crate) mod settings;
pub(crate) mod settings_edit;
pub(crate) mod swarmforge;
mod table;
pub(crate) mod team;
