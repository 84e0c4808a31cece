//! Budgets: the most tokens for a task and for a day, and what the operator has granted beyond them.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::ids::{TaskId, UnknownFields};

/// The `[budget]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budget {
    #[serde(deserialize_with = "tokens")]
    pub(crate) task_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "tokens")]
    pub(crate) day_tokens: Option<NonZeroU64>,
}

impl Budget {
    pub(crate) fn is_set(self) -> bool {
        self.task_tokens.is_some() || self.day_tokens.is_some()
    }
}

/// Reads a setting that is a number of tokens.
pub(super) fn tokens<'de, D: Deserializer<'de>>(input: D) -> Result<Option<NonZeroU64>, D::Error> {
    let fault = "give a whole number of tokens above zero, such as 2_000_000, or leave the key out";
    NonZeroU64::deserialize(input).map(Some).map_err(|_| serde::de::Error::custom(fault))
}

/// What had been spent when the operator last approved more. A budget counts anew from there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Grants {
    pub(crate) tasks: BTreeMap<TaskId, u64>,
    /// With the midnight at which that day began.
    pub(crate) day: Option<(Timestamp, u64)>,
    #[serde(flatten)]
    unknown: UnknownFields,
}
