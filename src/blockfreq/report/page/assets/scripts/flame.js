// The flame graph. It is unfolded from the call graph as far as its frames are wide enough to see.
//
// A frame has an `entry`, the `part` of that function's calls that it stands for, and its `cost`.

const FRAME_HEIGHT = 20;
const MAX_FLAME_DEPTH = 80;
const MIN_FRAME_SHARE = 1 / 400; // of the graph's width
const MIN_NAMED_SHARE = 1 / 40;
const FRAME_HEAT_STEPS = [0.002, 0.01, 0.03, 0.1, 0.2, 0.4];

const makeFrame = (entry, part) => ({ entry, part, cost: part * entry.inclusive });

/** Return a frame for the calls of each function that no caller accounts for. */
function rootFrames() {
  return DATA.functions.map((entry) => {
    if (entry.undivided) return makeFrame(entry, FUNCTIONS.has(entry.undivided.dominator) ? 0 : 1);
    const rest = 1 - entry.callers.reduce((sum, call) => sum + partOfCallee(call), 0);
    return makeFrame(entry, rest > 1e-4 ? rest : 0); // less is the rounding of the counts
  });
}

function calleeFrames({ entry, part }) {
  const calls = entry.callees.filter(partOfCallee);
  const called = calls.map((call) => makeFrame(call.callee, part * partOfCallee(call)));
  return [...called, ...entry.dominated.map((other) => makeFrame(other, part))];
}

/** Return the frames of the user's code that a library's frame reaches, as through callbacks. */
function framesBeyondLibrary(frame, minCost) {
  const parts = new Map();
  const waiting = [frame];
  while (waiting.length) {
    for (const next of calleeFrames(waiting.pop()).filter(({ cost }) => cost >= minCost / 10)) {
      if (next.entry.isLibrary) waiting.push(next);
      else parts.set(next.entry, (parts.get(next.entry) ?? 0) + next.part);
    }
  }
  return [...parts].map(([entry, part]) => makeFrame(entry, part));
}

class FlameGraph {
  #pane = byId("flame");
  #library = byId("flame-library").querySelector("input");
  #root = { entry: null, cost: DATA.total, depth: 0 };
  #zoomed = this.#root; // the frame that has the whole width
  #current = this.#root;
  #frames = []; // those that are drawn, with parents before their children

  constructor() {
    byId("flame-panel").hidden = !DATA.total || DATA.isTime; // which has no calls to divide it by
    byId("flame-library").hidden = !DATA.functions.some((entry) => entry.isLibrary);
    this.#library.addEventListener("change", () => this.zoom(this.#root));
    this.#pane.addEventListener("pointerleave", () => this.#describe(this.#current));
    this.#draw();
  }

  focus() {
    this.#select(this.#current);
  }

  zoom(frame = this.#current) {
    const hadFocus = this.#pane.contains(document.activeElement);
    this.#zoomed = this.#current = frame;
    this.#draw();
    if (hadFocus) this.focus();
  }

  zoomOut() {
    this.zoom(this.#root);
  }

  open(frame = this.#current) {
    if (frame.entry) page.go({ entry: frame.entry });
  }

  moveUp() {
    this.#select(this.#current.parent);
  }

  moveDown() {
    this.#select(this.#frames.find((frame) => frame.parent === this.#current));
  }

  moveAcross(step) {
    const level = this.#frames.filter((frame) => frame.depth === this.#current.depth);
    this.#select(cycle(level, this.#current, step));
  }

  #select(frame) {
    if (!frame) return;
    this.#current = frame;
    focusRow(frame.node);
    this.#describe(frame);
  }

  #children(frame, minCost) {
    const isFolded = frame.entry?.isLibrary && !this.#library.checked;
    const frames = !frame.entry ? rootFrames() : isFolded ? framesBeyondLibrary(frame, minCost) : calleeFrames(frame);
    return frames.filter(({ cost }) => cost && cost >= minCost).sort((a, b) => b.cost - a.cost);
  }

  #draw() {
    const zoomed = this.#zoomed;
    const ancestors = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) ancestors.unshift(frame);
    for (const frame of [...ancestors, zoomed]) Object.assign(frame, { left: 0, width: 1 });
    const below = [zoomed];
    for (const parent of below) {
      if (parent.depth - zoomed.depth === MAX_FLAME_DEPTH) break;
      let { left } = parent;
      for (const frame of this.#children(parent, zoomed.cost * MIN_FRAME_SHARE)) {
        const width = frame.cost / zoomed.cost;
        below.push(Object.assign(frame, { parent, depth: parent.depth + 1, left, width }));
        left += width;
      }
    }
    this.#frames = [...ancestors, ...below];
    this.#pane.replaceChildren(...this.#frames.map((frame) => this.#node(frame)));
    this.#pane.style.height = `${(below.at(-1).depth + 1) * FRAME_HEIGHT}px`;
    this.#describe(this.#current);
  }

  #node(frame) {
    const { entry, depth, left, width } = frame;
    const own = entry ? (frame.part * entry.cost) / DATA.total : 0;
    const level = 2 + FRAME_HEAT_STEPS.filter((step) => own >= step).length;
    const name = entry ? [entry.name, entry.variant ?? ""].join(" ").trim() : "all";
    const node = element("div", `frame ${!entry || entry.isLibrary ? "library" : `heat${level}`}`, name);
    node.classList.toggle("undivided", Boolean(entry?.undivided));
    node.classList.toggle("narrow", width < MIN_NAMED_SHARE);
    node.classList.toggle("ancestor", depth < this.#zoomed.depth);
    Object.assign(node, {
      role: "treeitem",
      ariaLevel: depth + 1,
      tabIndex: frame === this.#current ? 0 : -1,
      onclick: () => (frame === this.#zoomed ? this.open(frame) : this.zoom(frame)),
      onpointerenter: () => this.#describe(frame),
    });
    const place = { left: `${left * 100}%`, width: `${width * 100}%`, top: `${depth * FRAME_HEIGHT}px` };
    Object.assign(node.style, place);
    frame.node = node;
    return node;
  }

  #describe({ entry, part, cost }) {
    const status = byId("flame-status");
    if (!entry) return status.replaceChildren("Click a frame to zoom in, and again to open its function.");
    const { isEstimate } = entry;
    const facts = `${formatShare(cost, isEstimate)} with its callees, ${formatShare(part * entry.cost, isEstimate)} its own`;
    status.replaceChildren(span("number", facts), linkTo({ entry }, "link", fullName(entry)), entry.undivided ? UNDIVIDED : placeOf(entry));
  }
}
