// Which part of the world the map shows, and from which side.

const AXIS_NAMES = "xyz";
/** The axes that run across and along the map. */
const PLANES = [[0, 1], [0, 2], [1, 2]];
/** Enough positions to judge the shape of a world by. */
const SURVEY_SIZE = 20000;
/** The share of positions at each end of an axis that may be strays, such as a parked actor. */
const STRAYS = 0.02;

/** The range of `points` along each axis, without those that are far from all the rest. */
function usualRanges(points) {
  const stride = Math.ceil(points.length / SURVEY_SIZE);
  const survey = points.filter((_, index) => index % stride === 0);
  return [0, 1, 2].map((axis) => {
    const sorted = Float64Array.from(survey, (point) => point[axis]).sort();
    const skipped = Math.floor(sorted.length * STRAYS);
    const low = sorted[skipped];
    const high = sorted.at(-1 - skipped);
    const near = sorted.filter((part) => part >= low - (high - low) && part <= high + (high - low));
    return { low: near[0], high: near.at(-1) };
  });
}

/** The range of all of `points` along each axis. */
function wholeRanges(points) {
  return [0, 1, 2].map((axis) => ({
    low: points.reduce((low, point) => Math.min(low, point[axis]), Infinity),
    high: points.reduce((high, point) => Math.max(high, point[axis]), -Infinity),
  }));
}

/** The index of the plane that leaves out the axis of least spread, which is taken to be up. */
function groundPlane(ranges) {
  const spreads = ranges.map(({ low, high }) => high - low);
  const up = spreads.lastIndexOf(Math.min(...spreads));
  return PLANES.findIndex((axes) => !axes.includes(up));
}

class Camera {
  /** Starts with all of `ranges` in view. A `zoom` is relative to that, so it survives resizing. */
  constructor(canvas, ranges, plane, isGround) {
    this.canvas = canvas;
    this.axes = PLANES[plane];
    // Seen from above with y up and x to the right, z runs down the screen in right-handed axes.
    this.runsDown = isGround && !this.axes.includes(1);
    this.centre = this.axes.map((axis) => ranges[axis].low / 2 + ranges[axis].high / 2);
    this.spans = this.axes.map((axis) => ranges[axis].high - ranges[axis].low);
    if (this.spans.every((span) => span === 0)) this.spans = [10, 10];
    this.zoom = 1;
    this.measure();
  }

  /** Takes up the canvas's size and the zoom. */
  measure() {
    this.size = [this.canvas.clientWidth, this.canvas.clientHeight];
    const fitted = 0.88 * Math.min(this.size[0] / this.spans[0], this.size[1] / this.spans[1]);
    const scale = fitted * this.zoom;
    /** Pixels to a unit of the world, across and down. */
    this.scales = [scale, this.runsDown ? scale : -scale];
  }

  /** `side` is 0 for across the screen and 1 for down it. */
  toPixel(side, coordinate) {
    return this.size[side] / 2 + (coordinate - this.centre[side]) * this.scales[side];
  }

  toWorld(side, pixel) {
    return this.centre[side] + (pixel - this.size[side] / 2) / this.scales[side];
  }

  project(point) {
    return this.axes.map((axis, side) => this.toPixel(side, point[axis]));
  }

  pan(pixels) {
    this.centre = this.centre.map((coordinate, side) => coordinate - pixels[side] / this.scales[side]);
  }

  /** Keeps what is at the pixel `fixed` in its place. */
  zoomBy(factor, fixed = this.size.map((length) => length / 2)) {
    const held = fixed.map((pixel, side) => this.toWorld(side, pixel));
    this.zoom *= factor;
    this.measure();
    this.pan(fixed.map((pixel, side) => pixel - this.toPixel(side, held[side])));
  }
}
