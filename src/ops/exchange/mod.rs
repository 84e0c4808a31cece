//! What passes between the hub and a host, and the host's side of that. The daemon has the hub's.

pub(crate) mod host_side;
mod obey;
pub(crate) mod pack;
pub(crate) mod term;
pub(crate) mod wire;
