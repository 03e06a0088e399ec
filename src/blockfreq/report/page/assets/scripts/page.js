// Going from place to place: the overview or a function, the lists, and the address.

const MAX_SUGGESTIONS = 3;

class Page {
  entry = null; // the function, or null for the overview
  #viewName = "measured"; // it stays from one function to the next, though some lack that view
  #target = null; // the latest that was asked for
  #loading = Promise.resolve();

  #history = new PageHistory(() => this.panes.block && this.panes.graph.camera.position);
  functions = new FunctionList();
  findings = new FindingList();
  flame = new FlameGraph();
  panes = new FunctionView(
    () => this.#onSelect(),
    () => this.#history.saveViewSoon(),
  );

  /** Show a target, as a new step of the history. */
  async go(target) {
    target = { show: this.#viewName, ...target };
    const isLinked = Boolean(target.block || target.line || target.remark);
    this.#history.addStep(writeAddress(target), isLinked);
    if (await this.#show(target)) this.#history.settle(this.#address());
  }

  /** Show what the address names, as it was left if the history has been there. */
  async followAddress() {
    this.#history.cancelSave();
    const { savedView } = this.#history;
    if ((await this.#show(readAddress())) && savedView) this.panes.graph.camera.position = savedView;
  }

  showView(name) {
    const { detail, block, line } = this.panes;
    if (!block || detail.views.length === 1) return;
    this.#viewName = name;
    this.panes.show(this.entry, detail, name);
    this.panes.mark(block, line);
    this.#history.settle(this.#address());
  }

  showNextView() {
    const { detail, view } = this.panes;
    if (detail) this.showView(cycle(detail.views, detail.views[view], 1).name);
  }

  followCall() {
    const { call } = this.panes;
    if (call?.entry) this.go({ entry: call.entry, isEntry: call.entry === this.entry });
    else if (call) showNotice(`${call.name} is not defined in this page's input.`);
  }

  /** Return whether a block is now selected, and nothing else has been asked for meanwhile. */
  async #show(target) {
    const { entry = null, show = "measured" } = (this.#target = target);
    const isNew = entry !== this.entry || !this.panes.detail;
    const isRedrawn = isNew || show !== this.#viewName;
    [this.entry, this.#viewName] = [entry, show];
    this.#drawFrame(target, isNew);
    if (!entry) return false;

    const detail = isNew ? await this.#load(target) : this.panes.detail;
    if (target !== this.#target || !detail) return false;
    if (isRedrawn) this.panes.show(entry, detail, show);
    const { block, line, problem } = findSelection(detail, this.panes.view, target);
    showNotice([target.problem, problem].filter(Boolean).join(" "));
    this.panes.mark(block, line);
    if (isNew) this.panes.graph.open();
    this.findings.select(target.remark ? [target.remark] : this.panes.selectedRemarks());
    return true;
  }

  /** Draw all that needs no details. */
  #drawFrame({ problem, query, remark }, isNew) {
    const { entry } = this;
    const hadFocus = document.querySelector("main").contains(document.activeElement);
    byId("overview").hidden = Boolean(entry);
    byId("function").hidden = !entry;
    byId("function").classList.toggle("left-out", !entry?.packed && !DATA.server);
    byId("switch").hidden = !entry || !DATA.views.measured;
    byId("home").ariaCurrent = entry ? null : "page";
    document.title = [entry?.name, DATA.title, "blockfreq"].filter(Boolean).join(" · ");
    const similar = query ? searchFunctions(DATA.functions, query).slice(0, MAX_SUGGESTIONS) : [];
    showNotice(problem, ...similar.map((entry) => linkTo({ entry }, "link", functionName(entry))));
    this.functions.select(entry);
    this.findings.select(remark ? [remark] : []);
    closeLists();
    if (!entry) this.panes.detail = this.panes.block = null;
    else if (isNew) {
      this.panes.show(entry, null, null, ...(entry.packed || DATA.server ? [span("loading", "Loading…")] : leftOutExcuse()));
      drawCalls(entry);
    }
    if (hadFocus && (document.activeElement === document.body || !document.activeElement.checkVisibility())) focusPicture();
  }

  /** Requests wait their turn, so that a key that is held down does not queue work on the server. */
  async #load(target) {
    const request = this.#loading.then(() => (target === this.#target ? loadDetail(target.entry) : null));
    this.#loading = request.catch((error) => {
      if (target !== this.#target) return;
      this.panes.show(target.entry, null, null);
      showNotice(error.message);
    });
    return this.#loading;
  }

  #onSelect() {
    showNotice();
    this.findings.select(this.panes.selectedRemarks());
    this.#history.move(this.#address());
  }

  #address() {
    const { detail, block, line } = this.panes;
    const spelled = line && line !== block.line && spellLine(detail, line);
    return writeAddress({ entry: this.entry, block: block.label, line: spelled, show: this.#viewName });
  }
}
