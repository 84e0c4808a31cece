//! Questions to the operator, and the operator's chat with the master.

use super::change;
use crate::error::{Error, Result};
use crate::format::request::Request;
use crate::format::roster::Seat;
use crate::model::ids::OPERATOR;
use crate::store::journal::Event;
use crate::store::requests::Topic;
use crate::store::state::NoticeKind;
use crate::text::{self, MIB};
use crate::views::{self, Project, mailbox};

pub(super) fn require_text(text: &str, example: &str) -> Result<()> {
    if text.trim().is_empty() || text.len() as u64 > MIB {
        return Err(Error::refused("the text is empty, or over the limit of 1 MiB").hint(example));
    }
    Ok(())
}

pub(crate) fn ask(project: &Project, seat: &Seat, question: &str) -> Result<String> {
    change(project, |tx| {
        let request = Request::new("clar", Some(seat.role.to_string()), question, tx.now);
        // An agent that was killed before it saw the id asks again.
        let same = |open: &Request| open.role == request.role && open.text == request.text;
        if let Some(open) = project.store.requests(Topic::Question, false)?.into_iter().find(same) {
            return Ok(open.id);
        }
        tx.put_request(Topic::Question, &request);
        tx.log(
            Event::new("asked", &seat.role)
                .tasks(&mailbox::work(project, seat)?.tasks())
                .id(&request.id)
                .detail(question),
        );
        let now = tx.now;
        tx.role(&seat.role)?.act(now, format!("asked the operator: {}", text::excerpt(question, 100)));
        Ok(request.id)
    })
}

pub(crate) fn answer(project: &Project, id: &str, answer: &str) -> Result<Request> {
    require_text(answer, "swarmctl answer ID \"your answer\"")?;
    change(project, |tx| {
        if let Some(done) = project.store.request(Topic::Question, true, id)? {
            let said = text::excerpt(done.response.as_deref().unwrap_or_default(), 200);
            return Err(
                Error::failed(format!("{id} is already answered: {said}")).hint("Add to it with `swarmctl say TEXT`.")
            );
        }
        let open = project
            .store
            .requests(Topic::Question, false)?
            .into_iter()
            .map(|request| (vec![request.id.clone()], request));
        let mut request = views::pick(id, "clarification", "swarmctl attention", open.collect())?;
        request.answer(answer, tx.now);
        tx.put_request(Topic::Question, &request);
        let seat = request.role.as_ref().and_then(|role| project.roster.find(role)).unwrap_or(project.roster.master());
        let notice = format!("{}\n[{}] You asked: {}", answer.trim(), request.id, text::excerpt(&request.text, 1000));
        tx.tell(&seat.role, NoticeKind::Answer, notice, None)?;
        tx.log(
            Event::new("answered", &seat.role)
                .tasks(&mailbox::work(project, seat)?.tasks())
                .id(&request.id)
                .detail(answer),
        );
        Ok(request)
    })
}

/// The operator writes to the master. Returns the id that its reply must name.
pub(crate) fn say(project: &Project, said: &str) -> Result<String> {
    require_text(said, "swarmctl say \"your message\"")?;
    change(project, |tx| {
        let request = Request::new("req", None, said, tx.now);
        // Until the master has been shown them, the same words again are a command that is repeated.
        let unread = &tx.role(&project.roster.master().role)?.notices;
        let is_unread = |id: &str| unread.iter().any(|notice| !notice.shown && notice.text.contains(id));
        let same = |open: &Request| open.text == request.text && is_unread(&open.id);
        if let Some(open) = project.store.requests(Topic::Chat, false)?.into_iter().find(same) {
            return Ok(open.id);
        }
        tx.put_request(Topic::Chat, &request);
        let reply =
            format!("[{0}] Write your reply to a file and run: pack_dashboard_request.sh answer {0} FILE", request.id);
        tx.tell(&project.roster.master().role, NoticeKind::Chat, format!("{}\n{reply}", request.text), None)?;
        tx.log(Event::new("chat", OPERATOR).id(&request.id).detail(said));
        Ok(request.id)
    })
}

/// An agent replies to chat.
pub(crate) fn reply(project: &Project, id: &str, reply: &str) -> Result<()> {
    change(project, |tx| {
        let Some(mut request) = project.store.request(Topic::Chat, false, id)? else {
            let answered = project.store.request(Topic::Question, true, id)?.is_some()
                || project
                    .store
                    .request(Topic::Chat, true, id)?
                    .is_some_and(|done| done.response.as_deref() == Some(reply.trim()));
            let unknown = Error::failed(format!("Unknown pending request '{}'", text::excerpt(id, 80))).hint(
                "`pack_dashboard_request.sh list` shows the operator's messages. Only the operator answers a question.",
            );
            return if answered { Ok(()) } else { Err(unknown) };
        };
        request.answer(reply, tx.now);
        tx.put_request(Topic::Chat, &request);
        let master = &project.roster.master().role;
        tx.role(master)?
            .notices
            .retain(|notice| notice.kind != NoticeKind::Chat || !notice.text.contains(&format!("[{id}]")));
        tx.log(Event::new("replied", master).id(id).detail(reply));
        Ok(())
    })
}
