//! Everything that knows `gh`, GitHub's own command line. It holds the user's login, so we never see a token.
//!
//! Only `gh api` is used, with the REST API: one call is one request, alike in every version of `gh`.

mod gh;
mod replies;
mod repository;
mod requests;

pub(crate) use gh::GitHub;
pub(crate) use repository::Repository;
