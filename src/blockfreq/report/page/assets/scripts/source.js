// The source, with the cost of each line. Files of libraries are folded until they are asked for.

const STATEMENT_MARGIN = 24; // pixels that stay in sight beside it

/** Return the views whose runs stand beside the lines: both workloads, or one, or none for time. */
function runColumns(views, view) {
  const measured = views.slice(0, -1).map(({ name }, index) => ({ index, title: DATA.views[name] }));
  if (view >= measured.length) return [{ index: view, title: "runs" }];
  return DATA.views.new ? measured : DATA.isTime ? [] : [{ index: view, title: "runs" }];
}

class SourcePane {
  #pane = byId("source");
  #rows = new Map(); // by line
  #runs = []; // the views whose runs have a column
  #pick;

  /** `pick` gets a line that is clicked. */
  constructor(pick) {
    this.#pick = pick;
  }

  show(detail, view) {
    this.#rows.clear();
    this.#runs = runColumns(detail?.views ?? [], view);
    const lines = detail?.lines ?? [];
    const sections = [...Map.groupBy(lines, (line) => line.file)].map(([file, its]) => {
      const isOpen = !file.isLibrary || file === detail.files[0] || its.some((line) => line.remarks.length);
      return this.#section(file, its, view, isOpen);
    });
    const note = detail && !lines.length && "There are no source lines. Compile with -g for them.";
    this.#pane.replaceChildren(element("div", "", ...sections, note && element("p", "note", note)));
    byId("source-panel").classList.toggle("empty", !lines.length);
    for (const [column, views] of [["cost", [view]], ["runs", this.#runs.map(({ index }) => index)]]) {
      const widths = lines.flatMap(({ costs }) => views.map((index) => costs[index]?.[column].length ?? 0));
      const longest = widths.reduce((most, width) => Math.max(most, width), 6);
      this.#pane.style.setProperty(`--${column}-width`, `${longest + 1.5}ch`);
    }
  }

  /** Return the lines that the arrow keys visit. */
  visibleLines() {
    const isVisible = (row) => row.closest("details").open;
    return [...this.#rows].filter(([line, row]) => line.blocks.length && isVisible(row)).map(([line]) => line);
  }

  select(block, line) {
    markOnly(this.#pane, "related", block.lines.map((other) => this.#rows.get(other)));
    const row = this.#rows.get(line);
    markOnly(this.#pane, "selected", [row]);
    for (const mark of this.#pane.querySelectorAll("mark")) mark.parentNode.textContent += "";
    if (!row) return;
    row.closest("details").open = true;
    if (block.line === line && block.columns) {
      const [start, end] = block.columns;
      const letters = [...line.text];
      const [before, inside, after] = [[0, start], [start, end], [end]].map((ends) => letters.slice(...ends).join(""));
      row.querySelector(".text").replaceChildren(before, element("mark", "", inside), after);
    }
    this.reveal();
  }

  /** Scroll to the selected line with its remarks, and across to its statement. */
  reveal() {
    const pane = this.#pane;
    const row = pane.querySelector(".line.selected");
    if (!row) return;
    const nodes = [row];
    while (nodes.at(-1).nextSibling?.matches(".remark")) nodes.push(nodes.at(-1).nextSibling);
    scrollToNodes(pane, nodes, row.closest("details").firstChild.offsetHeight);
    pane.scrollLeft = 0;
    const statement = row.querySelector("mark")?.getBoundingClientRect();
    if (!statement) return;
    const beyond = statement.right + STATEMENT_MARGIN - pane.getBoundingClientRect().right;
    const room = statement.left - row.firstChild.getBoundingClientRect().right;
    pane.scrollLeft = Math.min(beyond, room);
  }

  #section(file, lines, view, isOpen) {
    const runs = this.#runs.map(({ title }) => withTooltip(span("runs", title), title));
    const titles = span("gutter quiet", span("cost", runs.length ? "cost" : "time"), ...runs, span("number"));
    const name = withTooltip(span("file", span("", file.name)), file.name);
    const heading = element("summary", "", element("div", "line", titles, name), file.note && element("p", "note", file.note));
    const section = element("details", file.isLibrary ? "library" : "", heading);
    section.open = isOpen;
    lines.forEach((line, index) => {
      if (index && line.number > lines[index - 1].number + 1) section.append(element("div", "gap", "⋮"));
      section.append(this.#row(line, view), ...line.remarks.map(remarkCard));
    });
    return section;
  }

  #row(line, view) {
    const { cost, level, part } = line.costs[view] ?? {};
    const costCell = span(cost ? `cost chip heat${level}` : "cost", cost);
    if (cost && !view && !DATA.views.new) costCell.title = `${formatShare(part * page.entry.cost, page.entry.isEstimate)} of the program`;
    const runs = this.#runs.map(({ index }) => span(index === view ? "runs" : "runs quiet", line.costs[index]?.runs));
    const gutter = span("gutter", costCell, ...runs, span("number", line.number));
    const row = element("div", line.blocks.length ? "line live" : "line", gutter, span("text", line.text));
    if (line.blocks.length) row.onclick = () => isSelectingText() || this.#pick(line);
    this.#rows.set(line, row);
    return row;
  }
}
