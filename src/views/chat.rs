//! What has been said to the workers, and their replies.

use jiff::Timestamp;

use super::project::Project;
use crate::error::Result;
use crate::model::ids::WorkerName;
use crate::model::request::{Request, Topic};

/// One message, with its reply once there is one.
pub(crate) struct Exchange {
    pub(crate) to: WorkerName,
    pub(crate) request: Request,
}

impl Exchange {
    /// Any worker may reply, whomever the message was for.
    pub(crate) fn replier(&self) -> &WorkerName {
        self.request.replied_by.as_ref().unwrap_or(&self.to)
    }

    pub(crate) fn is_from_operator(&self) -> bool {
        self.request.worker.is_none()
    }

    pub(crate) fn replied_at(&self) -> Option<Timestamp> {
        self.request.response.as_ref().and(self.request.updated_at)
    }
}

/// Oldest first.
pub(crate) fn all(project: &Project) -> Result<Vec<Exchange>> {
    let mut requests = project.store.all_requests(Topic::Chat)?;
    requests.sort_by_key(|request| request.created_at);
    let master = &project.team.master().name;
    Ok(requests
        .into_iter()
        .map(|request| Exchange { to: request.to.as_ref().unwrap_or(master).clone(), request })
        .collect())
}
