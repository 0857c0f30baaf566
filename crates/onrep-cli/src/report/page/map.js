// The map. It draws only positions that the recording has, and never one between two samples.

const DOT_RADIUS = 3.5;
/** How near a click must be to an actor, and how far a press may move and still be a click. */
const PICK_DISTANCE = 14;
const DRAG_DISTANCE = 4;
const GRID_PIXELS = 70;
/** How far back the selected actor's trail goes. Longer, it would be a scribble on a thinned page. */
const TRAIL_TIME = 10 * SECOND;

class WorldMap {
  #canvas = byId("map");
  #hiddenTypes = new Set();
  /** The text of the legend's count for each type that has positions. */
  #counts = new Map();
  /** What was drawn last, as `{ life, point, pixel }`. */
  #dots = [];
  #camera = null;

  constructor(recording, view) {
    this.recording = recording;
    this.view = view;
    const placed = recording.lives.filter((life) => life.tracks[PLACE]);
    const points = placed.flatMap((life) => life.tracks[PLACE].map((change) => change.value)).filter(Boolean);
    if (points.length === 0) {
      for (const id of ["map", "plane", "zoom-in", "zoom-out", "fit"]) byId(id).hidden = true;
      byId("no-map").hidden = false;
      return;
    }
    this.#addControls(usualRanges(points));
    this.#addLegend(new Set(placed.map((life) => life.type)));
    this.#followPointer();
    new ResizeObserver(() => view.redraw()).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => view.redraw());
  }

  #addControls(ranges) {
    const plane = byId("plane");
    const ground = groundPlane(ranges);
    const frame = (ranges) => {
      this.#camera = new Camera(this.#canvas, ranges, plane.selectedIndex, plane.selectedIndex === ground);
      this.view.redraw();
    };
    for (const axes of PLANES) {
      plane.append(element("option", {}, axes.map((axis) => AXIS_NAMES[axis]).join(" and ")));
    }
    plane.selectedIndex = ground;
    plane.onchange = () => frame(ranges);
    byId("fit").onclick = () => frame(this.#dots.length ? wholeRanges(this.#dots.map((dot) => dot.point)) : ranges);
    byId("zoom-in").onclick = () => this.#zoom(1.5);
    byId("zoom-out").onclick = () => this.#zoom(1 / 1.5);
    frame(ranges);
  }

  #addLegend(types) {
    for (const type of types) {
      const box = element("input", { type: "checkbox", checked: true });
      box.onchange = () => {
        if (box.checked) this.#hiddenTypes.delete(type);
        else this.#hiddenTypes.add(type);
        this.view.redraw();
      };
      const count = element("span", { className: "quiet" });
      this.#counts.set(type, count);
      byId("legend").append(element("label", {}, box, " ", swatch(type), type.name, " ", count));
    }
  }

  #followPointer() {
    const canvas = this.#canvas;
    const pixelOf = (event) => [event.offsetX, event.offsetY];
    let press = null;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      press = { pixel: pixelOf(event), isDrag: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const pixel = pixelOf(event);
      const near = this.#nearest(pixel);
      canvas.title = near ? `${near.type.name} ${near.id}` : "";
      if (!press) return;
      const moved = pixel.map((part, side) => part - press.pixel[side]);
      if (!press.isDrag && Math.hypot(...moved) < DRAG_DISTANCE) return;
      press = { pixel, isDrag: true };
      this.#camera.pan(moved);
      this.view.redraw();
    };
    canvas.onpointerup = (event) => {
      if (press && !press.isDrag) this.view.select(this.#nearest(pixelOf(event))?.id ?? null);
      press = null;
    };
    canvas.onpointercancel = () => (press = null);
    // A pinch on a trackpad arrives as a wheel with Ctrl. A plain wheel is left to scroll the page.
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100), pixelOf(event));
    };
  }

  #zoom(factor, fixed) {
    this.#camera.zoomBy(factor, fixed);
    this.view.redraw();
  }

  #nearest([x, y]) {
    let nearest = null;
    let least = PICK_DISTANCE;
    for (const { life, pixel } of this.#dots) {
      const distance = Math.hypot(pixel[0] - x, pixel[1] - y);
      if (distance < least) {
        nearest = life;
        least = distance;
      }
    }
    return nearest;
  }

  draw(alive) {
    const camera = this.#camera;
    if (!camera) return;
    camera.measure();
    this.#placeDots(alive);

    this.#canvas.width = camera.size[0] * devicePixelRatio;
    this.#canvas.height = camera.size[1] * devicePixelRatio;
    const context = this.#canvas.getContext("2d");
    const ink = getComputedStyle(this.#canvas).color;
    context.scale(devicePixelRatio, devicePixelRatio);
    this.#drawGrid(context, ink);
    for (const { life, pixel } of this.#dots) {
      context.fillStyle = colourOf(life.type);
      context.beginPath();
      context.arc(...pixel, DOT_RADIUS, 0, 2 * Math.PI);
      context.fill();
    }
    const selected = this.#dots.find((dot) => dot.life.id === this.view.selected);
    if (selected) this.#drawSelection(context, ink, selected);
  }

  #placeDots(alive) {
    const counts = new Map();
    this.#dots = [];
    for (const life of alive) {
      const point = life.value(PLACE, this.view.time);
      if (!point) continue;
      counts.set(life.type, (counts.get(life.type) ?? 0) + 1);
      if (!this.#hiddenTypes.has(life.type)) this.#dots.push({ life, point, pixel: this.#camera.project(point) });
    }
    for (const [type, text] of this.#counts) text.textContent = grouped(counts.get(type) ?? 0);
  }

  #drawGrid(context, ink) {
    const camera = this.#camera;
    const [width, height] = camera.size;
    const least = GRID_PIXELS / camera.scales[0];
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.font = "11px system-ui, sans-serif";
    for (const side of [0, 1]) {
      const first = Math.ceil(Math.min(camera.toWorld(side, 0), camera.toWorld(side, camera.size[side])) / step);
      // Lines are counted, since far from the origin adding a step may change nothing.
      for (let line = 0; line <= camera.size[side] / GRID_PIXELS; line++) {
        const coordinate = (first + line) * step;
        const pixel = Math.round(camera.toPixel(side, coordinate));
        const label = String(Number(coordinate.toPrecision(12)));
        context.fillStyle = "#8883";
        if (side === 0) context.fillRect(pixel, 0, 1, height);
        else context.fillRect(0, pixel, width, 1);
        context.fillStyle = "#888";
        // A label that the edge cut short would read as another number.
        const fits = pixel >= 0 && pixel + 3 + context.measureText(label).width <= width;
        if (side === 0 && fits) context.fillText(label, pixel + 3, height - 4);
        if (side === 1 && pixel < height - 16) context.fillText(label, 3, pixel - 3);
      }
    }
    const [across, along] = camera.axes.map((axis) => AXIS_NAMES[axis]);
    context.fillStyle = ink;
    context.textAlign = "right";
    context.fillText(`${across} →   ${along} ${camera.runsDown ? "↓" : "↑"}`, width - 6, 14);
  }

  #drawSelection(context, ink, { life, pixel }) {
    const track = life.tracks[PLACE];
    const countUntil = (time) => countWhile(track, (change) => change.at <= time);
    const first = Math.max(0, countUntil(this.view.time - TRAIL_TIME) - 1);
    context.strokeStyle = ink;
    context.globalAlpha = 0.45;
    context.beginPath();
    for (const { value } of track.slice(first, countUntil(this.view.time))) {
      if (value) context.lineTo(...this.#camera.project(value));
    }
    context.stroke();

    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.beginPath();
    context.arc(...pixel, DOT_RADIUS + 4, 0, 2 * Math.PI);
    context.stroke();
  }
}
