// The list of functions, with its search. The user's own come first, and libraries' fold away.

const ROW_HEIGHT = DATA.functions.some((entry) => entry.scope || placeOf(entry)) ? 36 : 24;
const collate = new Intl.Collator("en").compare;

/** Return what stands beside a function's own share: that in a second workload, or its total. */
function secondShare({ inclusive, isEstimate, new: other }) {
  if (other) return formatShare(other.cost, other.isEstimate, DATA.newTotal);
  return DATA.isTime ? "" : formatShare(inclusive, isEstimate);
}

/** Only the rows in sight exist, so that twenty thousand functions search and sort at once. */
class FunctionList {
  #pane = byId("functions");
  #rows = byId("function-rows");
  #search = byId("search");
  #libraryButton = byId("show-library");
  #order = { key: "cost", sign: -1 };
  #matches = [];
  #shown = null; // the function that the page shows
  #cursor = null; // the one that Enter opens

  constructor() {
    this.#search.addEventListener("input", () => this.#refresh());
    this.#pane.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#pane);
    const [own, second] = [...byId("columns").children].slice(-2);
    second.hidden = DATA.isTime;
    if (DATA.views.new) {
      own.textContent = DATA.views.measured;
      Object.assign(second, { textContent: DATA.views.new, title: own.title }).dataset.sort = "newCost";
    }
    for (const column of byId("columns").children) {
      column.addEventListener("click", () => this.#sortBy(column.dataset.sort));
    }
    const library = DATA.functions.filter((entry) => entry.isLibrary);
    const share = formatShare(library.reduce((sum, entry) => sum + entry.cost, 0));
    this.#libraryButton.textContent = `${plural(library.length, "library function")} · ${share}`;
    this.#libraryButton.hidden = !library.length;
    this.#libraryButton.addEventListener("click", () => this.#toggleLibrary());
    this.#refresh();
  }

  select(entry) {
    this.#shown = entry;
    this.#point(this.#matches.includes(entry) ? entry : this.#cursor);
  }

  moveCursor(step) {
    this.#point(this.#after(this.#cursor, step));
  }

  openCursor() {
    this.#open(this.#cursor);
  }

  /** Open the match that is `step` rows from the function that is shown, or else the first. */
  openNext(step) {
    const entry = this.#after(this.#shown, step);
    if (entry !== this.#shown) this.#open(entry);
  }

  #open(entry) {
    if (entry) page.go({ entry, line: readLineQuery(this.#search.value.trim())?.line });
  }

  #after(entry, step) {
    const index = this.#matches.indexOf(entry);
    return this.#matches[index < 0 ? 0 : clamp(index + step, 0, this.#matches.length - 1)];
  }

  #point(entry) {
    this.#cursor = entry;
    const pane = this.#pane;
    const top = this.#matches.indexOf(entry) * ROW_HEIGHT;
    if (top >= 0) pane.scrollTop = clamp(pane.scrollTop, top + ROW_HEIGHT - pane.clientHeight, top);
    this.#draw();
    for (const owner of [pane, this.#search]) {
      owner.setAttribute("aria-activedescendant", entry ? `function-${entry.id}` : "");
    }
  }

  #sortBy(key) {
    const usual = key === "name" ? 1 : -1;
    this.#order = { key, sign: key === this.#order.key ? -this.#order.sign : usual };
    this.#refresh();
  }

  #toggleLibrary() {
    const isOpen = this.#libraryButton.ariaExpanded !== "true";
    this.#libraryButton.ariaExpanded = isOpen;
    this.#refresh();
    if (isOpen) this.#point(this.#matches.find((entry) => entry.isLibrary));
  }

  #refresh() {
    const { key, sign } = this.#order;
    const compare = key === "name" ? (a, b) => collate(a.base, b.base) : (a, b) => a[key] - b[key];
    const sorted = DATA.functions.toSorted((a, b) => !b.isLibrary - !a.isLibrary || sign * compare(a, b));
    const query = this.#search.value.trim();
    const showsLibrary = this.#libraryButton.ariaExpanded === "true";
    this.#matches = query ? searchFunctions(sorted, query) : sorted.filter((e) => showsLibrary || !e.isLibrary);
    for (const { dataset } of byId("columns").children) {
      if (dataset.sort === key) dataset.order = sign > 0 ? "ascending" : "descending";
      else delete dataset.order;
    }
    byId("no-match").hidden = this.#matches.length > 0;
    this.#rows.style.height = `${this.#matches.length * ROW_HEIGHT}px`;
    this.#pane.scrollTop = 0;
    this.#point(this.#matches[0]);
  }

  #draw() {
    const first = Math.floor(this.#pane.scrollTop / ROW_HEIGHT);
    const inSight = this.#matches.slice(first, first + this.#pane.clientHeight / ROW_HEIGHT + 2);
    this.#rows.replaceChildren(...inSight.map((entry, index) => this.#row(entry, first + index)));
  }

  #row(entry, index) {
    const context = [entry.scope, baseName(placeOf(entry))].filter(Boolean).join(" · ");
    const node = element(
      "div",
      "function",
      functionName({ ...entry, scope: "" }),
      span(entry.findingCount ? "mark" : "", entry.findingCount || ""),
      shareCell(entry.cost, entry.isEstimate),
      span("number quiet", secondShare(entry)),
      context && span("context quiet", context),
    );
    node.classList.toggle("left-out", !entry.packed && !DATA.server);
    node.classList.toggle("cursor", entry === this.#cursor);
    Object.assign(node, {
      id: `function-${entry.id}`,
      role: "option",
      ariaSelected: entry === this.#shown,
      ariaPosInSet: index + 1,
      ariaSetSize: this.#matches.length,
      onclick: () => this.#open(entry),
    });
    Object.assign(node.style, { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
    return node;
  }
}
