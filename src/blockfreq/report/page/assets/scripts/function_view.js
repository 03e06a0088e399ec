// The panes of one function, and keeping them in step with its selected block and line.

class FunctionView {
  detail = null; // null while it is loading, or if the page leaves the function out
  view = 0; // the index into whatever differs between views
  block = null;
  line = null;
  call = null; // the one that Enter follows
  #onSelect;

  card = new BlockCard((block) => this.select(block));
  folds = new FoldPanel((block) => this.select(block));
  source = new SourcePane((line) => this.selectLine(line));
  #listing = new ListingPane((block, line, call) => this.select(block, line, { call }));

  /** `onSelect` hears of each choice of the user's, and `onMove` of each move of the camera. */
  constructor(onSelect, onMove) {
    this.#onSelect = onSelect;
    const pick = (id, isFold) => this.select(isFold ? this.folds.firstBlock({ node: id }) : this.detail.blockById.get(id));
    this.graph = new Graph(pick, onMove);
    addEventListener("resize", () => this.#reveal());
  }

  /** Draw a function with nothing selected. `excuse` stands in for a graph that it lacks. */
  show(entry, detail, viewName, ...excuse) {
    const view = Math.max(0, detail?.views.findIndex(({ name }) => name === viewName) ?? 0);
    Object.assign(this, { detail, view, block: null, line: null, call: null });
    drawHeading(entry, detail, view);
    this.graph.show(detail?.views[view], ...(detail?.noGraph ? [`No graph: ${detail.noGraph}`] : excuse));
    this.folds.show(detail, view, (block) => this.graph.isDrawn(block));
    this.card.clear();
    this.source.show(detail, view);
    this.#listing.show(detail, view);
  }

  /** Select a block as the user's choice. */
  select(block, line = block?.line, options = {}) {
    if (!block || !this.detail) return;
    this.mark(block, line, options);
    this.#onSelect();
  }

  /** Show a block and a line as selected in every pane. */
  mark(block, line, { related = [], call = mainCall(block, line) } = {}) {
    Object.assign(this, { block, line, call });
    this.card.show(block, this.detail.views, this.view, call);
    this.folds.select(block);
    const fold = this.folds.foldOf(block);
    this.graph.select(fold ? fold.node : block.id, related);
    this.source.select(block, line);
    this.#listing.select(block, line);
  }

  /** Select the hottest block that a line stands for. Asked again, go on to its next block. */
  selectLine(line) {
    const blocks = blocksOfLine(line, this.view);
    const block = line === this.line ? cycle(blocks, this.block, 1) : blocks[0];
    this.select(block, line, { related: blocks.filter((other) => other !== block) });
  }

  toggleFold() {
    const { folds, block } = this;
    if (folds.isOpen) this.select(folds.foldOf(block).branch ?? this.detail.views[this.view].hottest);
    else this.select(folds.firstBlock({ branch: block }));
  }

  /** Return the remarks that stand at the selection, those of its very block first. */
  selectedRemarks() {
    const places = [...(this.detail?.placesOfRemarks ?? [])];
    const atBlock = places.filter(([, { block }]) => block === this.block);
    const atLine = places.filter(([, { block, line }]) => !block && (!line || line === this.line));
    return [...atBlock, ...atLine].map(([remark]) => remark);
  }

  #reveal() {
    this.graph.reveal();
    this.source.reveal();
    this.#listing.reveal();
  }
}
