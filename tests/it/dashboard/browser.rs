//! Headless Chromium, driven through chromedriver's WebDriver protocol.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::{Reply, client};
use crate::fixture::{available, eventually};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const DOWN: &str = "\u{e015}";
const CONTROL: &str = "\u{e009}";

pub struct Browser {
    driver: Child,
    session: String,
    _home: tempfile::TempDir,
}

impl Browser {
    /// `None` where Chromium is not installed.
    pub fn start() -> Option<Self> {
        (available("chromium") && available("chromedriver")).then_some(())?;
        let (home, path) = (tempfile::tempdir().unwrap(), std::env::var_os("PATH").unwrap());
        let binary = std::env::split_paths(&path).map(|dir| dir.join("chromium")).find(|file| file.is_file());
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env_clear().env("PATH", path).env("HOME", home.path()).env("TMPDIR", home.path());
        let mut driver = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port =
            lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()));
        let mut args = vec![
            "--headless",
            "--window-size=1280,900",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
        ];
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut browser = Self { driver, session: format!("http://127.0.0.1:{}/session", port.unwrap()), _home: home };
        let wanted =
            json!({"goog:chromeOptions": {"binary": binary, "args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        Some(browser)
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let reply = Reply::of(client(0).post(format!("{}{path}", self.session)).send(body.to_string()));
        let value = serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take();
        if reply.status == 200 { Ok(value) } else { Err(value) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap_or_else(|error| panic!("{path}: {}", error["message"]))
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url}));
        self.until("document.documentElement.dataset.scripted === ''");
    }

    /// The value of a JavaScript expression; null if it throws, as while a page loads.
    pub fn value(&self, expression: &str) -> Value {
        self.try_call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn until(&self, expression: &str) {
        eventually(expression, || self.value(expression) == true);
    }

    /// Waits until an element that matches shows these words.
    #[track_caller]
    pub fn sees(&self, selector: &str, words: &str) {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let is_there = format!("{all}.some(e => e.innerText.replace(/\\s+/g, ' ').includes({}))", json!(words));
        eventually(&format!("{selector} shows {words:?}; it showed {:?}", self.texts(selector)), || {
            self.value(&format!("document.documentElement.dataset.scripted === '' && {is_there}")) == true
        });
    }

    /// Does something to an element, once it is there and can be reached.
    #[track_caller]
    fn on(&self, selector: &str, action: &str, body: Value) {
        eventually(&format!("{selector} takes a {action}"), || {
            let found = self.try_call("/element", json!({"using": "css selector", "value": selector})).ok();
            let id = found.as_ref().and_then(|found| found.as_object()?.values().next()?.as_str());
            id.is_some_and(|id| self.try_call(&format!("/element/{id}/{action}"), body.clone()).is_ok())
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.on(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.on(selector, "value", json!({"text": text}));
    }

    /// Puts this text in the place of what a field has.
    #[track_caller]
    pub fn replace(&self, selector: &str, text: &str) {
        self.on(selector, "clear", json!({}));
        self.fill(selector, text);
    }

    /// Presses the pointer where an element is, whatever covers it.
    pub fn click_over(&self, selector: &str) {
        let place = self.value(&format!("document.querySelector({}).getBoundingClientRect()", json!(selector)));
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() as i64 + 5);
        let steps = json!([{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]);
        self.call("/actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}));
    }

    /// Sets the size of the page, which may be less than any window's.
    pub fn resize(&self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("/goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}));
    }

    /// What each element that matches shows, with single spaces.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = self.value(&format!("{all}.map(e => (e.innerText ?? e.textContent).trim().replace(/\\s+/g, ' '))"));
        serde_json::from_value(texts).unwrap_or_default()
    }

    /// Waits until the elements that match show exactly this.
    #[track_caller]
    pub fn lists(&self, selector: &str, texts: &[&str]) {
        eventually(&format!("{selector} is {texts:?}; it was {:?}", self.texts(selector)), || {
            self.texts(selector) == texts
        });
    }

    fn strike(&self, strokes: Vec<(&str, String)>) {
        let actions: Vec<_> = strokes.iter().map(|(kind, key)| json!({"type": kind, "value": key})).collect();
        self.call("/actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": actions}]}));
    }

    /// Types wherever the focus is.
    pub fn keys(&self, keys: &str) {
        self.strike(keys.chars().flat_map(|key| [("keyDown", key.into()), ("keyUp", key.into())]).collect());
    }

    /// Answers no to the browser's own question, and fails if there is none.
    pub fn declines(&self) {
        self.call("/alert/dismiss", json!({}));
    }

    pub fn control_enter(&self) {
        let strokes = [("keyDown", CONTROL), ("keyDown", ENTER), ("keyUp", ENTER), ("keyUp", CONTROL)];
        self.strike(strokes.map(|(kind, key)| (kind, key.into())).into());
    }

    /// Presses Tab until the control with this label has the focus.
    #[track_caller]
    pub fn tab_to(&self, label: &str) {
        let is_reached = (0..80).any(|_| {
            self.keys(TAB);
            self.value("document.activeElement.ariaLabel ?? document.activeElement.innerText") == label
        });
        assert!(is_reached, "Tab never reaches {label:?}");
    }

    /// Script errors and breaches of the content security policy, since the last call. A refused form is neither.
    pub fn errors(&self) -> Vec<Value> {
        let log = self.call("/se/log", json!({"type": "browser"}));
        log.as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["level"] == "SEVERE" && entry["source"] != "network")
            .cloned()
            .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = client(0).delete(&self.session).call();
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
