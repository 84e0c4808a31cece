// Keeps the page up to date, posts forms without leaving it, and adds shortcuts. Every page works without this.

const token = new URL(import.meta.url).search;
/** @type {typeof import("./morph.js")} */
const { drafts, morph } = await import(`./morph.js${token}`);

const PULSE_MS = 700;
/** Ages, worktrees and panes change without a pulse. */
const REFRESH_MS = { visible: 3000, hidden: 20000 };
const NOTICE_MS = 6000;
const NO_ANSWER = "The dashboard did not answer, so this may not have happened. Your text is kept.";

const notices = /** @type {HTMLElement} */ (document.getElementById("notices"));
const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));
/** Counts requests for the page, so that a slow answer never replaces a newer one. */
let asked = 0;

/** @param {Response} response */
async function read(response) {
  const text = await response.text();
  const isPage = response.headers.get("content-type")?.startsWith("text/html");
  return { text, page: isPage ? new DOMParser().parseFromString(text, "text/html") : null };
}

/** @param {Document} page */
function show(page) {
  const focused = document.activeElement;
  const region = focused?.closest("section[tabindex], main");
  document.title = page.title;
  morph(document.body, page.body);
  // The keyboard goes on from where it was, rather than from the top.
  if (!focused?.isConnected && region instanceof HTMLElement) region.focus({ preventScroll: true });
}

async function refresh() {
  const url = new URL(location.href);
  url.searchParams.set("live", "true");
  const mine = ++asked;
  const { text, page } = await read(await fetch(url));
  if (!page?.getElementById("main")) throw new Error(page?.querySelector(".said")?.textContent ?? text);
  if (mine === asked) show(page);
}

async function watch() {
  let seen = "";
  let refreshed = 0;
  for (;;) {
    const began = performance.now();
    try {
      const pulse = await (await fetch(`/pulse${token}`)).text();
      if (pulse !== seen || !offline.hidden || Date.now() - refreshed > REFRESH_MS[document.visibilityState]) {
        await refresh();
        [seen, refreshed] = [pulse, Date.now()];
      }
      offline.hidden = true;
    } catch (error) {
      const cause = error instanceof Error && !(error instanceof TypeError) ? error.message : "";
      const said = `This page is no longer live. ${cause || "Run swarmctl dashboard, and open the URL that it prints."}`;
      if (offline.textContent !== said) offline.textContent = said;
      offline.hidden = false;
    }
    // In a large repository a page takes long to make, and the agents need the machine more.
    const rest = Math.min(Math.max(PULSE_MS, 3 * (performance.now() - began)), REFRESH_MS.hidden);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/**
 * A notice of one line of good news goes by itself. Any other may hold a ref or a command, and stays.
 * @param {Element} notice
 * @param {Element} place
 */
function announce(notice, place = notices) {
  const dismiss = Object.assign(document.createElement("button"), { className: "dismiss", textContent: "×" });
  dismiss.ariaLabel = "Dismiss";
  dismiss.addEventListener("click", () => notice.remove());
  notice.querySelector(".dismiss")?.remove();
  notice.append(dismiss);
  place.replaceChildren(notice);
  const isBrief = notice.querySelectorAll("p").length === 1 && !notice.textContent?.includes("\n");
  if (isBrief && notice.matches("[data-tone=good]")) setTimeout(() => notice.remove(), NOTICE_MS);
}

/** @param {string} text */
function complaint(text) {
  const notice = Object.assign(document.createElement("div"), { className: "notice", role: "alert" });
  notice.dataset.tone = "bad";
  notice.append(Object.assign(document.createElement("p"), { className: "said", textContent: text }));
  return notice;
}

/**
 * An open sheet dims all else, so what goes wrong in it is said in it.
 * @param {HTMLFormElement} form
 */
function placeFor(form) {
  return form.closest(":popover-open")?.querySelector(".fault") ?? notices;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} address
 */
async function post(form, address) {
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const response = await fetch(address, { method: "POST", body });
  const { text, page } = await read(response);
  if (response.redirected) {
    // Whatever was typed while the form was on its way is a new draft.
    for (const field of drafts(form)) {
      if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
        const sent = body.get(field.name) ?? "";
        if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
      }
    }
    const sheet = form.closest(":popover-open");
    if (sheet instanceof HTMLElement) sheet.hidePopover();
    if (new URL(response.url).pathname !== location.pathname) return location.assign(response.url);
  }
  announce(page?.querySelector(".notice") ?? complaint(text), placeFor(form));
  if (response.redirected && page?.getElementById("main")) {
    asked++;
    show(page);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector(".fault")?.replaceChildren();
  post(form, event.submitter?.getAttribute("formaction") ?? form.action)
    .catch(() => announce(complaint(NO_ANSWER), placeFor(form)))
    .finally(() => form.removeAttribute("aria-busy"));
});

/**
 * Starts a line about a line of the diff in its file's comment.
 * @param {Element} number
 */
function commentOn(number) {
  const field = number.closest(".file")?.querySelector("textarea");
  const [before, after] = [...(number.parentElement?.children ?? [])].map((cell) => cell.textContent);
  if (!field || !(before || after)) return;
  field.value += `${field.value && "\n"}${after ? `line ${after}` : `removed line ${before}`}: `;
  field.focus();
}

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement)) return;
  // The second half of a double click would land on whatever has moved up, such as the next approval.
  if (event.detail > 1 && target.closest("form button")) event.preventDefault();
  if (event.detail < 2 && target.matches("td.number")) commentOn(target);
  if (target.dataset.copy) {
    await navigator.clipboard.writeText(target.dataset.copy);
    target.textContent = "Copied";
  }
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      target.form?.requestSubmit();
    }
  } else if (key === "Escape") {
    notices.replaceChildren();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || document.querySelector(":popover-open"))) {
    const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!(control instanceof HTMLElement)) return;
    event.preventDefault();
    control.click();
  }
});

window.addEventListener("beforeunload", (event) => {
  if (drafts(document.body).length > 0) event.preventDefault();
});

const address = new URL(location.href);
address.searchParams.delete("said");
history.replaceState(null, "", address);
if (notices.firstElementChild) announce(notices.firstElementChild);
document.documentElement.dataset.scripted = "";
watch();
