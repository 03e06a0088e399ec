// Starts the page, and binds the keys and buttons to it.

const ZOOM_STEP = 1.4;
const PAN_STEP = 90;
const RESIZE_STEP = 40;

const page = new Page();
const { camera } = page.graph;

function toggleTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  page.graph.repaint();
}

function setCodeWidth(pixels) {
  const share = clamp((pixels / innerWidth) * 100, 15, 65);
  document.body.style.setProperty("--code-width", `${share}vw`);
  byId("divider").ariaValueNow = Math.round(share);
}

const widenCode = (pixels) => setCodeWidth(byId("inspector").offsetWidth + pixels);

/** For what means nothing until a block is selected. */
const onBlock = (action) => () => page.block && action();

const stepBlock = (step) => onBlock(() => page.select(cycle(page.detail.blocks, page.block, step)));

const stepLine = (step) =>
  onBlock(() => {
    const line = cycle(page.detail.lines.filter(({ blocks }) => blocks.length), page.line, step);
    if (line) page.selectLine(line);
  });

const openCallee = onBlock(() => {
  const call = page.block.calls.find((call) => call.function !== null);
  if (call) page.open(FUNCTIONS.get(call.function));
});

const LIST_KEYS = {
  ArrowDown: () => page.functions.move(1),
  ArrowUp: () => page.functions.move(-1),
  PageDown: () => page.functions.move(20),
  PageUp: () => page.functions.move(-20),
  Enter: () => {
    page.functions.move(0);
    byId("graph").focus();
  },
};

const GRAPH_KEYS = {
  ArrowDown: onBlock(() => page.followEdge()),
  ArrowUp: onBlock(() => page.goBack()),
  ArrowLeft: onBlock(() => page.moveAcross(-1)),
  ArrowRight: onBlock(() => page.moveAcross(1)),
  ShiftArrowDown: () => camera.pan(0, PAN_STEP),
  ShiftArrowUp: () => camera.pan(0, -PAN_STEP),
  ShiftArrowLeft: () => camera.pan(-PAN_STEP, 0),
  ShiftArrowRight: () => camera.pan(PAN_STEP, 0),
  Enter: openCallee,
};

// By the id of the pane that has the focus.
const PANE_KEYS = {
  search: LIST_KEYS,
  functions: {
    ...LIST_KEYS,
    Home: () => page.functions.move(-Infinity),
    End: () => page.functions.move(Infinity),
  },
  findings: { ArrowDown: () => page.findings.move(1), ArrowUp: () => page.findings.move(-1) },
  graph: GRAPH_KEYS,
  source: {
    ArrowDown: stepLine(1),
    ArrowUp: stepLine(-1),
    Enter: onBlock(() => page.line && page.selectLine(page.line)),
  },
  ir: { ArrowDown: stepBlock(1), ArrowUp: stepBlock(-1), Enter: openCallee },
  divider: { ArrowLeft: () => widenCode(RESIZE_STEP), ArrowRight: () => widenCode(-RESIZE_STEP) },
};

const PAGE_KEYS = {
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  "[": () => page.functions.move(-1),
  "]": () => page.functions.move(1),
  g: () => byId("graph").focus(),
  s: () => byId("source").focus(),
  i: () => byId("ir").focus(),
  j: stepBlock(1),
  k: stepBlock(-1),
  h: onBlock(() => page.select(page.detail.hottest)),
  e: onBlock(() => page.select(page.detail.blocks[0])),
  n: () => page.findings.move(1),
  p: () => page.findings.move(-1),
  m: onBlock(() => page.showGuess(page.view === 0)),
  "+": () => camera.zoom(ZOOM_STEP),
  "=": () => camera.zoom(ZOOM_STEP),
  "-": () => camera.zoom(1 / ZOOM_STEP),
  0: () => camera.fit(),
  t: toggleTheme,
  "?": () => byId("help").showModal(),
};

const BUTTONS = {
  "show-measured": () => page.showGuess(false),
  "show-guess": () => page.showGuess(true),
  theme: toggleTheme,
  "open-help": PAGE_KEYS["?"],
  "zoom-in": PAGE_KEYS["+"],
  "zoom-out": PAGE_KEYS["-"],
  "zoom-fit": PAGE_KEYS[0],
};

function actionFor(event) {
  // Some keyboards make a bracket with AltGr, which Windows reports as Ctrl and Alt.
  const isShortcut = event.metaKey || event.ctrlKey || event.altKey;
  if ((isShortcut && !event.getModifierState("AltGraph")) || byId("help").open) return undefined;
  const key = event.shiftKey && event.key.length > 1 ? `Shift${event.key}` : event.key;
  const pane = event.target.closest("[id]")?.id ?? "graph";
  if (pane === "search") return key === "Escape" && !event.target.value ? PAGE_KEYS.g : LIST_KEYS[key];
  return PANE_KEYS[pane]?.[key] ?? PAGE_KEYS[key];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
onDrag(byId("divider"), (event) => setCodeWidth(innerWidth - event.clientX));
addEventListener("hashchange", () => page.readAddress());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page.graph.repaint());

byId("about").textContent = byId("about").title = DATA.about;
page.readAddress();
