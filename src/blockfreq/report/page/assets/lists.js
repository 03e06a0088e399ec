// The list of functions, and the list of findings.

const ROW_HEIGHT = 26;

/** Only the rows in sight exist, so that twenty thousand functions search and sort at once. */
class FunctionList {
  #pane = byId("functions");
  #rows = byId("rows");
  #search = byId("search");
  #matches = [];
  #current = null;
  #order = { key: "share", sign: -1 };
  #open;

  constructor(open) {
    this.#open = open;
    for (const entry of DATA.functions) {
      // A narrow list would show only the namespace of a C++ or Rust name, so its end comes first.
      const scopes = entry.short?.split("::") ?? [entry.name];
      entry.leaf = scopes.pop();
      entry.scope = scopes.slice(-2).join("::");
      const module = DATA.modules.length > 1 ? DATA.modules[entry.module] : "";
      const names = [entry.leaf, entry.short, entry.name, entry.symbol];
      entry.words = [...names, entry.place, module].join(" ").toLowerCase();
    }
    this.#search.addEventListener("input", () => this.#refresh());
    this.#pane.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#pane);
    this.#rows.addEventListener("click", ({ target }) => {
      const row = target.closest(".function");
      if (row) open(FUNCTIONS.get(Number(row.dataset.id)));
    });
    for (const column of byId("columns").children) {
      column.addEventListener("click", () => this.#sortBy(column.dataset.sort));
    }
    byId("left-out").textContent = DATA.leftOut;
    byId("left-out").hidden = !DATA.leftOut;
    this.#refresh();
  }

  select(entry) {
    this.#current = entry;
    const top = this.#matches.indexOf(entry) * ROW_HEIGHT;
    const pane = this.#pane;
    if (top >= 0) pane.scrollTop = clamp(pane.scrollTop, top + ROW_HEIGHT - pane.clientHeight, top);
    this.#draw();
    for (const owner of [pane, this.#search]) {
      owner.setAttribute("aria-activedescendant", `function-${entry.id}`);
    }
  }

  /** Open the match that is `step` rows from the current one, or else the first. */
  move(step) {
    const index = this.#matches.indexOf(this.#current);
    const entry = this.#matches[index < 0 ? 0 : clamp(index + step, 0, this.#matches.length - 1)];
    if (entry && entry !== this.#current) this.#open(entry);
  }

  #sortBy(key) {
    const usual = key === "name" ? 1 : -1;
    this.#order = { key, sign: key === this.#order.key ? -this.#order.sign : usual };
    this.#refresh();
  }

  #refresh() {
    const query = this.#search.value.trim().toLowerCase();
    const words = query.split(/\s+/);
    const { key, sign } = this.#order;
    const collate = new Intl.Collator("en").compare;
    const compare = key === "name" ? (a, b) => collate(a.leaf, b.leaf) : (a, b) => a[key] - b[key];
    const isExact = (entry) => query !== "" && entry.words.startsWith(`${query} `);
    this.#matches = DATA.functions
      .filter((entry) => words.every((word) => entry.words.includes(word)))
      .sort((a, b) => isExact(b) - isExact(a) || sign * compare(a, b));
    for (const { dataset } of byId("columns").children) {
      if (dataset.sort === key) dataset.order = sign > 0 ? "ascending" : "descending";
      else delete dataset.order;
    }
    byId("no-match").hidden = this.#matches.length > 0;
    this.#rows.style.height = `${this.#matches.length * ROW_HEIGHT}px`;
    this.#pane.scrollTop = 0;
    this.#draw();
  }

  #draw() {
    const first = Math.floor(this.#pane.scrollTop / ROW_HEIGHT);
    const inSight = this.#matches.slice(first, first + this.#pane.clientHeight / ROW_HEIGHT + 2);
    this.#rows.replaceChildren(...inSight.map((entry, index) => this.#row(entry, first + index)));
  }

  #row(entry, index) {
    const row = element(
      "div",
      entry.packed ? "function" : "function left-out",
      element("span", "name", entry.leaf, entry.scope && element("span", "scope", entry.scope)),
      element("span", entry.findings ? "mark" : "", entry.findings || ""),
      element("span", "quiet", entry.blocks.toLocaleString("en")),
      element("span", "share", percent(entry)),
    );
    Object.assign(row, {
      id: `function-${entry.id}`,
      role: "option",
      ariaSelected: entry === this.#current,
      ariaPosInSet: index + 1,
      ariaSetSize: this.#matches.length,
      title: `${entry.name}\n${entry.place || DATA.modules[entry.module]}`,
    });
    row.dataset.id = entry.id;
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.style.height = `${ROW_HEIGHT}px`;
    row.style.setProperty("--share", `${entry.share * 100}%`);
    return row;
  }
}

class FindingList {
  #buttons = new Map();
  #current = null;
  #open;

  constructor(open) {
    this.#open = open;
    for (const finding of DATA.findings) {
      const where = [finding.place, FUNCTIONS.get(finding.function).leaf].filter(Boolean);
      const lines = [element("b", "", finding.code), element("span", "quiet", where.join(" in "))];
      const node = button("", () => this.#choose(finding), ...lines);
      node.tabIndex = this.#buttons.size ? -1 : 0; // one stop for Tab; the arrows do the rest
      this.#buttons.set(finding, node);
      byId("findings").append(node);
    }
    byId("findings-panel").hidden = !DATA.findings.length;
  }

  move(step) {
    if (DATA.findings.length) this.#choose(cycle(DATA.findings, this.#current, step));
  }

  #choose(finding) {
    this.#buttons.get(this.#current)?.removeAttribute("aria-current");
    this.#current = finding;
    this.#buttons.get(finding).ariaCurrent = true;
    this.#buttons.get(finding).scrollIntoView({ block: "nearest" });
    this.#open(finding);
  }
}
