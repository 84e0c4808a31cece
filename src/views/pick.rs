//! Finding what the operator means by a typed id.

use crate::error::{Error, Result};
use crate::text;

/// Picks the one item that a typed id names: exactly, or else by a unique prefix. An item may have several names.
pub(crate) fn one<T>(typed: &str, what: &str, list_with: &str, items: Vec<(Vec<String>, T)>) -> Result<T> {
    let typed = typed.strip_suffix(".handoff").unwrap_or(typed);
    let exact = items.iter().any(|(names, _)| names.iter().any(|name| name == typed));
    let matches = |name: &String| if exact { name == typed } else { !typed.is_empty() && name.starts_with(typed) };
    let nearest = text::suggest(typed, items.iter().flat_map(|(names, _)| names).map(String::as_str));
    let mut found: Vec<_> = items.into_iter().filter(|(names, _)| names.iter().any(matches)).collect();
    let shown = text::excerpt(&text::one_line(typed), 100);
    if found.len() > 1 {
        let names =
            found.iter().take(10).filter_map(|(names, _)| Some(format!("\n  {}", text::one_line(names.first()?))));
        return Err(Error::failed(format!("'{shown}' names more than one {what}:{}", text::join(names, "")))
            .hint("Run the command again with one of these."));
    }
    let unknown =
        || Error::failed(format!("Unknown {what} '{shown}'{nearest}")).hint(format!("`{list_with}` lists them."));
    found.pop().map(|(_, item)| item).ok_or_else(unknown)
}
