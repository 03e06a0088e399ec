// The instructions of each block, in IR or in machine code.

const TOKEN = /(?<global>@(?:"[^"]*"|[-\w.$]+))|(?<local>%(?:"[^"]*"|[-\w.$]+))|(?<metadata>(?:, )?[!#][\w.]+)/g;
const LINE_HEIGHT = 18;
const EAGER_BLOCKS = 200; // later ones get their text when they first come into sight

class ListingPane {
  #pane = byId("listing");
  #listings = new Map(); // by block
  #lines = [];
  #view = 0;
  #pick;
  #watcher = new IntersectionObserver((changes) => this.#onSight(changes), { root: this.#pane });

  /** `pick` gets the block, the source line and the call of an instruction that is clicked. */
  constructor(pick) {
    this.#pick = pick;
    this.#pane.addEventListener("click", ({ target }) => {
      const block = target.closest(".listing")?.block;
      if (block && !isSelectingText()) this.#pick(block, target.line, target.call);
    });
  }

  show(detail, view) {
    this.#watcher.disconnect();
    for (const kind of ["global", "local", "metadata"]) CSS.highlights?.set(kind, new Highlight());
    this.#listings.clear();
    [this.#lines, this.#view] = [detail?.lines, view];
    byId("listing-title").textContent = detail?.listingTitle ?? "";
    const content = element("div", "", detail?.listingNote && element("p", "note", detail.listingNote));
    for (const block of detail?.blocks ?? []) {
      const listing = Object.assign(element("div", `listing heat${block.heat[view][1]}`), { block });
      listing.style.minHeight = `${(block.code.length + 1) * LINE_HEIGHT + 6}px`;
      if (this.#listings.size < EAGER_BLOCKS) this.#fill(listing);
      this.#listings.set(block, listing);
      this.#watcher.observe(listing);
      content.append(listing);
    }
    this.#pane.replaceChildren(content);
  }

  select(block, line) {
    const listing = this.#listings.get(block);
    this.#fill(listing);
    markOnly(this.#pane, "selected", [listing]);
    const rows = [...this.#pane.querySelectorAll(".instruction")];
    markOnly(this.#pane, "related", rows.filter((row) => line && row.line === line));
    this.reveal();
  }

  reveal() {
    const listing = this.#pane.querySelector(".listing.selected");
    scrollToNodes(this.#pane, [listing]);
    scrollToNodes(this.#pane, [listing?.querySelector(".related")]);
    this.#pane.scrollLeft = 0;
  }

  #fill(listing) {
    if (listing.firstChild) return;
    const { block } = listing;
    const label = element("div", "label", chip(block.heat[this.#view]), `${block.label}:`, block.address && span("quiet", block.address));
    const rows = block.code.map((text, index) => {
      const at = index === block.code.length - 1 ? block.size - 1 : index;
      const links = { line: this.#lines[block.codeLines[index]], call: block.calls.find((call) => call.at === at) };
      return Object.assign(element("div", "instruction", text), links);
    });
    const skipped = block.size - block.code.length;
    if (skipped) rows.splice(-1, 0, element("div", "instruction quiet", `… ${plural(skipped, "instruction")} left out`));
    listing.append(label, ...block.remarks.map(remarkCard), ...rows);
  }

  /** Colouring costs more than all the rest, so even an eager block gets it only now. */
  #onSight(changes) {
    for (const { target } of changes.filter((change) => change.isIntersecting)) {
      this.#watcher.unobserve(target);
      this.#fill(target);
      for (const { firstChild: text } of CSS.highlights ? target.querySelectorAll(".instruction") : []) {
        for (const { 0: token, index, groups } of text?.data.matchAll(TOKEN) ?? []) {
          const kind = Object.keys(groups).find((name) => groups[name]);
          const ends = { startOffset: index, endOffset: index + token.length };
          CSS.highlights.get(kind).add(new StaticRange({ startContainer: text, endContainer: text, ...ends }));
        }
      }
    }
  }
}
