// Drawing on one canvas of the chart. All of them put a message at the same x.
"use strict";

// GUTTER matches --gutter.
const GUTTER = 58;

/** @type {Colour[]} */
const COLOURS = ["card", "well", "rule", "ink", "soft", "on-fill", "on-digest", "accent", "summary", "digest", "raw", "fixed", "budget", "read", "written", "plain"];

function readPalette() {
  const probe = document.body.appendChild(h("span"));
  const palette = Object.fromEntries(COLOURS.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  }));
  palette.font = getComputedStyle(probe).fontFamily;
  probe.remove();
  return palette;
}

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Record<string, string>} palette
   * @param {Sight} sight
   */
  constructor(canvas, palette, { from, to }) {
    this.palette = palette;
    this.from = from;
    this.to = to;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineJoin = "round";
    this.context.textBaseline = "middle";
  }

  /** @type {(index: number) => number} */
  x = (index) => GUTTER + ((index - this.from) / (this.to - this.from)) * (this.width - GUTTER);
  /**
   * within is x, kept to the plot.
   * @type {(index: number) => number}
   */
  within = (index) => clamp(this.x(index), GUTTER, this.width);

  // clip keeps all further drawing out of the gutter.
  clip() {
    this.context.beginPath();
    this.context.rect(GUTTER, 0, this.width, this.height);
    this.context.clip();
  }

  /** @type {(colour: Colour, alpha: number) => CanvasRenderingContext2D} */
  #begin(colour, alpha) {
    const c = this.context;
    c.fillStyle = c.strokeStyle = this.palette[colour];
    c.globalAlpha = alpha;
    c.beginPath();
    return c;
  }

  /**
   * shape fills the path that trace draws or, given a width, strokes it.
   * @type {(colour: Colour, trace: (c: CanvasRenderingContext2D) => void, style?: Stroke) => void}
   */
  shape(colour, trace, { alpha = 1, width = 0, dash = [] } = {}) {
    const c = this.#begin(colour, alpha);
    trace(c);
    c.setLineDash(dash);
    c.lineWidth = width || 1;
    if (width) c.stroke();
    else c.fill();
  }

  /** @type {(colour: Colour, x: number, y: number, width: number, height: number, style?: Stroke) => void} */
  box(colour, x, y, width, height, style = {}) {
    this.shape(colour, (c) => c.roundRect(x, y, width, height, style.radius ?? 0), style);
  }

  /** @type {(colour: Colour, points: number[][], style?: Stroke) => void} */
  line(colour, points, style) {
    this.shape(colour, (c) => points.forEach(([x, y]) => c.lineTo(x, y)), style);
  }

  /** @type {(colour: Colour, x: number, y: number, radius: number) => void} */
  dot(colour, x, y, radius) {
    this.shape(colour, (c) => c.arc(x, y, radius, 0, 2 * Math.PI));
  }

  /** @type {(colour: Colour, text: string, x: number, y: number, style?: {align?: CanvasTextAlign, weight?: number, alpha?: number}) => void} */
  text(colour, text, x, y, { align = "center", weight = 400, alpha = 1 } = {}) {
    const c = this.#begin(colour, alpha);
    c.font = `${weight} 11px ${this.palette.font}`;
    c.textAlign = align;
    c.fillText(text, x, y);
  }

  /** @type {(text: string, y: number, colour?: Colour) => void} */
  label(text, y, colour = "soft") {
    this.text(colour, text, GUTTER - 8, y, { align: "right" });
  }

  /** @param {number} y */
  rule(y) {
    y = Math.round(y) + 0.5;
    this.line("rule", [[GUTTER, y], [this.width, y]], { width: 1 });
  }

  /** @param {number} index */
  cursor(index, bottom = this.height) {
    const x = Math.min(Math.round(this.x(index)), this.width - 1) + 0.5;
    this.line("ink", [[x, 0], [x, bottom]], { width: 1, alpha: 0.7 });
  }
}
