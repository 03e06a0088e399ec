// The small picture of the whole graph that shows which part of it is in sight.

const MINIMAP_SIZE = { width: 110, height: 150, least: 24 };

class Minimap {
  #canvas = byId("minimap");

  /** `onPoint` gets a point that is dragged to, as parts of the graph's width and height. */
  constructor(onPoint) {
    const canvas = this.#canvas;
    onDrag(canvas, (event) => onPoint(event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight));
  }

  hide() {
    this.#canvas.hidden = true;
  }

  /** `boxes` are pairs of a rectangle and a colour. All is in the graph's own units. */
  draw({ left, top, right, bottom }, boxes, sight) {
    const [fullWidth, fullHeight] = [right - left, bottom - top];
    const scale = Math.min(MINIMAP_SIZE.width / fullWidth, MINIMAP_SIZE.height / fullHeight);
    const width = Math.max(fullWidth * scale, MINIMAP_SIZE.least);
    const height = Math.max(fullHeight * scale, MINIMAP_SIZE.least);
    const canvas = this.#canvas;
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio, hidden: false });
    const shrink = (box) => [
      ((box.x - left) / fullWidth) * width,
      ((box.y - top) / fullHeight) * height,
      Math.max((box.width / fullWidth) * width, 2),
      Math.max((box.height / fullHeight) * height, 2),
    ];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    for (const [box, colour] of boxes) {
      context.fillStyle = colour;
      context.fillRect(...shrink(box));
    }
    context.strokeStyle = getComputedStyle(canvas).color;
    context.strokeRect(...shrink(sight));
  }
}
