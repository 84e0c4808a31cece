//! `swarmctl say`: chat for a worker.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::request::{Request, Topic};
use crate::model::team::Actor;
use crate::model::team::Worker;
use crate::ops::{decision, transact};
use crate::views::project::Project;

/// Returns the id that the reply must name.
pub(crate) fn say(project: &Project, actor: Actor, to: &Worker, said: &str) -> Result<String> {
    decision::require_text(said, "swarmctl say \"your message\"")?;
    project.require_hub("pack_dashboard_request.sh create")?;
    let to = project.team.at_hand(to);
    if to.is_first() && to.is_surplus && project.mailroom().claim(to)?.is_empty() {
        return Err(Error::refused(format!("{} has no worker who could read this", to.name))
            .hint("Name another with --to; `swarmctl status` lists the workers."));
    }

    transact::change(project, |tx| {
        let mut chat = Request::new(Topic::Chat, actor, said, tx.now);
        chat.to = (to.name != project.team.master().name).then(|| to.name.clone());
        // Until the worker has been shown them, the same words again are a command that is repeated.
        let is_unread = |id: &str| tx.state.of(to).notices.iter().any(|notice| !notice.shown && notice.is_about(id));
        let is_same = |open: &Request| open.text == chat.text && open.worker == chat.worker && is_unread(&open.id);
        if let Some(open) = tx.store().pending_requests(Topic::Chat)?.into_iter().find(is_same) {
            return Ok(open.id);
        }
        tx.put_request(&chat);
        let Request { id, text, .. } = chat;
        let author =
            if actor == Actor::Operator { String::new() } else { format!("\n(from {actor}, not from the operator)") };
        let notice = format!(
            "{text}{author}\n[{id}] Write your reply to a file and run: pack_dashboard_request.sh answer {id} FILE"
        );
        tx.tell(to, Notice::new(NoticeKind::Chat, notice, tx.now).about(&id));
        tx.log(Event::new(EventKind::Chat, actor).id(&id).detail(said));
        Ok(id)
    })
}
