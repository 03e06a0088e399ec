// The overview's tables: what is hottest in the whole program, and what the audits have to say.

const COST_TITLE = DATA.secondsPerCost ? "time" : "instructions";

function overviewSection(id, title, about, ...content) {
  const section = element("section", "", element("h2", "", title, span("quiet", about)), ...content);
  section.id = id;
  return section;
}

function functionsSection() {
  const hot = DATA.functions.filter((entry) => entry.cost > 0);
  const makeRow = (entry) =>
    row(
      { entry },
      shareCell(entry.cost, entry.isEstimate),
      numberCell(formatShare(entry.inclusive, entry.isEstimate)),
      numberCell(formatCost(entry.cost, entry.isEstimate)),
      numberCell(DATA.secondsPerCost ? "" : formatAmount(entry.calls, entry.isEstimate)),
      functionName(entry),
    );
  const columns = ["own", "total", COST_TITLE, DATA.secondsPerCost ? "" : "calls", "function…"];
  const table = rowTable(columns, hot, makeRow, { isLibrary: (entry) => entry.isLibrary });
  return hot.length > 0 && overviewSection("hot-functions", "Functions", "", table);
}

/** Return the cell that says where a loop or a line is: its place, its code and its function. */
function placeCell(spot, entry) {
  const place = withTooltip(span("place", baseName(spot.place ?? "") || spot.blockName), spot.place ?? "");
  return span("where", place, span("code-text", spot.text), entry && functionName(entry));
}

function spotsSection(id, title, about, spots, lastTitle, lastText) {
  const makeRow = (spot) => {
    const entry = FUNCTIONS.get(spot.function);
    return row(
      spot.block ? { entry, block: spot.block } : { entry, line: spot.place },
      shareCell(spot.cost, spot.isEstimate),
      numberCell(formatCost(spot.cost, spot.isEstimate)),
      numberCell(DATA.secondsPerCost ? "" : lastText(spot)),
      placeCell(spot, entry),
    );
  };
  const columns = ["share", COST_TITLE, DATA.secondsPerCost ? "" : lastTitle, "where…"];
  const table = rowTable(columns, spots, makeRow, { isLibrary: (spot) => spot.isLibrary });
  return spots.length > 0 && overviewSection(id, title, about, table);
}

function remarksSection(id, title, about, remarks) {
  const makeRow = (remark) => {
    const { entry, place, message, tone } = remark;
    const heading = span("where", element("b", tone, remark.title), span("place", place), entry && functionName(entry));
    return row({ entry, remark }, span("remark-row", heading, span("message", message)));
  };
  const table = remarks.length > 0 && rowTable(["…"], remarks, makeRow, { limit: 5 });
  return overviewSection(id, title, about, table || element("p", "quiet", "None."));
}

function drawOverview() {
  const isEstimate = DATA.functions.some((entry) => entry.isEstimate && entry.cost);
  const unit = DATA.secondsPerCost ? "sampled" : DATA.costUnit;
  const counts = `${plural(DATA.functions.length, "function")} and ${plural(FINDINGS.length, "finding")}`;
  byId("summary").replaceChildren(
    element("b", "", `${formatCost(DATA.total, isEstimate)} ${unit}`),
    DATA.functions.length ? ` · ${counts} · ${DATA.about}` : " · The input defines no function.",
  );
  byId("left-out").textContent = DATA.leftOut ?? "";
  byId("left-out").hidden = !DATA.leftOut;
  const runs = (spot) => formatAmount(spot.runs, spot.isEstimate);
  const sections = [
    functionsSection(),
    spotsSection("hot-lines", "Lines", "with the code inlined there", DATA.lines, "runs", runs),
    spotsSection("hot-loops", "Loops", "with their inner loops", DATA.loops, "trips", (loop) => loop.trips),
    remarksSection("all-findings", "Findings", DATA.coverage, FINDINGS),
  ];
  byId("tables").replaceChildren(...sections.filter(Boolean));
}
