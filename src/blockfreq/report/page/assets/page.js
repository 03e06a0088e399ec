// What is selected, and keeping every pane and the address in step with that.

class Page {
  entry = null; // the function
  detail = null; // null while it is being unpacked, or if the page leaves it out
  block = null;
  line = null;
  #wantsGuess = false;
  #trail = []; // the blocks that were left by following an edge, for finding the way back

  functions = new FunctionList((entry) => this.open(entry));
  findings = new FindingList(({ function: id, index }) =>
    this.open(FUNCTIONS.get(id), (detail) => detail.findings[index]),
  );
  graph = new Graph((id) => this.select(this.detail.blockById.get(id)));
  #source = new SourcePane((line) => this.selectLine(line));
  #ir = new IrPane((block, line) => this.select(block, line));
  #inspector = new Inspector(
    (block) => this.select(block),
    (entry) => this.open(entry),
  );

  /** The index into whatever differs between measurement and guess. */
  get view() {
    return this.#wantsGuess ? this.detail.views.length - 1 : 0;
  }

  /** Show a function. `find` picks a block and a line from its detail. */
  async open(entry, find = () => ({})) {
    const isNew = entry !== this.entry || !this.detail;
    if (isNew) {
      if (this.entry && entry !== this.#addressed()) this.#writeAddress("pushState");
      Object.assign(this, { entry, detail: null, block: null, line: null });
      this.functions.select(entry);
      const detail = entry.packed ? await unpack(entry) : null;
      if (entry !== this.entry) return; // another was chosen meanwhile
      this.detail = detail;
    }
    if (isNew) this.#draw();
    if (!this.detail) return this.#writeAddress("replaceState");
    const { line, block = line?.blocks[0] ?? this.detail.hottest } = find(this.detail);
    if (isNew) this.graph.open(block);
    this.select(block, line);
  }

  select(block, line = block?.line, related = []) {
    if (!block || !this.detail) return;
    Object.assign(this, { block, line });
    this.graph.select(block, related);
    this.#inspector.show(block, this.view);
    this.#source.select(block, line);
    this.#ir.select(block, line);
    this.#writeAddress("replaceState");
  }

  /** Select the hottest block that a line stands for. Asked again, go on to its next block. */
  selectLine(line) {
    const rank = (block) => 100 * (block.line === line) + block.heat[this.view][1];
    const blocks = line.blocks.toSorted((a, b) => rank(b) - rank(a));
    const block = line === this.line ? cycle(blocks, this.block, 1) : blocks[0];
    this.select(block, line, blocks.filter((other) => other !== block));
  }

  showGuess(wantsGuess) {
    if (this.detail?.views.length !== 2) return;
    this.#wantsGuess = wantsGuess;
    this.#draw();
    this.select(this.block, this.line);
  }

  /** Take the likeliest way out. At the end of a trip round a loop, that is its header again. */
  followEdge() {
    const odds = (exit) => exit.odds[this.view][0];
    const exits = this.block.exits.filter((exit) => exit.block && exit.block !== this.block);
    const [likeliest] = exits.toSorted((a, b) => odds(b) - odds(a));
    if (!likeliest) return;
    this.#trail.push(this.block);
    this.select(likeliest.block);
  }

  goBack() {
    const source = this.#cameFrom();
    if (this.#trail.pop() !== source) this.#trail = [];
    this.select(source);
  }

  /** Move to another way out of the branch that led here. */
  moveAcross(step) {
    const siblings = this.#cameFrom()?.exits.flatMap((exit) => exit.block ?? []);
    if (!siblings) return;
    this.#trail.push(this.#cameFrom());
    if (this.#trail.at(-2) === this.#trail.at(-1)) this.#trail.pop();
    this.select(cycle(this.graph.across(siblings), this.block, step));
  }

  /** Show what the address names, or else the hottest function. */
  readAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    const entry = this.#addressed() ?? DATA.functions[0];
    if (!entry) return this.graph.show(null, "The input defines no function.");
    const wantsGuess = address.get("show") === "guess";
    if (wantsGuess !== this.#wantsGuess) this.detail = null; // so that it is drawn afresh
    this.#wantsGuess = wantsGuess;
    this.entry = entry === this.entry ? entry : null; // the history has this step already
    this.open(entry, ({ blocks }) => ({
      block: blocks.find((block) => block.name === address.get("block")),
    }));
  }

  #cameFrom() {
    const { sources } = this.block;
    const last = this.#trail.at(-1);
    return sources.includes(last) ? last : sources.find((source) => source !== this.block);
  }

  #addressed() {
    const address = new URLSearchParams(location.hash.slice(1));
    const namesakes = namesakesOf(address.get("function"));
    return namesakes[Number(address.get("copy") ?? 1) - 1];
  }

  #writeAddress(how) {
    const name = this.entry.symbol ?? this.entry.name;
    const address = new URLSearchParams({ function: name });
    const copy = namesakesOf(name).indexOf(this.entry) + 1;
    if (copy > 1) address.set("copy", copy);
    if (this.block) address.set("block", this.block.name);
    if (this.#wantsGuess) address.set("show", "guess");
    try {
      history[how](null, "", `#${address}`);
    } catch {
      // Inside a notebook's frame there is no address to keep, and the rest works without one.
    }
  }

  #draw() {
    const { entry, detail } = this;
    const view = detail ? this.view : 0;
    this.#drawHeading();
    const leftOut = "This function was left out. To see it, name it with --function.";
    this.graph.show(detail?.views[view], detail ? DATA.noGraph : leftOut);
    this.#inspector.clear();
    this.#source.show(detail, view);
    this.#ir.show(detail, view);

    const isMeasured = detail?.views.length === 2;
    byId("switch").hidden = !DATA.hasProfile;
    byId("show-measured").disabled = !isMeasured;
    byId("show-measured").ariaPressed = isMeasured && view === 0;
    byId("show-guess").ariaPressed = !isMeasured || view === 1;
    document.title = `${entry.name} · ${DATA.title} · blockfreq`;
  }

  #drawHeading() {
    const { entry, detail } = this;
    const facts = [
      entry.calls && (entry.estimated ? `about ${entry.calls}` : entry.calls),
      `${percent(entry)} of all instructions`,
      plural(entry.blocks, "block"),
      ...(entry.flags ?? []),
      entry.place || DATA.modules[entry.module],
    ];
    withTooltip(byId("name"), entry.symbol ?? "").textContent = entry.name;
    byId("facts").textContent = byId("facts").title = facts.filter(Boolean).join(" · ");
    const unplaced = detail?.findings.filter(({ block, line }) => !block && !line) ?? [];
    const notes = detail?.notes.map((note) => element("p", "note", note)) ?? [];
    byId("notes").replaceChildren(...unplaced.map(findingCard), ...notes);
  }
}

/** Static functions of several modules can share a name. They come hottest first. */
function namesakesOf(name) {
  return DATA.functions.filter((entry) => entry.symbol === name || entry.name === name);
}
