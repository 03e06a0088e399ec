// What the user can change about the page's frame: its theme, its lists and its divider.

const THEME_KEY = "blockfreq-theme";
const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** Call `use` with the browser's storage, which a sandboxed frame does not have. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ? dataset.theme === "dark" : PREFERS_DARK.matches) ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
  page.panes.graph.repaint();
}

/** In a narrow window the lists lie over the page, and only while they are in use. */
function openLists() {
  byId("open-lists").ariaExpanded = true;
}

/** Close them, unless the user is stepping through the findings there. */
function closeLists() {
  if (!byId("findings").querySelector(":focus-visible")) byId("open-lists").ariaExpanded = false;
}

function focusLists() {
  openLists();
  byId("functions").focus();
}

function focusPicture() {
  if (page.entry) byId("graph").focus();
  else if (byId("flame-panel").hidden) byId("tables").querySelector("[tabindex='0']")?.focus();
  else page.flame.focus();
}

function setCodeWidth(pixels) {
  const share = clamp((pixels / byId("function").clientWidth) * 100, 20, 75);
  document.body.style.setProperty("--code-width", `${share}%`);
  byId("divider").ariaValueNow = Math.round(share);
}

const widenCode = (pixels) => setCodeWidth(byId("card").offsetWidth + pixels);

withStorage((storage) => {
  if (storage.getItem(THEME_KEY)) document.documentElement.dataset.theme = storage.getItem(THEME_KEY);
});
PREFERS_DARK.addEventListener("change", () => page.panes.graph.repaint());
onDrag(byId("divider"), (event) => setCodeWidth(innerWidth - event.clientX));
byId("search").addEventListener("input", openLists);
byId("search").addEventListener("click", openLists);
document.querySelector("main").addEventListener("focusin", closeLists);
document.querySelector("main").addEventListener("pointerdown", () => (byId("open-lists").ariaExpanded = false));
