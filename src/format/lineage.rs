//! A task's lineage as people type it: `A/B/C`, from the top down.

use crate::error::{Error, Result};
use crate::text;

pub(crate) fn parse(typed: &str) -> Result<Vec<String>> {
    let parts: Vec<_> = typed.trim_matches('/').split('/').map(|part| part.trim().to_owned()).collect();
    if typed.len() > 1000 || parts.iter().any(|part| part.is_empty() || part.contains(text::is_active)) {
        return Err(Error::refused(format!("'{}' is not a lineage", text::excerpt(&text::one_line(typed), 80)))
            .hint("Give plain names with slashes between them, such as --under v2/beta/login."));
    }
    Ok(parts)
}
