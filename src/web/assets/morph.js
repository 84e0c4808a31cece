// Brings a page into line with a newer rendering of itself, and leaves alone what the operator is doing in it.

/** Attributes that the operator or the script sets, and that a rendering therefore has no say in. */
const OURS = new Set(["open", "aria-busy"]);

/**
 * The fields of an element in which something is typed and not yet sent.
 * @param {Element} element
 */
export function drafts(element) {
  const fields = element instanceof HTMLFormElement ? element.elements : element.querySelectorAll("input, textarea");
  return [...fields]
    .filter((field) => field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement)
    .filter((field) => ["text", "textarea"].includes(field.type) && field.value !== field.defaultValue);
}

/**
 * Nodes with the same key stand for each other, in order.
 * @param {Node} node
 */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}.${node.id ? "" : node.classList[0]}` : node.nodeName;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!OURS.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!OURS.has(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of old.childNodes) {
    const same = unused.get(keyOf(child)) ?? [];
    same.push(child);
    unused.set(keyOf(child), same);
  }
  const pairs = [...fresh.childNodes].map((child) => ({ child, match: unused.get(keyOf(child))?.shift() }));
  for (const gone of [...unused.values()].flat()) {
    // What was settled elsewhere stays, marked, for as long as it holds a draft.
    if (gone instanceof Element && drafts(gone).length > 0) gone.setAttribute("data-gone", "");
    else gone.remove();
  }
  let cursor = old.firstChild;
  for (const { child, match } of pairs) {
    while (cursor !== match && cursor instanceof Element && cursor.hasAttribute("data-gone"))
      cursor = cursor.nextSibling;
    // Moving a node takes the focus from it, so the others move around that one.
    if (match && (match === cursor || match.contains(document.activeElement))) cursor = match.nextSibling;
    else old.insertBefore(match ?? child, cursor);
    if (match) morph(match, child);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.hasAttribute("data-keep") && !old.isEqualNode(fresh)) {
    morphAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}
