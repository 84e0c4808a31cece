//! The dashboard's server. Pages show what `views` finds, and forms call the same commands as the command line.

mod actions;
mod address;
mod app;
mod card;
mod form;
mod guard;
mod patch;
mod routes;
mod runs;
mod verbs;
mod views;

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Error, Result};
use crate::exec::{self, Program};
use crate::text;
use address::{Links, Page};
use app::App;
use runs::Runs;

pub(crate) struct Server {
    app: Arc<App>,
    listener: TcpListener,
    stops: [Signal; 2],
    runtime: Runtime,
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("could not start the dashboard: {cause}")).hint("Run `swarmctl dashboard` again.")
}

impl Server {
    /// Port 0 is any free one. From here on, connections are accepted and Ctrl-C waits for `serve`.
    pub(crate) fn bind(root: &Path, port: u16) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).map_err(|cause| {
            Error::failed(format!("could not listen on 127.0.0.1:{port}: {cause}"))
                .hint("Run `swarmctl dashboard` without --port, and it takes a free one.")
        })?;
        let watch = |kind| runtime.block_on(async { signal(kind) }).map_err(cannot_start);
        let stops = [watch(SignalKind::interrupt())?, watch(SignalKind::terminate())?];
        exec::leave_signals_to_caller(&[SIGINT, SIGTERM]);
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(cannot_start)?;
        let app = App {
            root: root.to_owned(),
            port: listener.local_addr().map_err(cannot_start)?.port(),
            links: Links { token: text::join(secret.map(|byte| format!("{byte:02x}")), "") },
            reports: Mutex::default(),
            runs: Runs::default(),
            chat_seen: Mutex::default(),
        };
        Ok(Self { app: Arc::new(app), listener, stops, runtime })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.app.port, self.app.links.to(&Page::Board))
    }

    /// Some openers stay for as long as the browser does, so a failure is reported later, through `complain`.
    pub(crate) fn open_in_browser(&self, complain: fn(&str)) {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let mut command = Program::new(opener);
        // A browser that starts now must outlive the dashboard's Ctrl-C.
        command.arg(self.url()).stdout(Stdio::null()).stderr(Stdio::null()).detach();
        std::thread::spawn(move || {
            if !command.status().is_ok_and(|status| status.success()) {
                complain(&format!("`{opener}` could not open a browser. Paste the URL into one."));
            }
        });
    }

    /// Until SIGINT or SIGTERM. An action that is under way finishes first, since a runtime waits for its blocking tasks.
    /// A landing in the background ends as a killed `land` does, and `say` gets a sentence on that.
    pub(crate) fn serve(self, say: fn(&str)) -> Result<()> {
        let Self { app, listener, stops: [mut interrupt, mut terminate], runtime } = self;
        let runs = app.runs.clone();
        let served = runtime.block_on(async {
            tokio::select! {
                served = axum::serve(listener, routes::router(app)).into_future() => served.map_err(cannot_start),
                _ = interrupt.recv() => Ok(()),
                _ = terminate.recv() => Ok(()),
            }
        });
        drop(runtime);
        let unfinished = text::join(runs.all().iter().filter(|run| run.ended.is_none()).map(|run| &run.title), "; ");
        if !unfinished.is_empty() {
            say(&format!(
                "Stopped half-way: {unfinished}. Nothing is lost, and `swarmctl status` shows what waits to land."
            ));
        }
        served
    }
}
