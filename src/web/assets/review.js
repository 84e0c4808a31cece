// Comments at a line of a diff, by pointer or by keyboard. They are fields of the form `#decision`.

/**
 * What a comment on a row is called in the form, and how it starts when an agent reads it.
 * @param {HTMLTableRowElement} row
 */
function placeOf(row) {
  const path = row.closest(".file")?.getAttribute("data-file");
  const [before, after] = [...row.querySelectorAll(".number")].map((cell) => cell.textContent);
  if (after) return { name: `line:${after}:${path}`, words: `line ${after}`, path };
  if (before) return { name: `removed:${before}:${path}`, words: `removed line ${before}`, path };
  return null;
}

/** @param {HTMLElement} element */
function reach(element) {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLTableRowElement} row */
function focusRow(row) {
  row.tabIndex = -1;
  reach(row);
}

/**
 * Opens a box under a row, or goes to the one that is there.
 * @param {HTMLTableRowElement} row
 */
function commentOn(row) {
  const place = placeOf(row);
  if (!place || !document.getElementById("decision")) return;
  const open = row.nextElementSibling?.querySelector("textarea");
  if (open) return reach(open);

  const field = Object.assign(document.createElement("textarea"), { name: place.name, rows: 2 });
  field.setAttribute("form", "decision");
  field.dataset.lead = `${place.path}: ${place.words}: `;
  field.ariaLabel = `Comment on ${place.words} of ${place.path}`;
  field.placeholder = `Comment on ${place.words}. It is sent when you send the work back.`;
  const discard = Object.assign(document.createElement("button"), { type: "button", textContent: "Discard" });
  const box = Object.assign(document.createElement("div"), { className: "comment controls" });
  box.append(field, discard);
  const boxRow = Object.assign(document.createElement("tr"), { className: "talk-row" });
  Object.assign(boxRow.insertCell(), { colSpan: 4 }).append(box);

  discard.addEventListener("click", () => {
    boxRow.remove();
    focusRow(row);
  });
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    if (!field.value.trim()) boxRow.remove();
    focusRow(row);
  });
  row.after(boxRow);
  reach(field);
}

/**
 * Puts another diff in the place of the one that is shown. Its lines may be others, so what was written at them moves
 * into the comment on the whole change.
 * @param {Element} fresh
 */
export function replaceChanges(fresh) {
  const old = document.getElementById("changes");
  const whole = document.querySelector("#decision textarea");
  if (!old) return;
  if (whole instanceof HTMLTextAreaElement) {
    const written = [...old.querySelectorAll("textarea")].filter((field) => field.value.trim());
    const remarks = written.map((field) => field.dataset.lead + field.value.trim().replaceAll("\n", "\n  "));
    whole.value = [whole.value.trim(), ...remarks].filter(Boolean).join("\n");
  }
  old.replaceChildren(...fresh.childNodes);
  const tab = old.querySelector(".tabs [aria-current]");
  reach(tab instanceof HTMLElement ? tab : old);
}

document.addEventListener("click", ({ target }) => {
  const row = target instanceof Element ? target.closest("td.number, td.sign")?.closest("tr") : null;
  if (row) commentOn(row);
});

// A diff is one stop for Tab, and the arrow keys move within it.
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof HTMLElement && target.matches("table.diff, table.diff tr"))) return;
  const rows = [...(target.closest("table")?.rows ?? [])].filter((row) => row.matches(".same, .added, .removed"));
  const at = target instanceof HTMLTableRowElement ? rows.indexOf(target) : -1;
  /** @type {Record<string, number>} */
  const moves = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 20, PageUp: at - 20, Enter: at };
  const wanted = moves[key];
  const row = wanted === undefined ? undefined : rows[Math.min(Math.max(wanted, 0), rows.length - 1)];
  if (!row) return;
  event.preventDefault();
  if (key === "Enter") commentOn(row);
  else focusRow(row);
});
