// The card of the selected block: its numbers, its successors and predecessors, and its calls.

const MAX_LINKS = 40; // in a line, until the user asks for all

class BlockCard {
  #pane = byId("card");
  #pick;

  /** `pick` gets a block that the user has chosen. */
  constructor(pick) {
    this.#pick = pick;
  }

  clear() {
    this.#pane.replaceChildren();
  }

  focus() {
    this.#pane.querySelector("a, button")?.focus();
  }

  show(block, views, view, call) {
    const hadFocus = this.#pane.contains(document.activeElement);
    const titles = views.map(({ name }) => DATA.views[name]);
    const facts = block.facts.map((text, index) =>
      element("p", index === view ? "facts" : "facts quiet", views.length > 1 && span("quiet", titles[index]), span("", text)),
    );
    const parts = [
      element("h2", "", chip(block.heat[view]), withTooltip(span("name", block.name), block.label), span("quiet", block.address)),
      ...facts,
      block.successors.length > 0 && this.#successors(block, titles, view),
      this.#links("from", block.predecessors, (other) => this.#blockLink("link", other, other.name)),
      this.#links("calls", block.calls, (other) => this.#callLink(other, other === call)),
    ];
    this.#pane.replaceChildren(...parts.filter(Boolean));
    this.#pane.scrollTop = 0;
    if (hadFocus) (this.#pane.querySelector("a, button") ?? byId("graph")).focus();
  }

  /** Return a row for each, with the probabilities of all views side by side. */
  #successors({ successors }, viewTitles, view) {
    const counted = successors[0].counts[view] === null ? 0 : view;
    const hasCounts = successors[0].counts[counted] !== null;
    const start = DATA.isTime ? -1 : 0; // time gives no probabilities
    const makeRow = ({ block, when, counts, probabilities }) => {
      const reason = probabilities.at(-1)?.[2];
      const cells = [
        hasCounts && numberCell(WHOLE.format(counts[counted])),
        ...probabilities.slice(start).map((probability) => span("number probability", probability?.[1] ?? "–")),
        withTooltip(span("quiet", successors.length > 1 && reason), DATA.reasons[reason] ?? ""),
        span("where", span("name", block?.name ?? "a block that is left out"), span("code-text", when)),
      ];
      return block ? this.#blockLink("row", block, ...cells) : element("div", "row", ...cells);
    };
    const titles = [...(hasCounts ? ["taken"] : []), ...(viewTitles.length > 1 ? viewTitles.slice(start) : ["probability"])];
    const likelihood = ({ probabilities }) => (probabilities[view] ?? probabilities.at(-1))?.[0] ?? 0;
    const sorted = successors.length > 2 ? successors.toSorted((a, b) => likelihood(b) - likelihood(a)) : successors;
    return rowTable([...titles, "", "to…"], sorted, makeRow, { limit: 8 });
  }

  #links(title, items, makeLink) {
    if (!items.length) return null;
    const line = element("p", "links", span("quiet", title), ...items.slice(0, MAX_LINKS).map(makeLink));
    if (items.length > MAX_LINKS) {
      const showAll = () => {
        const rest = items.slice(MAX_LINKS).map(makeLink);
        line.lastChild.replaceWith(...rest);
        rest[0].focus();
      };
      line.append(button("link", showAll, `and ${WHOLE.format(items.length - MAX_LINKS)} more`));
    }
    return line;
  }

  #blockLink(className, block, ...children) {
    return button(className, () => this.#pick(block), ...children);
  }

  #callLink({ entry, name, count }, isMain) {
    const times = count === undefined ? "" : ` ×${formatAmount(count)}`;
    if (!entry) return span("", name + times);
    const target = { entry, isEntry: entry === page.entry };
    const link = linkTo(target, "link", [entry.name, entry.variant ?? ""].join(" ").trim() + times);
    if (isMain) link.append(" ", withTooltip(element("kbd", "", "↵"), "Enter opens this one"));
    return link;
  }
}
