//! Tokens: how many a request took, what they cost, and a line of the record that we keep of them.

use std::num::NonZeroU64;
use std::ops::AddAssign;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::ids::{RoleName, TaskRef};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tokens {
    /// Without `cached`, and with what was written to a cache.
    pub(crate) input: u64,
    /// Input that was read from a cache.
    pub(crate) cached: u64,
    /// With reasoning.
    pub(crate) output: u64,
}

impl Tokens {
    /// For a client whose count of input has the cached tokens in it.
    pub(crate) fn of_whole_input(input: u64, cached: u64, output: u64) -> Self {
        Self { input: input.saturating_sub(cached), cached, output }
    }

    /// What counts against a budget.
    pub(crate) fn budgeted(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    pub(crate) fn all(self) -> u64 {
        self.budgeted().saturating_add(self.cached)
    }

    /// What it has more than `earlier`.
    pub(crate) fn beyond(self, earlier: Self) -> Self {
        Self {
            input: self.input.saturating_sub(earlier.input),
            cached: self.cached.saturating_sub(earlier.cached),
            output: self.output.saturating_sub(earlier.output),
        }
    }

    /// One of so many even shares, which add up to the whole.
    pub(crate) fn share(self, index: usize, shares: usize) -> Self {
        let (index, shares) = (index as u64, shares as u64);
        let part = |whole: u64| whole / shares + u64::from(index < whole % shares);
        Self { input: part(self.input), cached: part(self.cached), output: part(self.output) }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.cached = self.cached.saturating_add(more.cached);
        self.output = self.output.saturating_add(more.output);
    }
}

/// A `[prices.MODEL]` table: dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table for one model, such as [prices.big]")]
pub(crate) struct Price {
    input: Dollars,
    /// `None` is the price of input.
    cached: Option<Dollars>,
    output: Dollars,
}

#[derive(Clone, Copy, Debug)]
struct Dollars(f64);

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match f64::deserialize(input) {
            Ok(dollars) if dollars.is_finite() && dollars >= 0.0 => Ok(Self(dollars)),
            _ => Err(serde::de::Error::custom(
                "a model needs `input` and `output`, and each price is a number of dollars such as 3.0",
            )),
        }
    }
}

impl Price {
    pub(crate) fn of(&self, tokens: Tokens) -> f64 {
        let cached = self.cached.unwrap_or(self.input);
        let parts = [(tokens.input, self.input), (tokens.cached, cached), (tokens.output, self.output)];
        parts.iter().map(|(count, price)| *count as f64 * price.0 / 1e6).sum()
    }
}

/// A request, or its share for one task of a batch; or else a stretch of unknown usage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) at: Timestamp,
    pub(crate) role: RoleName,
    pub(crate) task: Option<TaskRef>,
    #[serde(flatten)]
    pub(crate) amount: Amount,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Amount {
    Counted {
        #[serde(flatten)]
        tokens: Tokens,
        /// As the client reports it.
        model: Option<String>,
        /// The role's `model`, which may be a short name for it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        alias: Option<String>,
    },
    Unknown {
        #[serde(rename = "unknown")]
        why: String,
    },
}

impl Amount {
    pub(crate) fn share(&self, index: usize, shares: usize) -> Self {
        let mut share = self.clone();
        if let Self::Counted { tokens, .. } = &mut share {
            *tokens = tokens.share(index, shares);
        }
        share
    }
}

/// How full an agent's context is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fill {
    pub(crate) tokens: u64,
    /// `None` where neither the client nor the settings give it.
    pub(crate) window: Option<NonZeroU64>,
    pub(crate) percent: Option<u64>,
}

impl Fill {
    /// The percentage at which a checkpoint is taken.
    pub(crate) const NEARLY_FULL: u64 = 80;

    pub(crate) fn new(tokens: u64, window: Option<NonZeroU64>) -> Self {
        Self { tokens, window, percent: window.map(|window| tokens.saturating_mul(100) / window) }
    }

    pub(crate) fn is_nearly_full(self) -> bool {
        self.percent >= Some(Self::NEARLY_FULL)
    }

    /// Whether it has shrunk as after a compaction, and does not merely hover at the mark.
    pub(crate) fn has_room_again(self) -> bool {
        self.percent.is_some_and(|percent| percent < Self::NEARLY_FULL - 10)
    }
}

impl std::fmt::Display for Fill {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.percent {
            Some(percent) => write!(f, "{percent}%"),
            None => write!(f, "{}k", self.tokens.div_ceil(1000)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_add_up_to_the_whole() {
        let whole = Tokens { input: 10, cached: 2, output: 9 };
        let mut sum = Tokens::default();
        for index in 0..3 {
            sum += whole.share(index, 3);
        }
        assert_eq!((sum, whole.share(2, 3)), (whole, Tokens { input: 3, cached: 0, output: 3 }));
    }
}
