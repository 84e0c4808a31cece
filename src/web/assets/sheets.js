// Sheets. Each is a modal dialog, so nothing behind it can be pressed, and no update changes what it acts on.

const fetched = /** @type {HTMLDialogElement} */ (document.getElementById("sheet"));

/**
 * Opens the sheet that a link leads to. Returns the page that came in its place, if there is no such sheet any more.
 * @param {HTMLAnchorElement} link
 */
export async function openSheet(link) {
  const inPage = document.getElementById(link.dataset.sheet || "none");
  if (inPage instanceof HTMLDialogElement) return void inPage.showModal();
  const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), "text/html");
  const form = page.getElementById("sheet-form");
  if (!form) return page;
  if (document.querySelector("dialog[open]")) return;
  fetched.replaceChildren(form);
  fetched.showModal();
  // A question opens on its way out, so that a second Enter does no harm.
  const first = form.querySelector("input:not([type=hidden])") ?? form.querySelector("[data-close]");
  if (first instanceof HTMLElement) first.focus();
}

fetched.addEventListener("close", () => {
  if (!fetched.open) fetched.replaceChildren();
});

document.addEventListener("click", (event) => {
  const sheet = event.target instanceof Element ? event.target.closest("[data-close]")?.closest("dialog") : null;
  if (!sheet) return;
  event.preventDefault();
  sheet.close();
});

// A list of fields always ends with an empty one.
document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches(".several > :last-child") && target.value)) return;
  target.after(Object.assign(target.cloneNode(), { value: "" }));
});
