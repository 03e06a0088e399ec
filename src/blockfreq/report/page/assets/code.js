// The source and the IR. A click in either selects a block, and both follow the selection.

const IR_TOKEN = /(?<global>@(?:"[^"]*"|[-\w.$]+))|(?<local>%(?:"[^"]*"|[-\w.$]+))|(?<metadata>(?:, )?[!#][\w.]+)/g;

/** Scroll a pane up or down, and only if the node's start is out of sight. */
function scrollToNode(pane, node) {
  if (!node) return;
  const { top, height } = node.getBoundingClientRect();
  const offset = top - pane.getBoundingClientRect().top;
  const wanted = Math.min(height, pane.clientHeight);
  if (offset < 0 || offset + wanted > pane.clientHeight) {
    pane.scrollTop += offset - (pane.clientHeight - wanted) / 3;
  }
}

/** A click that ends a selection of text is for copying, and not for us. */
const isSelectingText = () => !getSelection().isCollapsed;

class SourcePane {
  #pane = byId("source");
  #rows = new Map(); // by line
  #onPick;

  constructor(onPick) {
    this.#onPick = onPick;
  }

  show(detail, view) {
    const content = element("div");
    this.#rows.clear();
    let before = null;
    for (const line of detail?.lines ?? []) {
      if (line.file !== before?.file) {
        const { name, note } = detail.files[line.file];
        content.append(element("div", "file", name), note && element("p", "note", note));
      } else if (line.number > before.number + 1) {
        content.append(element("div", "gap", "⋮"));
      }
      content.append(this.#row(line, view), ...line.findings.map(findingCard));
      before = line;
    }
    if (detail && !before) {
      content.append(element("p", "note", "The IR has no source lines. Compile with -g for them."));
    }
    byId("source-panel").classList.toggle("empty", !before);
    this.#pane.replaceChildren(content);
  }

  select(block, line) {
    markOnly(this.#pane, "related", block.lines.map((other) => this.#rows.get(other)));
    const row = this.#rows.get(line);
    markOnly(this.#pane, "selected", [row]);
    if (line?.findings.length) scrollToNode(this.#pane, row.nextSibling);
    scrollToNode(this.#pane, row);
  }

  #row(line, view) {
    const row = element(
      "div",
      line.blocks.length ? "line live" : "line",
      line.heat.length ? chip(line.heat[view]) : element("span", "chip"),
      element("span", "number", line.number),
      element("span", "text", line.text),
    );
    if (line.blocks.length) row.onclick = () => isSelectingText() || this.#onPick(line);
    this.#rows.set(line, row);
    return row;
  }
}

class IrPane {
  #pane = byId("ir");
  #listings = new Map(); // by block
  #rowsByLine = new Map();
  #onPick;
  // Colouring costs more than all the rest, so a block gets it when it first comes into sight.
  #watcher = new IntersectionObserver((changes) => this.#colour(changes), { root: this.#pane });

  constructor(onPick) {
    this.#onPick = onPick;
  }

  show(detail, view) {
    this.#watcher.disconnect();
    for (const kind of ["global", "local", "metadata"]) CSS.highlights?.set(kind, new Highlight());
    this.#listings.clear();
    this.#rowsByLine.clear();
    const content = element("div", "", detail?.irNote ? element("p", "note", detail.irNote) : "");
    for (const block of detail?.blocks ?? []) content.append(this.#listing(detail, block, view));
    this.#pane.replaceChildren(content);
  }

  select(block, line) {
    const listing = this.#listings.get(block);
    markOnly(this.#pane, "selected", [listing]);
    markOnly(this.#pane, "related", this.#rowsByLine.get(line) ?? []);
    scrollToNode(this.#pane, listing);
    scrollToNode(this.#pane, listing.querySelector(".related"));
  }

  #listing(detail, block, view) {
    const heat = block.heat[view];
    const label = element("div", "label", chip(heat), `${block.name}:`);
    const listing = element("div", `listing heat${heat[1]}`, label, ...block.findings.map(findingCard));
    for (const [text, place] of block.code) {
      const row = element("div", "instruction", text);
      row.line = detail.lines[place];
      if (row.line && !this.#rowsByLine.has(row.line)) this.#rowsByLine.set(row.line, []);
      this.#rowsByLine.get(row.line)?.push(row);
      listing.append(row);
    }
    if (block.skipped) {
      const note = `… ${plural(block.skipped, "instruction")} left out`;
      listing.lastChild.before(element("div", "instruction quiet", note));
    }
    listing.onclick = ({ target }) => isSelectingText() || this.#onPick(block, target.line);
    this.#listings.set(block, listing);
    if (CSS.highlights) this.#watcher.observe(listing);
    return listing;
  }

  #colour(changes) {
    for (const { target } of changes.filter((change) => change.isIntersecting)) {
      this.#watcher.unobserve(target);
      for (const { firstChild: text } of target.querySelectorAll(".instruction")) {
        for (const { 0: token, index, groups } of text?.data.matchAll(IR_TOKEN) ?? []) {
          const kind = Object.keys(groups).find((name) => groups[name]);
          const ends = { startOffset: index, endOffset: index + token.length };
          const range = new StaticRange({ startContainer: text, endContainer: text, ...ends });
          CSS.highlights.get(kind).add(range);
        }
      }
    }
  }
}
