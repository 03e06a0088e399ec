// Tables whose rows are links. Numbers keep their width, and only names are cut.

/**
 * Return a table. `columns` are titles, of which one that ends in "…" takes the room that is left.
 * `makeRow` gets an item, and only the first `limit` are shown until the user asks for more.
 * Items that `isLibrary` come last, folded away.
 */
function rowTable(columns, items, makeRow, { limit = 12, isLibrary = () => false } = {}) {
  const isWide = (title) => title.endsWith("…");
  const titles = columns.map((title) => span(isWide(title) ? "" : "number", title.replace("…", "")));
  const table = element("div", "rows", element("div", "row titles", ...titles));
  table.dataset.keys = "rows";
  table.style.gridTemplateColumns = columns.map((t) => (isWide(t) ? "minmax(0, 1fr)" : "auto")).join(" ");

  /** Return a button that puts some of these items in its own place. */
  const moreButton = (rest, text) => {
    const more = button("row fold-button", () => {
      const rows = firstRows(rest, Math.max(50, 4 * limit));
      more.replaceWith(...rows);
      focusRow(rows.find((row) => row.matches("a, button")));
    }, text);
    return more;
  };
  const firstRows = (some, count) => {
    const rest = some.slice(count);
    const more = rest.length ? [moreButton(rest, `${WHOLE.format(rest.length)} more`)] : [];
    const rows = [...some.slice(0, count).map(makeRow), ...more];
    for (const row of rows) if (row.matches("a, button")) row.tabIndex = -1;
    return rows;
  };

  const [own, library] = [items.filter((item) => !isLibrary(item)), items.filter(isLibrary)];
  table.append(...firstRows(own.length ? own : library, limit));
  if (own.length && library.length) {
    table.append(moreButton(library, `${WHOLE.format(library.length)} in library code`));
    table.lastChild.tabIndex = -1;
  }
  table.querySelector("a, button")?.setAttribute("tabindex", 0);
  return table;
}

/** Return a row, which is a link if its target has a function. */
function row(target, ...cells) {
  return target.entry ? linkTo(target, "row", ...cells) : element("div", "row", ...cells);
}

const numberCell = (text) => span("number", text);

/** Focus a row. A table is one stop for Tab, and the arrows do the rest. */
function focusRow(node) {
  if (!node) return;
  for (const other of node.parentNode.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
  node.tabIndex = 0;
  node.focus();
}

function stepRow(step) {
  const rows = [...document.activeElement.parentNode.querySelectorAll(":scope > :is(a, button)")];
  focusRow(rows[clamp(rows.indexOf(document.activeElement) + step, 0, rows.length - 1)]);
}
