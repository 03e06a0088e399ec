// Starts the page, and binds the keys and buttons to it.

const ZOOM_STEP = 1.4;
const PAN_STEP = 90;
const RESIZE_STEP = 40;
const PAGE_STEP = 15;

const page = new Page();
const { panes, flame, functions, findings } = page;
const { camera } = panes.graph;
const walk = new Walk();

/** Return an action that does nothing until a block is selected. */
const onBlock = (action) => () => panes.block && action(panes.block);

const stepBlock = (step) => onBlock((block) => panes.select(cycle(panes.detail.blocks, block, step)));

const stepLine = (step) =>
  onBlock(() => {
    const line = cycle(panes.source.visibleLines(), panes.line, step);
    if (line) panes.selectLine(line);
  });

const stepAcross = (step) =>
  onBlock((block) => panes.select(walk.across(block, step, (blocks) => panes.graph.across(blocks))));

const focusFirstRow = (id) => () => byId(id).querySelector("[tabindex='0']")?.focus();

const LIST_KEYS = {
  ArrowDown: () => functions.moveCursor(1),
  ArrowUp: () => functions.moveCursor(-1),
  PageDown: () => functions.moveCursor(PAGE_STEP),
  PageUp: () => functions.moveCursor(-PAGE_STEP),
  Enter: () => {
    functions.openCursor();
    if (page.entry) focusPicture();
  },
};

// By the `data-keys` of the pane that has the focus.
const PANE_KEYS = {
  functions: {
    ...LIST_KEYS,
    Home: () => functions.moveCursor(-Infinity),
    End: () => functions.moveCursor(Infinity),
  },
  findings: {
    ArrowDown: () => findings.move(1),
    ArrowUp: () => findings.move(-1),
  },
  rows: {
    ArrowDown: () => stepRow(1),
    ArrowUp: () => stepRow(-1),
    Home: () => stepRow(-Infinity),
    End: () => stepRow(Infinity),
  },
  flame: {
    ArrowDown: () => flame.moveDown(),
    ArrowUp: () => flame.moveUp(),
    ArrowLeft: () => flame.moveAcross(-1),
    ArrowRight: () => flame.moveAcross(1),
    " ": () => flame.zoom(),
    Escape: () => flame.zoomOut(),
    Enter: () => flame.open(),
  },
  graph: {
    ArrowDown: onBlock((block) => panes.select(walk.down(block, panes.view))),
    ArrowUp: onBlock((block) => panes.select(walk.up(block))),
    ArrowLeft: stepAcross(-1),
    ArrowRight: stepAcross(1),
    ShiftArrowDown: () => camera.pan(0, PAN_STEP),
    ShiftArrowUp: () => camera.pan(0, -PAN_STEP),
    ShiftArrowLeft: () => camera.pan(-PAN_STEP, 0),
    ShiftArrowRight: () => camera.pan(PAN_STEP, 0),
    Enter: () => page.followCall(),
  },
  source: {
    ArrowDown: stepLine(1),
    ArrowUp: stepLine(-1),
    Enter: onBlock(() => panes.line && panes.selectLine(panes.line)),
  },
  listing: { ArrowDown: stepBlock(1), ArrowUp: stepBlock(-1), Enter: () => page.followCall() },
  divider: { ArrowLeft: () => widenCode(RESIZE_STEP), ArrowRight: () => widenCode(-RESIZE_STEP) },
};

const PAGE_KEYS = {
  "/": () => {
    openLists();
    byId("search").focus();
    byId("search").select();
  },
  Escape: focusPicture,
  o: () => {
    if (page.entry) page.go({});
    focusPicture();
  },
  l: focusLists,
  "[": () => functions.openNext(-1),
  "]": () => functions.openNext(1),
  n: () => findings.move(1),
  p: () => findings.move(-1),
  g: focusPicture,
  s: () => byId("source").focus(),
  i: () => byId("listing").focus(),
  b: () => panes.card.focus(),
  u: focusFirstRow("callers"),
  d: focusFirstRow("callees"),
  j: stepBlock(1),
  k: stepBlock(-1),
  h: onBlock(() => panes.select(panes.detail.views[panes.view].hottest)),
  e: onBlock(() => panes.select(panes.detail.blocks[0])),
  f: onBlock(() => panes.toggleFold()),
  m: () => page.showNextView(),
  "+": () => camera.zoom(ZOOM_STEP),
  "=": () => camera.zoom(ZOOM_STEP),
  "-": () => camera.zoom(1 / ZOOM_STEP),
  0: () => camera.fit(),
  t: toggleTheme,
  "?": () => byId("help").showModal(),
};

const BUTTONS = {
  home: PAGE_KEYS.o,
  "open-lists": () => (byId("open-lists").ariaExpanded === "true" ? closeLists() : focusLists()),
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
  const { target } = event;
  if (target === byId("search")) return key === "Escape" && !target.value ? focusPicture : LIST_KEYS[key];
  if (key === "Enter" && target.matches("a, button, summary")) return undefined;
  const pane = target === document.body && page.entry ? "graph" : target.closest("[data-keys]")?.dataset.keys;
  return PANE_KEYS[pane]?.[key] ?? PAGE_KEYS[key];
}

function perform(event, action) {
  if (!action) return;
  event.preventDefault();
  action();
}

addEventListener("keydown", (event) => perform(event, actionFor(event)));
for (const [id, action] of Object.entries(BUTTONS)) {
  byId(id).addEventListener("click", (event) => perform(event, action));
}
for (const [name, title] of Object.entries(DATA.views)) {
  const hint = name === "guess" ? "What the compiler believes without the profile" : "What the profile says";
  const choice = withTooltip(button("", () => page.showView(name), title), `${hint} (m)`);
  byId("switch").append(Object.assign(choice, { id: `show-${name}` }));
}
addEventListener("popstate", () => page.followAddress());

byId("about").textContent = byId("about").title = DATA.about;
drawOverview();
page.followAddress();
