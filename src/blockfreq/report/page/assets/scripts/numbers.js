// Numbers as text, the same as `hot` prints them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });

/** Return a count in full from 100 to a trillion, or else to three digits. */
function formatAmount(amount, isEstimate = false) {
  const isWhole = amount >= 100 && amount < 1e12;
  const isTiny = amount > 0 && amount < 1e-4;
  const short = isTiny || amount >= 1e12 ? amount.toExponential(2) : Number(amount.toPrecision(3));
  return `${isEstimate ? "~" : ""}${isWhole ? WHOLE.format(amount) : short}`;
}

/** Return a cost in the program's unit, which is instructions or time. */
function formatCost(cost, isEstimate = false) {
  if (!DATA.sampleTime) return formatAmount(cost, isEstimate);
  const seconds = cost * DATA.sampleTime;
  return seconds >= 1 ? `${formatAmount(seconds)} s` : `${formatAmount(seconds * 1000)} ms`;
}

/** Return a cost as a share of the whole program's. */
function formatShare(cost, isEstimate = false, total = DATA.total) {
  const share = cost / (total || 1);
  if (share > 0 && share < 0.0005) return "<0.1%";
  const percent = (share * 100).toFixed(share >= 0.9995 || !share ? 0 : 1);
  return `${isEstimate && share ? "~" : ""}${percent}%`;
}

/** Return a cell with a share, over a bar of that length. */
function shareCell(cost, isEstimate, total = DATA.total) {
  const cell = span("number share", formatShare(cost, isEstimate, total));
  cell.style.setProperty("--share", `${(cost / (total || 1)) * 100}%`);
  return cell;
}

/** Return a change of a share, with its sign. */
const formatChange = (share) => `${share < 0 ? "-" : "+"}${Math.abs(share * 100).toFixed(1)}%`;

const plural = (count, noun) => `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
