// Helpers for building the document. All the scripts share one scope, in document.py's order.
//
// The user's text reaches the document only as text nodes, by way of `element`. The one piece of
// markup in the data is a graph's SVG, which svg_elements.py has escaped.

const byId = (id) => document.getElementById(id);

/** Return a new element. Children that are null, undefined or false are left out. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const span = (className, ...children) => element("span", className, ...children);

function button(className, action, ...children) {
  const node = element("button", className, ...children);
  node.addEventListener("click", action);
  return node;
}

function withTooltip(node, text) {
  node.title = text;
  return node;
}

/** Return a message's text, with what it has in backticks as code. */
const withCode = (message) =>
  message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));

/** Return an amount on the colour of its heat. */
const chip = ([amount, level]) => span(`chip heat${level}`, amount);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Return the item with the largest `weight`, the first of equals, or undefined if there is none. */
function maxBy(items, weight) {
  return items.reduce((best, item) => (weight(item) > weight(best) ? item : best), items[0]);
}

/** Return the item `step` places after `item`, going round. One that is absent comes before all. */
function cycle(items, item, step) {
  const index = items.indexOf(item);
  return items.at(index < 0 ? Math.min(step, 0) : (index + step) % items.length);
}

/** Give a class to exactly these nodes under `root`. */
function markOnly(root, className, nodes) {
  for (const node of root.querySelectorAll(`.${className}`)) node.classList.remove(className);
  for (const node of nodes) node?.classList.add(className);
}

/** Scroll a pane up or down until these nodes are in sight below `inset`, the first for certain. */
function scrollToNodes(pane, nodes, inset = 0) {
  if (!nodes[0]) return;
  const { top } = nodes[0].getBoundingClientRect();
  const room = pane.clientHeight - inset;
  const wanted = Math.min(nodes.at(-1).getBoundingClientRect().bottom - top, room);
  const offset = top - pane.getBoundingClientRect().top - inset;
  if (offset < 0 || offset + wanted > room) pane.scrollTop += offset - (room - wanted) / 3;
}

/** Call `move` with each pointer event of a drag that starts on `node`, the first too. */
function onDrag(node, move) {
  node.addEventListener("pointerdown", (event) => {
    node.setPointerCapture(event.pointerId);
    event.preventDefault();
    move(event);
  });
  node.addEventListener("pointermove", (event) => {
    if (node.hasPointerCapture(event.pointerId)) move(event);
  });
}

/** Tell whether a click ended a selection of text, which is for copying and not for us. */
const isSelectingText = () => !getSelection().isCollapsed;
