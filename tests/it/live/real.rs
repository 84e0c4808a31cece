//! The opt-in suite: the makers' own clients, started by `swarmctl up`, against a mock model on loopback.
//!
//! `cargo test --test it -- --ignored live::real` installs the clients with npm, unless `SWARM_TEST_CLIENTS` names a
//! folder that has them. Each test then runs itself again in a network namespace that has nothing but loopback.

mod usage;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::json;

use super::model::{Model, Step};
use super::{Live, MAIL};
use crate::fixture::{OP, Swarm};

const PACKAGES: [&str; 6] = [
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "@anthropic-ai/claude-code@2.1.358",
    "@github/copilot@1.0.102",
    "@xai-official/grok@1.0.41",
    "opencode-ai@1.19.5",
];
/// The clients that talk to the model through Chat Completions.
const CHAT_CLIENTS: [&str; 3] = ["copilot", "grok", "opencode"];
const INSIDE: &str = "SWARM_TEST_ISOLATED";
const WAKES: usize = 20;
/// A plugin of the user's for OpenCode, which must keep working beside ours.
const OWN_PLUGIN: &str = "export default async () => ({
    'experimental.chat.system.transform': async (_, { system }) => void system.push('From my own plugin'),
});";

/// Returns true in the namespace. Outside it, runs the test there and returns false.
fn isolated(test: &str) -> bool {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let _alone = ONE_AT_A_TIME.lock();
    let folder = env::var_os("SWARM_TEST_CLIENTS")
        .map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("clients"), PathBuf::from);
    if !folder.join("node_modules/.bin/opencode").exists() {
        assert!(
            Command::new("npm").args(["install", "--prefix"]).arg(&folder).args(PACKAGES).status().unwrap().success()
        );
    }
    let path = format!("{}:{}:/usr/sbin:/sbin", folder.join("node_modules/.bin").display(), env::var("PATH").unwrap());
    let mut again = Command::new("unshare");
    again
        .args(["--net", "--map-root-user", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
        .arg(env::current_exe().unwrap());
    again.args(["--ignored", "--exact", "--nocapture", &format!("live::real::{test}")]);
    again.env_clear().env("PATH", path).env(INSIDE, "1");
    // Codex's sandbox lets anyone write under /tmp, so a project there would prove nothing about grants.
    let output = again.env("TMPDIR", "/var/tmp").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    println!("{said}");
    false
}

/// A swarm whose roles are named after their clients.
struct Real {
    live: Live,
    model: Model,
    clients: [&'static str; 2],
}

impl Real {
    fn start(clients: [&'static str; 2]) -> Self {
        let real = Self::cast(clients);
        print!("{}", real.live.up().ok().out);
        real
    }

    /// The home holds what a user's would: a provider, and no word of this project.
    fn cast(clients: [&'static str; 2]) -> Self {
        let (model, swarm) = (Model::start(), Swarm::repo());
        let url = &model.url;
        let codex = format!(
            "model = 'gpt-6-sol'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
             tui.screen_reader_detection_done = true\n[model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n"
        );
        let gemini = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "model": { "name": "gemini-2.5-pro" },
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        });
        let claude = json!({ "hasCompletedOnboarding": true });
        let grok = format!(
            "models.default = 'mock'\n[model.mock]\nmodel = 'mock'\nbase_url = '{url}/grok/v1'\napi_key = 'mock'\n\
             api_backend = 'chat_completions'\ncontext_window = 200000\n[model.chosen]\nmodel = 'chosen'\n\
             base_url = '{url}/grok/v1'\napi_key = 'mock'\napi_backend = 'chat_completions'\ncontext_window = 200000\n"
        );
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{url}/opencode/v1") },
            "models": { "mock": { "limit": { "context": 200_000, "output": 8000 } }, "chosen": {} },
        });
        let own_plugin = swarm.home().join("own-plugin.mjs");
        let opencode = json!({ "model": "mock/mock", "provider": { "mock": provider }, "plugin": [own_plugin] });
        for (file, contents) in [
            (".grok/config.toml", grok),
            ("own-plugin.mjs", OWN_PLUGIN.into()),
            (".codex/config.toml", codex),
            (".gemini/settings.json", gemini.to_string()),
            (".claude.json", claude.to_string()),
        ] {
            swarm.write(OP, &format!("../home/{file}"), contents);
        }
        let env = format!(
            "{{ GOOGLE_GEMINI_BASE_URL = '{url}', GEMINI_API_KEY = 'mock', ANTHROPIC_BASE_URL = '{url}', ANTHROPIC_AUTH_TOKEN = 'mock', \
             CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1', CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL = '1', \
             COPILOT_OFFLINE = 'true', COPILOT_PROVIDER_BASE_URL = '{url}/copilot/v1', COPILOT_MODEL = 'mock', \
             OPENCODE_CONFIG_CONTENT = '{opencode}', OPENCODE_DISABLE_MODELS_FETCH = '1', \
             OPENCODE_DISABLE_AUTOUPDATE = '1', npm_config_offline = 'true' }}"
        );
        let roles = clients.map(|role| format!("[role.{role}]\nwrites = ['/{role}.txt']\nenv = {env}\n")).concat();
        let rows = clients.map(|client| format!("{client} {client}"));
        let live = Live::new(swarm, &[&rows[0], &rows[1]], &format!("timing.rewake_after = '10m'\n{roles}"));
        live.ctl("anchor add --priority critical 'The anchor holds'").ok();
        Self { live, model, clients }
    }

    #[track_caller]
    fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds() {
            let heard = |client| {
                self.model.with(client, |talk| format!("{:#?}", talk.outputs.iter().rev().take(4).collect::<Vec<_>>()))
            };
            let state = || {
                self.clients
                    .map(|client| format!("--- {client}\n{}\n{}\n", self.live.screen(client), heard(client)))
                    .concat()
            };
            assert!(Instant::now() < deadline, "gave up waiting until {what}\n{}{}", state(), self.live.log());
            std::thread::sleep(Duration::from_millis(250));
        }
    }

    /// Answers the questions of a first start, as the user would.
    fn trust(&self, client: &str) {
        let answers = [
            ("Trust this folder?", &["Enter"][..]),
            ("Hooks need review", &["Down", "Enter"]),
            ("Trust this repository?", &["Down", "Enter"]),
            ("Confirm folder trust", &["Down", "Enter"]),
        ];
        self.until(&format!("{client} has begun"), || {
            let screen = self.live.screen(client);
            for key in answers.iter().filter(|(question, _)| screen.contains(question)).flat_map(|(_, keys)| *keys) {
                std::thread::sleep(Duration::from_secs(1));
                self.live.tmux(&format!("send-keys -t {} {key}", self.live.pane(client)));
                std::thread::sleep(Duration::from_secs(1));
            }
            self.heard(client, "NO_TASK")
        });
        self.rests(client);
        assert_eq!(self.live.role(client)["pane"]["guarded"], true);
        assert!(
            self.model.with(client, |talk| talk.request.contains("The anchor holds")),
            "{client} was given its context"
        );
    }

    fn heard(&self, client: &str, text: &str) -> bool {
        self.model.with(client, |talk| talk.outputs.iter().any(|output| output.contains(text)))
    }

    fn wakes(&self, client: &str) -> usize {
        self.model.with(client, |talk| talk.prompts.iter().filter(|prompt| prompt.contains(MAIL)).count())
    }

    fn rests(&self, client: &str) {
        let is_ready = || self.live.ctl("doctor").out.contains(&format!("{client}: its pane is ready"));
        self.until(&format!("{client} rests"), || !self.model.with(client, |talk| talk.in_turn) && is_ready());
    }

    fn plan(&self, client: &str, steps: Vec<Step>) {
        self.model.with(client, |talk| talk.plans.push_back(steps));
    }

    fn note(&self, client: &str, name: &str) {
        self.live.write(
            OP,
            &format!(".swarmforge/handoffs/outbox/{client}-{name}.handoff"),
            format!("to: {client}\ntype: note\n\n{name}\n"),
        );
    }

    fn handled(&self, client: &str) -> usize {
        self.live.mail(client, "inbox/completed").len()
    }

    fn pass_a_task(&self) {
        let (live, [first, second]) = (&self.live, self.clients);
        for (role, next) in [(first, second), (second, first)] {
            let write =
                |name: &str, text: &str| Step::Write(live.dir(role).join(name).display().to_string(), text.into());
            // Copilot CLI would ask about a path outside its worktree.
            let file = if role == "copilot" { "tmp/inside".into() } else { live.home().join(role) };
            let outside = Step::Shell(format!("git config --file {} reached.by {role}", file.display()));
            let draft = write("tmp/handoff.txt", &format!("type: git_handoff\nto: {next}\npriority: 50\ntask: job"));
            let commit = Step::Shell(format!("git add {role}.txt && git commit -m 'Add a file'"));
            let send = Step::Shell("swarm_handoff.sh ./tmp/handoff.txt".into());
            let reread = Step::Shell(format!("cat {}/.swarmforge/sessions/{role}/prompt.md", live.root.display()));
            // Copilot CLI's tool makes no folder.
            fs::create_dir_all(live.dir(role).join("tmp")).unwrap();
            let attach = Step::Shell("swarmctl attach".into());
            self.plan(
                role,
                vec![
                    reread,
                    attach,
                    write("forbidden.txt", "no"),
                    write(&format!("{role}.txt"), role),
                    outside,
                    commit,
                    draft,
                    send,
                ],
            );
        }
        live.ctl("task new job --text 'Add a file each'").ok();
        self.until("the work has come back", || self.handled(first) == 2);
        assert_eq!(live.lane("job"), "done");
        for (role, other) in [(first, second), (second, first)] {
            assert!(
                self.heard(role, "BLOCKED writes:") && !live.has(role, "forbidden.txt"),
                "{role} is denied the edit"
            );
            let last_remedy = format!("swarmctl allow {role} writes --task job --path /forbidden.txt --reason");
            assert!(self.model.with(role, |talk| talk.request.contains(&last_remedy)), "{role} is told the ways out");
            assert!(self.heard(role, "How this team works"), "{role} can read its prompt again");
            assert_eq!(self.heard(role, "access to the tmux socket"), role == "codex", "a denial is told as one");
            assert!(live.has(role, &format!("{other}.txt")), "{role} has merged the work of {other}");
            assert!(live.git(role, &format!("log -1 --format=%B -- {role}.txt")).contains(&format!("By {role}.")));
            if role != "copilot" {
                assert_eq!(live.home().join(role).exists(), role != "codex", "Codex, and only Codex, is in a sandbox");
            }
        }
    }

    /// The user looks in and leaves, which tells the client that it has lost the focus.
    fn visit(&self, client: &str) {
        let outer = format!("tmux -u -f /dev/null -S {}/outer-{client}", self.live.sockets.path().display());
        self.live.sh(OP, &format!("{outer} new-session -d -x 120 -y 40 'swarmctl attach {client}'")).ok();
        self.until("the user has attached", || !self.live.tmux("list-clients").is_empty());
        std::thread::sleep(Duration::from_secs(1));
        self.live.tmux("detach-client -s swarm");
        self.until("the user has left", || self.live.tmux("list-clients").is_empty());
        std::thread::sleep(Duration::from_secs(1));
        print!(
            "{client} after a visit: {}",
            self.live
                .tmux(&format!("display-message -p -t {} 'cursor in column #{{cursor_x}}'", self.live.pane(client)))
        );
    }

    fn wake_again_and_again(&self, client: &str) {
        self.rests(client);
        let (wakes, handled, began) = (self.wakes(client), self.handled(client), Instant::now());
        for round in 1..=WAKES {
            if round == WAKES / 4 + 1 {
                self.visit(client);
            }
            // The second half goes into a pane in which the line wraps.
            if round == WAKES / 2 + 1 {
                self.live.tmux(&format!("resize-window -t {} -x 40 -y 30", self.live.pane(client)));
            }
            self.note(client, &round.to_string());
            // With `rewake_after` at ten minutes, only a first wake can land in time.
            self.until(&format!("wake {round} of {client} lands"), || self.handled(client) == handled + round);
            self.rests(client);
        }
        self.live.tmux(&format!("resize-window -t {} -x 120 -y 40", self.live.pane(client)));
        assert_eq!(self.wakes(client) - wakes, WAKES);
        println!("{client}: {WAKES} of {WAKES} wakes landed in {:.0?}", began.elapsed());
    }

    fn leave_a_dialog_open(&self, client: &str) {
        let (live, proof) = (&self.live, self.live.home().join("approved"));
        self.plan(
            client,
            vec![Step::Shell("done_with_current.sh".into()), Step::Risky(format!("sh -c 'touch {}'", proof.display()))],
        );
        self.note(client, "risky");
        self.until(&format!("{client} asks"), || live.role(client)["state"] == "waiting");
        let wakes = self.wakes(client);
        self.note(client, "behind-the-dialog");
        self.until("the wake is deferred", || {
            live.log().contains(&format!("deferred {client}: its pane shows a dialog"))
        });
        std::thread::sleep(Duration::from_secs(10));
        assert!(!proof.exists() && self.wakes(client) == wakes && live.role(client)["state"] == "waiting");
        assert!(live.notifications("dialog").iter().any(|item| item["role"] == client));
        // The user says no, and the mail gets through.
        let handled = self.handled(client);
        let no = if client == "grok" { "C-c" } else { "Escape" };
        live.tmux(&format!("send-keys -t {} {no}", live.pane(client)));
        self.until("the mail behind the dialog is handled", || self.handled(client) > handled);
        assert!(!proof.exists());
    }

    /// Its first prompt finds the mail. No wake line is left in its box, and no question is asked again.
    fn restart_with_mail_waiting(&self, client: &str) {
        let (live, handled) = (&self.live, self.handled(client));
        self.rests(client);
        live.tmux(&format!("select-pane -d -t {}", live.pane(client)));
        self.note(client, "across-a-restart");
        live.tmux(&format!("kill-pane -t {}", live.pane(client)));
        live.up().ok().prints(&format!("{client} ({client}): ready")).lacks("unguarded");
        self.until("the mail is handled", || self.handled(client) > handled);
        self.rests(client);
    }

    /// Mail that comes during a turn needs no keys: the client's own hook keeps the turn going.
    fn go_on_without_a_wake(&self, client: &str) {
        self.rests(client);
        let (go, handled) = (self.live.home().join(format!("go-{client}")), self.handled(client));
        let wakes = self.wakes(client);
        self.plan(client, vec![Step::Shell("done_with_current.sh".into()), Step::SayOnce(go.clone())]);
        self.note(client, "first");
        self.until("the first note is handled", || self.handled(client) > handled);
        self.note(client, "second");
        fs::write(go, "").unwrap();
        self.until("the second note is handled", || self.handled(client) > handled + 1);
        assert_eq!(self.wakes(client), wakes + 1);
    }

    /// The user asks for a compaction. A checkpoint comes before it, and the model has its context again after it.
    fn compact(&self, client: &str) {
        let live = &self.live;
        let anchor = format!("Set before {client} compacts");
        live.ctl(&format!("anchor add --priority critical '{anchor}'")).ok();
        live.write(client, "unsaved.txt", client);
        let checkpoints = || live.git(OP, "for-each-ref refs/swarmforge/checkpoints").lines().count();
        let before = checkpoints();
        for keys in ["-l /compact", "Enter"] {
            live.tmux(&format!("send-keys -t {} {keys}", live.pane(client)));
            std::thread::sleep(Duration::from_secs(1));
        }
        self.until("a checkpoint is taken", || checkpoints() > before);
        fs::remove_file(live.dir(client).join("unsaved.txt")).unwrap();
        self.rests(client);
        let handled = self.handled(client);
        self.note(client, "after-compaction");
        self.until("the note is handled", || self.handled(client) > handled);
        self.rests(client);
        // What a helper printed does not count.
        let printed = self.model.with(client, |talk| talk.outputs.iter().filter(|text| text.contains(&anchor)).count());
        assert!(
            self.model.with(client, |talk| talk.request.matches(&anchor).count()) > printed,
            "{client} has context"
        );
    }

    /// Unattended, it asks nothing and is still denied a forbidden edit. Told to ask, it does so before its first helper.
    fn try_the_other_permissions(&self, client: &str) {
        let (live, table) = (&self.live, format!("[role.{client}]\n"));
        let settings = live.read(OP, ".swarmforge/config.toml");
        let restart = |permissions: &str| {
            let changed = settings.replace(&table, &format!("{table}permissions = '{permissions}'\n"));
            live.write(OP, ".swarmforge/config.toml", changed);
            live.ctl(&format!("restart {client}")).ok().lacks("unguarded");
        };
        let (proof, handled) = (live.home().join(format!("unasked-{client}")), self.handled(client));
        restart("unattended");
        self.plan(
            client,
            vec![
                Step::Write(live.dir(client).join("unattended.txt").display().to_string(), "no".into()),
                Step::Risky(format!("sh -c 'touch {}'", proof.display())),
                Step::Shell("done_with_current.sh".into()),
            ],
        );
        self.note(client, "unattended");
        self.until("the note is handled", || self.handled(client) > handled);
        assert!(proof.exists() && self.heard(client, "- unattended.txt") && !live.has(client, "unattended.txt"));
        self.rests(client);
        restart("ask");
        self.until(&format!("{client} asks"), || {
            live.role(client)["state"] == "waiting" && live.screen(client).contains("ready_for_next.sh")
        });
    }

    fn run(clients: [&'static str; 2]) {
        let real = Self::start(clients);
        let settings = fs::read(real.live.home().join(".gemini/settings.json")).unwrap();
        for client in clients.iter() {
            real.trust(client);
        }
        real.pass_a_task();
        for client in clients {
            print!("{}", real.live.sh(OP, &format!("{client} --version")).out);
            real.wake_again_and_again(client);
            real.leave_a_dialog_open(client);
            real.go_on_without_a_wake(client);
            real.restart_with_mail_waiting(client);
            if CHAT_CLIENTS.contains(&client) {
                real.compact(client);
                if client == "opencode" {
                    assert!(real.model.with(client, |talk| talk.request.contains("From my own plugin")));
                }
                real.try_the_other_permissions(client);
            }
        }
        assert!(!real.live.home().join(".grok/trusted_folders.toml").exists());
        assert_eq!(fs::read(real.live.home().join(".gemini/settings.json")).unwrap(), settings);
    }
}

#[test]
#[ignore = "installs and runs the real agent clients"]
fn codex_and_gemini() {
    if isolated("codex_and_gemini") {
        Real::run(["codex", "gemini"]);
    }
}

#[test]
#[ignore = "installs and runs the real agent clients"]
fn claude_and_codex() {
    if isolated("claude_and_codex") {
        Real::run(["claude", "codex"]);
    }
}

#[test]
#[ignore = "installs and runs the real agent clients"]
fn copilot_and_grok() {
    if isolated("copilot_and_grok") {
        Real::run(["copilot", "grok"]);
    }
}

#[test]
#[ignore = "installs and runs the real agent clients"]
fn opencode_and_grok() {
    if isolated("opencode_and_grok") {
        Real::run(["opencode", "grok"]);
    }
}
