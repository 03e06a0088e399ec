// The blocks that the graph does not draw: the cold cases of a wide switch, or any that did not fit.
//
// A fold has a `title`, the `node` that stands for it in the graph if any, and `cases`. Each case
// is a list of blocks, of which only the first has a tile until the case is selected.

class FoldPanel {
  #panel = byId("fold-panel");
  #pane = byId("fold-cases");
  #folds = [];
  #places = new Map(); // by block: its fold and its case
  #open = null;
  #tiles = new Map(); // by block
  #view = 0;
  #pick;

  constructor(pick) {
    this.#pick = pick;
    byId("close-fold").addEventListener("click", () => this.close());
  }

  /** `isDrawn` tells whether a block has a node of its own. */
  show(detail, view, isDrawn) {
    this.close();
    this.#view = view;
    this.#places.clear();
    this.#folds = [];
    if (!detail?.views[view].svg) return;
    const blocksOf = (ids) => ids.flatMap((id) => detail.blockById.get(id) ?? []);
    for (const { node, branch: id, cases } of detail.folds) {
      const branch = detail.blockById.get(id);
      const title = `${plural(cases.length, "colder case")} of ${branch?.name ?? "a switch"}`;
      this.#add({ title, node, branch, cases: cases.map(blocksOf).filter((blocks) => blocks.length) });
    }
    const rest = detail.blocks.filter((block) => !isDrawn(block) && !this.#places.has(block));
    if (rest.length) this.#add({ title: `${plural(rest.length, "block")} not drawn`, cases: rest.map((block) => [block]) });
  }

  foldOf(block) {
    return this.#places.get(block)?.fold;
  }

  /** Return the first block of the fold that has this node, or that lies below this block. */
  firstBlock({ node, branch }) {
    const fold = this.#folds.find((fold) => (branch ? fold.branch === branch : fold.node === node));
    return (fold ?? this.#folds[0])?.cases[0]?.[0];
  }

  get isOpen() {
    return this.#open !== null;
  }

  close() {
    this.#open = null;
    this.#panel.hidden = true;
    this.#tiles.clear();
    this.#pane.replaceChildren();
  }

  /** Open the fold that holds a block, and mark its tile. Any other block closes the panel. */
  select(block) {
    const { fold, blocks } = this.#places.get(block) ?? {};
    if (!fold) return this.close();
    if (fold !== this.#open) this.#draw(fold);
    if (!this.#tiles.has(blocks.at(-1))) {
      this.#tiles.get(blocks[0]).after(...blocks.slice(1).map((inner) => this.#tile(inner, "inner")));
    }
    markOnly(this.#pane, "selected", [this.#tiles.get(block)]);
    scrollToNodes(this.#pane, [this.#tiles.get(block)]);
  }

  #add(fold) {
    this.#folds.push(fold);
    for (const blocks of fold.cases) for (const block of blocks) this.#places.set(block, { fold, blocks });
  }

  #draw(fold) {
    this.close();
    this.#open = fold;
    const conditions = new Map(fold.branch?.successors.map(({ block, when }) => [block, when]));
    for (const [head, ...rest] of fold.cases) {
      const about = [conditions.get(head) && `case ${conditions.get(head)}`, rest.length && `+${plural(rest.length, "block")}`];
      this.#pane.append(this.#tile(head, "", about.filter(Boolean).join(" · ")));
    }
    byId("fold-title").textContent = fold.title;
    this.#panel.hidden = false;
  }

  #tile(block, className, about) {
    const [amount, level] = block.heat[this.#view];
    const lines = [element("b", "", block.name), span("number", amount), span("caption", [about, block.caption].filter(Boolean).join(" · "))];
    const tile = element("div", `tile heat${level} ${className}`, ...lines);
    tile.onclick = () => {
      this.#pick(block);
      byId("graph").focus();
    };
    this.#tiles.set(block, tile);
    return tile;
  }
}
