// Panning and zooming the graph.

const MAX_SCALE = 3;
const MAX_FIT = 1.25;
const READABLE_SCALE = 0.85;
const MIN_FIRST_FIT = 0.6; // a graph that would be smaller than this opens at its hot spot
const FAR_SCALE = 0.3;
const DRAG_DISTANCE = 4; // less is a click by an unsteady hand

class Camera {
  #svg = byId("graph");
  #minimap;
  #onMove;
  #frame = null; // of the whole graph, in its own units
  #boxes = []; // what the minimap shows: [rectangle, colour]
  #x = 0; // the point of the graph that is in the middle of the pane
  #y = 0;
  #scale = 1;

  /** `onClick` gets the element under a press that did not turn into a drag. */
  constructor(onClick, onMove) {
    this.#onMove = onMove;
    this.#watchPointer(onClick);
    this.#svg.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.#minimap = new Minimap((across, down) => {
      const { left, top, right, bottom } = this.#frame;
      this.#x = left + across * (right - left);
      this.#y = top + down * (bottom - top);
      this.#apply();
    });
    new ResizeObserver(() => this.#apply()).observe(byId("stage"));
  }

  get position() {
    return [this.#x, this.#y, this.#scale];
  }

  set position(position) {
    [this.#x, this.#y, this.#scale] = position;
    this.#apply();
  }

  setScene(frame, boxes) {
    this.#frame = frame;
    this.#boxes = boxes;
    this.#apply();
  }

  /** Show the whole graph if that leaves it readable, or else the surroundings of `box`. */
  open(box) {
    this.fit();
    if (box && this.#scale < MIN_FIRST_FIT) this.#centre(box, READABLE_SCALE);
  }

  fit() {
    if (!this.#frame) return;
    const { left, top, right, bottom } = this.#frame;
    const box = { x: left, y: top, width: right - left, height: bottom - top };
    this.#centre(box, this.#fitScale());
  }

  /** Move only if `box` is not wholly in sight. */
  reveal(box) {
    const sight = this.#sight();
    const isInside = (start, length) =>
      box[start] >= sight[start] && box[start] + box[length] <= sight[start] + sight[length];
    if (!isInside("x", "width") || !isInside("y", "height")) this.#centre(box, this.#scale);
  }

  /** Zoom about a point that is given in pixels from the middle of the pane. */
  zoom(factor, across = 0, down = 0) {
    if (!this.#frame) return;
    const scale = clamp(this.#scale * factor, this.#fitScale() / 2, MAX_SCALE);
    this.#x += across / this.#scale - across / scale;
    this.#y += down / this.#scale - down / scale;
    this.#scale = scale;
    this.#apply();
  }

  pan(across, down) {
    this.#x += across / this.#scale;
    this.#y += down / this.#scale;
    this.#apply();
  }

  #fitScale() {
    const { left, top, right, bottom } = this.#frame;
    const { width, height } = this.#svg.getBoundingClientRect();
    return Math.min(width / (right - left), height / (bottom - top), MAX_FIT) || 1;
  }

  /** Put `box` in the middle, or as near as leaves no needless space beyond the graph's edge. */
  #centre(box, scale) {
    this.#scale = scale;
    const { left, top, right, bottom } = this.#frame;
    const { width, height } = this.#sight();
    const within = (wish, low, high, span) =>
      high - low <= span ? (low + high) / 2 : clamp(wish, low + span / 2, high - span / 2);
    this.#x = within(box.x + box.width / 2, left, right, width);
    this.#y = within(box.y + box.height / 2, top, bottom, height);
    this.#apply();
  }

  #sight() {
    const pane = this.#svg.getBoundingClientRect();
    const [width, height] = [pane.width / this.#scale, pane.height / this.#scale];
    return { x: this.#x - width / 2, y: this.#y - height / 2, width, height };
  }

  #apply() {
    if (!this.#frame) return this.#minimap.hide();
    const { left, top, right, bottom } = this.#frame;
    this.#x = clamp(this.#x, left, right);
    this.#y = clamp(this.#y, top, bottom);
    const sight = this.#sight();
    const transform = `scale(${this.#scale}) translate(${-sight.x} ${-sight.y})`;
    byId("scene").setAttribute("transform", transform);
    this.#svg.classList.toggle("far", this.#scale < FAR_SCALE);
    if (this.#scale < this.#fitScale() * 1.3) this.#minimap.hide();
    else this.#minimap.draw(this.#frame, this.#boxes, sight);
    this.#onMove();
  }

  #onWheel(event) {
    event.preventDefault();
    const pane = this.#svg.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    const speed = event.ctrlKey ? 0.01 : 0.002; // a pinch comes as small steps, with Ctrl
    const across = event.clientX - pane.x - pane.width / 2;
    const down = event.clientY - pane.y - pane.height / 2;
    this.zoom(Math.exp(-clamp(pixels * speed, -0.4, 0.4)), across, down);
  }

  #watchPointer(onClick) {
    const svg = this.#svg;
    let last = null;
    svg.addEventListener("pointerdown", (event) => {
      if (event.button === 0) last = event;
    });
    svg.addEventListener("pointermove", (event) => {
      if (event.pointerId !== last?.pointerId || !event.buttons) return;
      const [across, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
      if (!svg.classList.contains("dragging") && Math.hypot(across, down) < DRAG_DISTANCE) return;
      svg.classList.add("dragging");
      svg.setPointerCapture(event.pointerId); // which also makes the click land on the background
      this.pan(across, down);
      last = event;
    });
    svg.addEventListener("lostpointercapture", () => svg.classList.remove("dragging"));
    svg.addEventListener("pointerup", () => (last = null));
    svg.addEventListener("click", ({ target }) => onClick(target));
  }
}
