// The graph: the picture that paint.py drew, with the selection marked on it.

const RING_GAP = 4;

class Graph {
  #scene = byId("scene");
  #ring = document.createElementNS(this.#scene.namespaceURI, "rect");
  #nodes = new Map(); // by block id
  #frame = null;

  /** `onPick` gets the id of a block that is clicked, or of the far end of an edge that is. */
  constructor(onPick) {
    this.camera = new Camera((target) => {
      const part = target.closest(".block, .edge, .odds");
      if (!part) return;
      const { block, source, target: end } = part.dataset;
      const isInto = this.#nodes.get(Number(end))?.classList.contains("selected");
      onPick(Number(block ?? (isInto ? source : end)));
    });
    this.#ring.classList.add("ring");
    this.#ring.setAttribute("rx", 8);
    const levels = DATA.scale.map((share, index) => element("span", `heat${index + 1}`, share));
    byId("legend").append(element("span", "heat0", "never"), ...levels);
  }

  /** `excuse` is shown if the view has no picture. */
  show(view, excuse) {
    this.#scene.innerHTML = view?.svg ?? "";
    this.#frame = view?.frame;
    const nodes = [...this.#scene.querySelectorAll(".block")];
    this.#nodes = new Map(nodes.map((node) => [Number(node.dataset.block), node]));
    byId("no-graph").textContent = excuse;
    byId("no-graph").hidden = Boolean(view?.svg);
    byId("basis").textContent = view ? `of the hottest block\n${view.basis}` : "";
    this.repaint();
  }

  /** The overview is a canvas, so it has to be told the colours of the theme. */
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

  open(block) {
    this.camera.open(this.#box(block.id) ?? this.#box(0));
  }

  select(block, related) {
    const { id } = block;
    markOnly(this.#scene, "selected", [this.#nodes.get(id)]);
    markOnly(this.#scene, "related", related.map((other) => this.#nodes.get(other.id)));
    const edges = `.edge[data-source="${id}"], .edge[data-target="${id}"]`;
    markOnly(this.#scene, "near", this.#scene.querySelectorAll(edges));
    const box = this.#box(id, RING_GAP);
    if (!box) return this.#ring.remove();
    for (const [side, value] of Object.entries(box)) this.#ring.setAttribute(side, value);
    this.#scene.insertBefore(this.#ring, this.#scene.querySelector(".block"));
    this.camera.reveal(box);
  }

  /** Sort blocks from left to right, as they are drawn. */
  across(blocks) {
    const x = (block) => this.#box(block.id)?.x ?? 0;
    return blocks.toSorted((a, b) => x(a) - x(b));
  }

  #box(id, margin = 0) {
    const rect = this.#nodes.get(id)?.querySelector("rect");
    if (!rect) return undefined;
    const side = (name, margins) => Number(rect.getAttribute(name)) + margins * margin;
    return { x: side("x", -1), y: side("y", -1), width: side("width", 2), height: side("height", 2) };
  }
}
