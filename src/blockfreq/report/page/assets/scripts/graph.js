// The graph: the picture that svg_elements.py drew, with the selection marked on it.

const RING_GAP = 4;

class Graph {
  #scene = byId("scene");
  #ring = document.createElementNS(this.#scene.namespaceURI, "rect");
  #nodes = new Map(); // by the id of a block, or of the block that stands for a fold
  #frame = null;
  #selected = null; // the id of the node with the ring

  /** `pick` gets the id of a node that is clicked, or of the far end of an edge that is. */
  constructor(pick, onMove) {
    const onClick = (target) => {
      const part = target.closest(".block, .fold, .edge, .probability");
      if (!part) return;
      const { block, source, target: end } = part.dataset;
      const id = Number(block ?? (Number(end) === this.#selected ? source : end));
      pick(id, this.#nodes.get(id).matches(".fold"));
    };
    this.camera = new Camera(onClick, onMove);
    this.#ring.classList.add("ring");
    this.#ring.setAttribute("rx", 8);
    const levels = DATA.scale.map((share, index) => span(`heat${index + 1}`, share));
    byId("legend").append(span("heat0", DATA.isTime ? "none" : "never"), ...levels);
  }

  /** Draw a view, or the `excuse` if it has no picture. */
  show(view, ...excuse) {
    this.#scene.innerHTML = view?.svg ?? "";
    this.#frame = view?.frame;
    this.#selected = null;
    const nodes = [...this.#scene.querySelectorAll(".block, .fold")];
    this.#nodes = new Map(nodes.map((node) => [Number(node.dataset.block), node]));
    byId("no-graph").replaceChildren(...excuse);
    byId("no-graph").hidden = Boolean(view?.svg);
    byId("basis").textContent = view ? `of the hottest block\n${view.basis}` : "";
    this.repaint();
  }

  isDrawn(block) {
    return this.#nodes.get(block.id)?.matches(".block") ?? false;
  }

  /** Give the minimap the colours of the theme, which a canvas cannot take from a style sheet. */
  repaint() {
    const colours = [...byId("legend").children].map((swatch, level) => {
      const style = getComputedStyle(swatch);
      return level > 2 ? style.borderTopColor : "#8886"; // the palest would not show
    });
    const boxes = [...this.#nodes]
      .map(([id, node]) => [id, Number(/heat(\d)/.exec(node.classList)[1])])
      .sort((a, b) => a[1] - b[1])
      .map(([id, level]) => [this.#box(id), colours[level]]);
    this.camera.setScene(this.#frame, boxes);
  }

  /** Choose the first view of a function, around the selected node. */
  open() {
    this.camera.open(this.#box(this.#selected) ?? this.#box(0));
  }

  select(id, related) {
    this.#selected = id;
    markOnly(this.#scene, "selected", [this.#nodes.get(id)]);
    markOnly(this.#scene, "related", related.map((other) => this.#nodes.get(other.id)));
    const edges = `.edge[data-source="${id}"], .edge[data-target="${id}"]`;
    markOnly(this.#scene, "near", this.#scene.querySelectorAll(edges));
    const box = this.#box(id, RING_GAP);
    if (!box) return this.#ring.remove();
    for (const [side, value] of Object.entries(box)) this.#ring.setAttribute(side, value);
    this.#scene.insertBefore(this.#ring, this.#scene.querySelector(".block"));
    this.reveal();
  }

  reveal() {
    const box = this.#box(this.#selected, RING_GAP);
    if (box) this.camera.reveal(box);
  }

  /** Return blocks from left to right as they are drawn, and then those that are not. */
  across(blocks) {
    const x = (block) => (this.isDrawn(block) ? this.#box(block.id).x : Number.MAX_VALUE);
    return blocks.toSorted((a, b) => x(a) - x(b));
  }

  #box(id, margin = 0) {
    const rect = this.#nodes.get(id)?.querySelector("rect");
    if (!rect) return undefined;
    const side = (name, margins) => Number(rect.getAttribute(name)) + margins * margin;
    return { x: side("x", -1), y: side("y", -1), width: side("width", 2), height: side("height", 2) };
  }
}
