//! The chat with one worker.

use maud::{Markup, html};

use super::parts::{self, key};
use super::view::View;
use crate::model::ids::WorkerName;

const MAX_MESSAGES: usize = 50;

pub(super) fn panel(view: &View, worker: &WorkerName) -> Markup {
    html! {
        section.panel #chat tabindex="-1" {
            h2 { "Chat with " (worker) }
            // The stylesheet reverses the order, which keeps the newest in view without a script.
            ol.talk #talk tabindex="0" aria-label="Messages, newest first" {
                @for exchange in view.chat.iter().rev().filter(|exchange| exchange.to == *worker).take(MAX_MESSAGES) {
                    @let request = &exchange.request;
                    li id=(key("chat", &request.id)) {
                        div.bubble.mine[exchange.is_from_operator()] {
                            (parts::prose(&request.text))
                            p.meta { span { (request.worker.as_ref().map_or("you", WorkerName::as_str)) } (view.age(request.created_at)) }
                        }
                        @if let Some(reply) = &request.response {
                            div.bubble { (parts::prose(reply)) p.meta { span { (exchange.replier()) } (view.age(request.updated_at)) } }
                        } @else { p.quiet { "No reply yet." } }
                    }
                }
            }
            form.controls #say method="post" action=(view.links.action("say", &[("id", worker.as_str())], &view.page)) {
                textarea name="text" rows="2" required aria-label={ "Message to " (worker) } placeholder={ "Write to " (worker) } {}
                button.primary { "Send" }
            }
        }
    }
}
