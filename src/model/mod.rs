//! The words of the product, as types, and the ways in which they change. Nothing here reads or writes.

pub(crate) mod branches;
pub(crate) mod claim;
pub(crate) mod delegation;
pub(crate) mod event;
pub(crate) mod flow;
pub(crate) mod globs;
pub(crate) mod ids;
pub(crate) mod landing;
pub(crate) mod mail;
pub(crate) mod message;
pub(crate) mod notice;
pub(crate) mod plan;
pub(crate) mod profile;
pub(crate) mod remedy;
pub(crate) mod request;
pub(crate) mod rule;
pub(crate) mod settings;
pub(crate) mod state;
pub(crate) mod task;
pub(crate) mod task_record;
pub(crate) mod team;
pub(crate) mod transition;
