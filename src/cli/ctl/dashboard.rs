//! `dashboard`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::web::Server;

/// Review, land and steer in a browser on this machine, until Ctrl-C
///
/// It listens on 127.0.0.1 only. The URL that it prints holds a token that is new at each start. Whoever has the URL
/// acts as the operator.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl dashboard --open\n  swarmctl dashboard --port 7878")]
pub(super) struct Dashboard {
    /// The port [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Open it in the default browser
    #[arg(long)]
    open: bool,
}

impl Dashboard {
    pub(super) fn run(self) -> Exit {
        let server = Server::bind(common::project()?.root(), self.port.unwrap_or(0))?;
        out::say(&server.url());
        out::note("Open this URL in a browser. Ctrl-C stops the dashboard, and the swarm goes on.");
        if self.open {
            server.open_in_browser(out::note);
        }
        server.serve(out::note).map(|()| 0)
    }
}
