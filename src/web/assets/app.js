// Keeps the page up to date, posts forms without leaving it, and adds shortcuts. Every page works without this.

const token = new URL(import.meta.url).search;
/** @type {[typeof import("./morph.js"), typeof import("./review.js"), typeof import("./sheets.js")]} */
const [{ drafts, morph }, { replaceChanges }, { openSheet }] = await Promise.all([
  import(`./morph.js${token}`),
  import(`./review.js${token}`),
  import(`./sheets.js${token}`),
]);

const PULSE_MS = 700;
/** Ages, worktrees and panes change without a pulse. */
const REFRESH_MS = { visible: 3000, hidden: 20000 };
const NOTICE_MS = 6000;
const FILTER_MS = 200;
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
  const seen = document.getElementById("seen");
  url.searchParams.set("has_diff", String(document.getElementById("changes") !== null));
  url.searchParams.set("hidden", String(document.hidden));
  if (seen instanceof HTMLInputElement) url.searchParams.set("shown", seen.value);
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
  return form.closest("dialog[open]")?.querySelector(".fault") ?? notices;
}

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/** @param {string} address */
function isThisPage(address) {
  const [other, own] = [new URL(address), new URL(location.href)];
  return other.pathname === own.pathname && other.searchParams.get("id") === own.searchParams.get("id");
}

/**
 * @param {HTMLFormElement} form
 * @param {string} address
 */
async function post(form, address) {
  const body = fieldsOf(form);
  const response = await fetch(address, { method: "POST", body });
  const { text, page } = await read(response);
  const notice = page?.querySelector(".notice");
  if (!response.redirected) return announce(notice ?? complaint(text), placeFor(form));
  if (form.closest(".sheet")) form.reset();
  form.closest("dialog")?.close();
  // Whatever was typed while the form was on its way is a new draft.
  for (const field of drafts(form)) {
    const sent = body.get(field.name) ?? "";
    if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
  }
  if (!isThisPage(response.url) && (form.id === "decision" || form.closest(".flat"))) {
    return location.assign(response.url);
  }
  if (notice) announce(notice);
  await refreshAtOnce();
}

/** If it fails, the next update says so. */
function refreshAtOnce() {
  return refresh().catch(() => {});
}

/**
 * The filter lives in the address, so every update keeps to it.
 * @param {HTMLFormElement} form
 */
function applyFilter(form) {
  const query = new URLSearchParams([...fieldsOf(form)].filter(([, value]) => value));
  const lane = new URL(location.href).searchParams.get("lane");
  if (lane) query.set("lane", lane);
  history.replaceState(null, "", `/?${query}`);
  refreshAtOnce();
}

let filterTimer = 0;
document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("#filter") : null;
  if (!(form instanceof HTMLFormElement)) return;
  clearTimeout(filterTimer);
  filterTimer = setTimeout(() => applyFilter(form), FILTER_MS);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  event.preventDefault();
  if (form.method === "get") return applyFilter(form);
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector(".fault")?.replaceChildren();
  post(form, event.submitter?.getAttribute("formaction") ?? form.action)
    .catch(() => announce(complaint(NO_ANSWER), placeFor(form)))
    .finally(() => form.removeAttribute("aria-busy"));
});

/**
 * Follows a link to a sheet or to another diff without leaving the page. Returns the page that says why it could not.
 * @param {HTMLAnchorElement} link
 */
async function followInPlace(link) {
  if (link.matches("[data-sheet]")) return openSheet(link);
  const { page } = await read(await fetch(link.href));
  const changes = page?.getElementById("changes");
  if (!changes) return page;
  history.replaceState(null, "", link.href);
  replaceChanges(changes);
  await refreshAtOnce();
}

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement)) return;
  // The second half of a double click would land on whatever has moved up, such as the next approval.
  if (event.detail > 1 && target.closest("form button, .button")) return event.preventDefault();
  const link = target.closest("a[data-sheet], a[data-changes]");
  if (link instanceof HTMLAnchorElement && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    followInPlace(link).then(
      (page) => page && announce(complaint(page.querySelector(".said")?.textContent ?? page.body.textContent)),
      () => announce(complaint(NO_ANSWER)),
    );
  }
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
  } else if (
    !(event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open], select:focus"))
  ) {
    const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!(control instanceof HTMLElement)) return;
    event.preventDefault();
    if (control instanceof HTMLAnchorElement) control.click();
    else control.focus();
    control.closest("#board")?.scrollIntoView();
  }
});

const sheet = /** @type {HTMLDialogElement} */ (document.getElementById("sheet"));
sheet.addEventListener("cancel", (event) => {
  if (drafts(sheet).length > 0 && !confirm("Close this form, and lose what you have typed?")) event.preventDefault();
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
