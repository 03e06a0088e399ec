// Addresses, and the browser's history of them.
//
// A target says what to show. With no `entry` it is the overview. Otherwise it may have a `block`
// or a `line` as an address spells them, a `remark`, or a `callee` whose call is wanted.
// Its `show` is the name of a view.

const SAVE_DELAY = 200; // browsers limit how often the history may change
const ENTRIES_BY_SYMBOL = Map.groupBy(DATA.functions, (entry) => entry.symbol);

function writeAddress({ entry, block, line, show }) {
  if (!entry) return "#overview";
  const address = new URLSearchParams({ function: entry.symbol });
  const copy = ENTRIES_BY_SYMBOL.get(entry.symbol).indexOf(entry) + 1;
  if (copy > 1) address.set("copy", copy);
  if (block) address.set("block", block);
  if (line) address.set("line", line);
  if (show && show !== "measured") address.set("show", show);
  return `#${address}`;
}

/** Return the target of the current address. If that names no function, its `problem` says so. */
function readAddress() {
  const text = location.hash.slice(1);
  if (!text) return { entry: FUNCTIONS.get(DATA.start) };
  const address = new URLSearchParams(text);
  // People paste `%if.end` and `operator+` as they stand, so each value is tried undecoded too.
  const spellings = (key) => {
    const raw = text.split("&").find((pair) => pair.startsWith(`${key}=`))?.slice(key.length + 1);
    return raw ? [new URLSearchParams(`v=${raw.replaceAll("+", "%2B")}`).get("v"), address.get(key), raw] : [];
  };
  const names = spellings("function");
  if (!names.length) return text === "overview" ? {} : { problem: "The address names no function." };
  const namesakes = names.map(functionsNamed).find((entries) => entries.length);
  if (!namesakes) return { problem: `There is no function “${names[0]}”.`, query: names[0] };
  const copy = address.get("copy") ?? "1";
  return {
    entry: namesakes[copy - 1] ?? namesakes[0],
    problem: namesakes[copy - 1] ? "" : `“${names[0]}” has no copy ${copy}. This is the hottest.`,
    block: address.get("block"),
    blockSpellings: spellings("block"),
    line: address.get("line"),
    show: address.get("show") ?? "measured",
  };
}

/** Return a link to a target, which can also be opened in a new tab. */
function linkTo(target, className, ...children) {
  const link = element("a", className, ...children);
  link.href = writeAddress(target);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    page.go(target);
  });
  return link;
}

/**
 * Each function that is opened is a step, and moves inside it overwrite that step. But a place that
 * was reached by a link is kept, so the first move from there is a step too.
 */
class PageHistory {
  #readView;
  #timer = 0;

  /** `readView` returns what else Back is to restore, such as the zoom. */
  constructor(readView) {
    this.#readView = readView;
  }

  /** The view that was saved with the current step, if it has been shown before. */
  get savedView() {
    return history.state?.view;
  }

  addStep(address, isLinked) {
    this.#saveView();
    this.#write("pushState", { isLinked }, address);
  }

  /** Name the place at which the current step has opened. */
  settle(address) {
    this.#write("replaceState", history.state, address);
    this.saveViewSoon();
  }

  move(address) {
    if (address === location.hash) return;
    const isLinked = history.state?.isLinked ?? /[#&](block|line)=/.test(location.hash);
    this.#write(isLinked ? "pushState" : "replaceState", { isLinked: false }, address);
    this.saveViewSoon();
  }

  saveViewSoon() {
    this.cancelSave();
    this.#timer = setTimeout(() => this.#saveView(), SAVE_DELAY);
  }

  cancelSave() {
    clearTimeout(this.#timer);
  }

  #saveView() {
    this.cancelSave();
    const view = this.#readView();
    if (view) this.#write("replaceState", { ...history.state, view }, location.hash || undefined);
  }

  #write(method, state, address) {
    try {
      history[method](state, "", address);
    } catch {
      // Inside a notebook's frame there is no address to keep, and the rest works without one.
    }
  }
}
