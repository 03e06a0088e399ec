// The overview's tables: what is hottest in the whole program, and what the audits have to say.

const COST_TITLE = DATA.isTime ? "time" : "instructions";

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
      numberCell(DATA.isTime ? "" : formatShare(entry.inclusive, entry.isEstimate)),
      numberCell(formatCost(entry.cost, entry.isEstimate)),
      numberCell(DATA.isTime ? "" : formatAmount(entry.calls, entry.isEstimate)),
      functionName(entry),
    );
  const columns = ["own", DATA.isTime ? "" : "total", COST_TITLE, DATA.isTime ? "" : "calls", "function…"];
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
      numberCell(DATA.isTime ? "" : lastText(spot)),
      placeCell(spot, entry),
    );
  };
  const columns = ["share", COST_TITLE, DATA.isTime ? "" : lastTitle, "where…"];
  const table = rowTable(columns, spots, makeRow, { isLibrary: (spot) => spot.isLibrary });
  return spots.length > 0 && overviewSection(id, title, about, table);
}

function remarksSection(id, title, about, remarks) {
  const makeRow = (remark) => {
    const { entry, place, message, tone } = remark;
    const heading = span("where", element("b", tone, remark.title), span("place", place), entry && functionName(entry));
    return row({ entry, remark }, span("remark-row", heading, span("message", ...withCode(message))));
  };
  const table = remarks.length > 0 && rowTable(["…"], remarks, makeRow, { limit: 5 });
  return overviewSection(id, title, about, table || element("p", "quiet", "None."));
}

/** Return the functions whose share differs most between the two workloads. */
function comparisonSection() {
  const change = (entry) => entry.newCost / (DATA.newTotal || 1) - entry.cost / (DATA.total || 1);
  const ran = DATA.functions.filter((entry) => entry.cost || entry.newCost);
  const makeRow = (entry) =>
    row(
      { entry, show: change(entry) > 0 ? "new" : "measured" },
      numberCell(formatChange(change(entry))),
      shareCell(entry.cost, entry.isEstimate),
      shareCell(entry.newCost, entry.new.isEstimate, DATA.newTotal),
      ...[entry, entry.new].map(({ calls, isEstimate }) => numberCell(formatAmount(calls, isEstimate))),
      functionName(entry),
    );
  const { measured: old, new: other } = DATA.views;
  const columns = ["change", old, other, `calls in ${old}`, `calls in ${other}`, "function…"];
  const sorted = ran.toSorted((a, b) => Math.abs(change(b)) - Math.abs(change(a)));
  const about = `${formatCost(DATA.total)} and ${formatCost(DATA.newTotal)} ${DATA.costUnit}; the rest is of ${old}`;
  const table = rowTable(columns, sorted, makeRow, { isLibrary: (entry) => entry.isLibrary });
  return overviewSection("workloads", `${old} and ${other}`, about, table);
}

/** Return each pass's part of the profile's error. Its row leads to the block that it left worst. */
function ledgerSection({ error, passes }) {
  const makeRow = ({ name, error, causes }) => {
    const remark = REMARKS.blame?.find(({ title, entry }) => title === name && entry);
    const parts = causes.map(([cause, part]) => `${cause} ${formatChange(part)}`).filter((text) => !/[-+]0\.0%/.test(text));
    const where = span("where", span("place name", name), span("code-text", parts.join(", ")));
    return row({ entry: remark?.entry, remark }, numberCell(formatChange(error)), where);
  };
  const about = `after the pipeline, believed counts are ${(error * 100).toFixed(1)}% wrong`;
  return overviewSection("ledger", "Ledger", about, rowTable(["error", "pass…"], passes, makeRow, { limit: 8 }));
}

function drawOverview() {
  const isEstimate = DATA.functions.some((entry) => entry.isEstimate && entry.cost);
  const counts = `${plural(DATA.functions.length, "function")} and ${plural(FINDINGS.length, "finding")}`;
  byId("summary").replaceChildren(
    element("b", "", `${formatCost(DATA.total, isEstimate)} ${DATA.costUnit}`),
    DATA.functions.length ? ` · ${counts} · ${DATA.about}` : " · The input defines no function.",
  );
  byId("left-out").textContent = DATA.leftOut ?? "";
  byId("left-out").hidden = !DATA.leftOut;
  const runs = (spot) => formatAmount(spot.runs, spot.isEstimate);
  const sections = [
    DATA.views.new && comparisonSection(),
    DATA.ledger && ledgerSection(DATA.ledger),
    REMARKS.blame && remarksSection("all-blame", "Blame", "where passes left the counts wrong", REMARKS.blame),
    functionsSection(),
    remarksSection("all-findings", "Findings", DATA.coverage, FINDINGS),
    spotsSection("hot-lines", "Lines", "with the code inlined there", DATA.lines, "runs", runs),
    spotsSection("hot-loops", "Loops", "with their inner loops", DATA.loops, "trips", (loop) => loop.trips),
    REMARKS.hint && remarksSection("all-hints", "Hints", "each as it was written, the worst first", REMARKS.hint),
    REMARKS.jump && remarksSection("all-jumps", "Taken jumps", "that come of a wrong probability", REMARKS.jump),
  ];
  byId("tables").replaceChildren(...sections.filter(Boolean));
}
