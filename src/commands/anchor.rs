//! Anchors: project-wide facts that must outlive an agent's compaction.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::UnknownFields;
use crate::model::notice::{Anchor, Weight};
use crate::model::team::Actor;
use crate::ops::transact;
use crate::views::pick;
use crate::views::project::Project;

/// Anchors go into every context and every delegation, so one is a fact, not a document.
const MAX_CHARACTERS: usize = 2000;

pub(crate) fn add(project: &Project, actor: Actor, priority: Weight, text: &str) -> Result<Anchor> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > MAX_CHARACTERS {
        return Err(Error::refused("an anchor needs some text, within the limit of 2,000 characters").hint(
            "State the fact briefly, or name a committed file that has it: swarmctl anchor add \"See docs/x.md\"",
        ));
    }
    transact::change(project, |tx| {
        if let Some(same) = tx.state.anchors.iter().find(|known| known.text == text && known.priority == priority) {
            return Ok(same.clone());
        }
        let anchor =
            Anchor { id: tx.state.next_id("anchor"), priority, text: text.to_owned(), unknown: UnknownFields::new() };
        tx.log(Event::new(EventKind::AnchorAdded, actor).id(&anchor.id).priority(priority).detail(text));
        tx.state.anchors.push(anchor.clone());
        Ok(anchor)
    })
}

pub(crate) fn remove(project: &Project, actor: Actor, id: &str) -> Result<Anchor> {
    transact::change(project, |tx| {
        let named = tx.state.anchors.iter().map(|anchor| (vec![anchor.id.clone()], anchor.clone()));
        let anchor = pick::one(id, "anchor", "swarmctl anchor list", named.collect())?;
        tx.log(Event::new(EventKind::AnchorRemoved, actor).id(&anchor.id).detail(&anchor.text));
        tx.state.anchors.retain(|other| *other != anchor);
        Ok(anchor)
    })
}
