// The page's data, and helpers for the scripts that follow. All of them share one scope.
//
// The user's text reaches the document only as text nodes, by way of `element`. The one piece of
// markup in the data is a graph's SVG, which paint.py has escaped.

const byId = (id) => document.getElementById(id);

const DATA = JSON.parse(byId("data").textContent);
const FUNCTIONS = new Map(DATA.functions.map((entry) => [entry.id, entry]));

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(className, action, ...children) {
  const node = element("button", className, ...children);
  node.addEventListener("click", action);
  return node;
}

function withTooltip(node, text) {
  node.title = text;
  return node;
}

/** A count or frequency on its colour. */
function chip([amount, level]) {
  return element("span", `chip heat${level}`, amount);
}

function findingCard(finding) {
  return element("div", "finding", element("b", "", finding.code), finding.message);
}

function percent(entry) {
  if (entry.share > 0 && entry.share < 0.0005) return "<0.1%";
  const number = (entry.share * 100).toFixed(entry.share >= 0.9995 || !entry.share ? 0 : 1);
  return `${entry.estimated ? "~" : ""}${number}%`;
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The item `step` places after `item`, going round. An item that is not there comes before all. */
function cycle(items, item, step) {
  const index = items.indexOf(item);
  return items.at(index < 0 ? Math.min(step, 0) : (index + step) % items.length);
}

/** Give a class to exactly these nodes under `root`. */
function markOnly(root, className, nodes) {
  for (const node of root.querySelectorAll(`.${className}`)) node.classList.remove(className);
  for (const node of nodes) node?.classList.add(className);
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

/** Unpack what detail.py says of a function, and add the links that run the other way. */
async function unpack(entry) {
  const bytes = Uint8Array.from(atob(entry.packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const detail = await new Response(stream).json();

  const blocks = new Map(detail.blocks.map((block) => [block.id, block]));
  for (const holder of [...detail.blocks, ...detail.lines]) holder.findings = [];
  for (const block of detail.blocks) {
    Object.assign(block, { sources: [], lines: [], line: detail.lines[block.line] });
  }
  for (const block of detail.blocks) {
    for (const exit of block.exits) {
      exit.block = blocks.get(exit.target); // undefined if the page leaves it out
      exit.block?.sources.push(block);
    }
  }
  for (const line of detail.lines) {
    line.blocks = line.blocks.map((id) => blocks.get(id));
    for (const block of line.blocks) block.lines.push(line);
  }
  for (const finding of detail.findings) {
    finding.block = blocks.get(finding.block);
    finding.line = detail.lines[finding.line];
    (finding.line ?? finding.block)?.findings.push(finding);
  }
  return { ...detail, blockById: blocks, hottest: blocks.get(detail.hottest) };
}
