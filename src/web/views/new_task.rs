//! The New Task form, which every page can open.

use maud::{Markup, html};

use super::view::View;
use crate::model::ids::MAX_LINE;

pub(super) fn sheet(view: &View) -> Markup {
    let levels = view.project.settings.lineage.join("/");
    html! {
        dialog.sheet #new-task popover aria-labelledby="new-task-title" {
            form #new-task-form method="post" action=(view.links.action("new", &[], &view.page)) {
                h2 #new-task-title { "New Task" }
                p.quiet { "It goes to " (view.project.chain().along(None).first().name) " first." }
                label { "Name" input name="name" required autofocus autocomplete="off" maxlength=(MAX_LINE) placeholder="fix-login"; }
                label { "What is wanted" textarea name="text" rows="7" placeholder="The outcome, and how to tell that it is reached." {} }
                details open[!levels.is_empty()] {
                    summary { "Lineage, priority and scope" }
                    div.pair {
                        label { "Lineage" input name="under" autocomplete="off" placeholder=(if levels.is_empty() { "v2/beta/login" } else { &levels }); }
                        label { "Priority (lower is first)" input name="priority" type="number" min="0" max="99" placeholder="50"; }
                    }
                    label { "Scope of its delegations, a glob on each line" textarea name="scope" rows="2" placeholder="src/" {} }
                }
                div.fault data-keep {}
                div.buttons {
                    button type="button" popovertarget="new-task" popovertargetaction="hide" { "Close" }
                    button.primary { "Create task" }
                }
            }
        }
    }
}
