// What stands above a function's panes: its name, its numbers, and notes on what is shown.

function drawHeading(entry, detail, view) {
  const { isEstimate } = entry;
  const callsOf = ({ calls, isEstimate }) => `${formatAmount(calls, isEstimate)} ${calls === 1 ? "call" : "calls"}`;
  const inWorkload = (name, costs, total) =>
    `${DATA.views[name]}: ${formatShare(costs.cost, costs.isEstimate, total)} own, ${callsOf(costs)}`;
  const usual = [
    `${formatShare(entry.cost, isEstimate)} own`,
    !DATA.isTime && `${formatShare(entry.inclusive, isEstimate)} with callees`,
    `${formatCost(entry.cost, isEstimate)} ${DATA.costUnit}`,
    !DATA.isTime && callsOf(entry),
  ];
  const facts = [
    ...(entry.new ? [inWorkload("measured", entry), inWorkload("new", entry.new, DATA.newTotal)] : usual),
    plural(entry.blocks, "block"),
    ...(entry.flags ?? []),
    entry.place ?? DATA.modules[entry.module],
  ];
  const variant = entry.variant && !fullName(entry).includes("(") && span("variant", entry.variant);
  withTooltip(byId("name"), entry.symbol).replaceChildren(fullName(entry), variant || "");
  byId("facts").textContent = byId("facts").title = facts.filter(Boolean).join(" · ");

  const isPlaced = (remark) => Object.values(detail?.placesOfRemarks.get(remark) ?? {}).some(Boolean);
  const notes = detail?.views[view].notes.map((note) => element("p", "note", note)) ?? [];
  byId("notes").replaceChildren(...entry.remarks.filter((remark) => !isPlaced(remark) && (detail || remark.kind === "finding")).map(remarkCard), ...notes);

  for (const name of Object.keys(DATA.views)) {
    byId(`show-${name}`).disabled = !detail?.views.some((each) => each.name === name);
    byId(`show-${name}`).ariaPressed = detail?.views[view].name === name;
  }
}

/** Return what stands in place of the graph of a function that the file does not hold. */
function leftOutExcuse() {
  return [
    "This function was left out of the file. To open any function, run the same command with ",
    element("code", "", "--serve"),
    " in place of ",
    element("code", "", "-o"),
    ". For a file that has it, name it with ",
    element("code", "", "--function"),
    ".",
  ];
}

/** Show a message above everything else, or with none take it away. */
function showNotice(...content) {
  byId("notice").replaceChildren(...content.filter(Boolean));
  byId("notice").hidden = !content.some(Boolean);
}
