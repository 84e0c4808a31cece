//! A sum of tokens and dollars that knows what it lacks.

use serde::Serialize;

use crate::model::settings::Settings;
use crate::model::usage::{Amount, Tokens};
use crate::text;

/// Some entries, added up.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sum {
    counted: Option<Tokens>,
    /// Of the models that have a price.
    dollars: Option<f64>,
    has_unknown: bool,
    has_unpriced: bool,
}

impl Sum {
    pub(super) fn add(&mut self, amount: &Amount, settings: &Settings) {
        let Amount::Counted { tokens, model, alias } = amount else {
            self.has_unknown = true;
            return;
        };
        *self.counted.get_or_insert_default() += *tokens;
        match settings.price([model, alias]) {
            Some(price) => *self.dollars.get_or_insert_default() += price.of(*tokens),
            None => self.has_unpriced = true,
        }
    }

    /// `None` if all of it is unknown.
    pub(crate) fn tokens(&self) -> Option<Tokens> {
        if self.has_unknown { self.counted } else { Some(self.counted.unwrap_or_default()) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.counted.is_none() && !self.has_unknown
    }

    pub(crate) fn has_dollars(&self) -> bool {
        self.dollars.is_some()
    }

    pub(crate) fn is_complete(&self) -> bool {
        !self.has_unknown
    }

    /// Input, cached and output tokens, as people read them. A `+` marks a count to which unknown usage must be added.
    pub(crate) fn figures(&self) -> [String; 3] {
        let more = if self.has_unknown { "+" } else { "" };
        match self.tokens() {
            Some(Tokens { input, cached, output }) => [input, cached, output].map(|count| text::grouped(count) + more),
            None => ["unknown"; 3].map(String::from),
        }
    }

    /// Its dollars, as people read them.
    pub(crate) fn cost(&self) -> String {
        let more = if self.has_unknown || self.has_unpriced { "+" } else { "" };
        match self.dollars {
            Some(dollars) if dollars > 0.0 && dollars < 0.01 => format!("${dollars:.4}{more}"),
            Some(dollars) => format!("${dollars:.2}{more}"),
            None if self.has_unpriced => "no price".into(),
            None => String::new(),
        }
    }
}

impl Serialize for Sum {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields {
            input: Option<u64>,
            cached: Option<u64>,
            output: Option<u64>,
            dollars: Option<f64>,
            complete: bool,
            priced: bool,
        }
        let tokens = self.tokens();
        let fields = Fields {
            input: tokens.map(|tokens| tokens.input),
            cached: tokens.map(|tokens| tokens.cached),
            output: tokens.map(|tokens| tokens.output),
            dollars: self.dollars.map(|dollars| (dollars * 1e6).round() / 1e6),
            complete: self.is_complete(),
            priced: self.has_dollars() && !self.has_unpriced,
        };
        fields.serialize(serializer)
    }
}
