// The card of the selected block: its numbers, its ways out and in, and what it calls.

const MOST_LINKS = 100;

class Inspector {
  #pane = byId("inspector");
  #pickBlock;
  #openFunction;

  constructor(pickBlock, openFunction) {
    this.#pickBlock = pickBlock;
    this.#openFunction = openFunction;
  }

  clear() {
    this.#pane.replaceChildren();
  }

  show(block, view) {
    const hadFocus = this.#pane.contains(document.activeElement);
    this.#pane.replaceChildren(
      element("h2", "", block.name, chip(block.heat[view])),
      element("p", "quiet", block.facts[view]),
      this.#exits(block),
      this.#links("from", block.sources, (source) => this.#blockLink(source.name, source)),
      this.#links("calls", block.calls, (call) => this.#callLink(call)),
    );
    this.#pane.scrollTop = 0;
    if (hadFocus) (this.#pane.querySelector("button") ?? byId("graph")).focus();
  }

  /** A row for each way out, with the measurement and the guess side by side. */
  #exits(block) {
    if (!block.exits.length) return "";
    const titles = block.heat.length > 1 ? ["measured", "guess"] : ["probability"];
    const hasCounts = block.exits[0].taken !== "";
    const head = element(
      "tr",
      "",
      element("th", "", "to"),
      element("th", "", "when"),
      hasCounts ? element("th", "number", "taken") : "",
      ...titles.flatMap((title) => [element("th", "number", title), element("th", "", "reason")]),
    );
    const rows = block.exits.map((exit) =>
      element(
        "tr",
        "",
        element("td", "", this.#blockLink(exit.name, exit.block)),
        element("td", "", exit.when),
        hasCounts ? element("td", "number", exit.taken) : "",
        ...exit.odds.flatMap(([, text, reason]) => [
          element("td", "number", text),
          withTooltip(element("td", "quiet", reason), DATA.reasons[reason]),
        ]),
      ),
    );
    const reason = block.exits[0].odds.at(-1)[2];
    const why = block.exits.length > 1 ? `${reason}: ${DATA.reasons[reason]}` : "";
    const more = block.moreExits ? `and ${plural(block.moreExits, "rarer way")} · ` : "";
    const table = element("table", "", head, ...rows);
    return element("div", "", table, element("p", "quiet", more, why));
  }

  #links(title, items, link) {
    if (!items.length) return "";
    const links = items.slice(0, MOST_LINKS).flatMap((item) => [link(item), " "]);
    const more = items.length > MOST_LINKS ? `and ${items.length - MOST_LINKS} more` : "";
    return element("p", "links", element("span", "quiet", title), ...links, more);
  }

  #blockLink(name, block) {
    return block ? button("link", () => this.#pickBlock(block), name) : element("span", "", name);
  }

  #callLink({ name, function: id }) {
    const entry = FUNCTIONS.get(id);
    return entry ? button("link", () => this.#openFunction(entry), name) : element("span", "", name);
  }
}
