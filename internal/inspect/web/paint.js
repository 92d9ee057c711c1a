// Drawing on one canvas of the chart. All of them put a message at the same x.
"use strict";

// GUTTER matches --gutter.
const GUTTER = 58;

function readPalette() {
  const probe = document.body.appendChild(h("span"));
  const names = ["card", "well", "rule", "ink", "soft", "on-fill", "on-digest", "accent", "summary", "digest", "raw", "fixed", "budget", "read", "written", "plain"];
  const palette = Object.fromEntries(names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  }));
  palette.font = getComputedStyle(probe).fontFamily;
  probe.remove();
  return palette;
}

class Painter {
  constructor(canvas, palette, { from, to }) {
    Object.assign(this, { palette, from, to, width: canvas.clientWidth, height: canvas.clientHeight });
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineJoin = "round";
    this.context.textBaseline = "middle";
  }

  x = (index) => GUTTER + ((index - this.from) / (this.to - this.from)) * (this.width - GUTTER);
  // within is x, kept to the plot.
  within = (index) => clamp(this.x(index), GUTTER, this.width);

  // clip keeps all further drawing out of the gutter.
  clip() {
    this.context.beginPath();
    this.context.rect(GUTTER, 0, this.width, this.height);
    this.context.clip();
  }

  #begin(colour, alpha) {
    const c = this.context;
    c.fillStyle = c.strokeStyle = this.palette[colour];
    c.globalAlpha = alpha;
    c.beginPath();
    return c;
  }

  // shape fills the path that trace draws or, given a width, strokes it.
  shape(colour, trace, { alpha = 1, width = 0, dash = [] } = {}) {
    const c = this.#begin(colour, alpha);
    trace(c);
    c.setLineDash(dash);
    c.lineWidth = width || 1;
    if (width) c.stroke();
    else c.fill();
  }

  box(colour, x, y, width, height, { radius = 0, ...style } = {}) {
    this.shape(colour, (c) => c.roundRect(x, y, width, height, radius), style);
  }

  line(colour, points, style) {
    this.shape(colour, (c) => points.forEach(([x, y]) => c.lineTo(x, y)), style);
  }

  text(colour, text, x, y, { align = "center", weight = 400, alpha = 1 } = {}) {
    const c = this.#begin(colour, alpha);
    c.font = `${weight} 11px ${this.palette.font}`;
    c.textAlign = align;
    c.fillText(text, x, y);
  }

  label(text, y, colour = "soft") {
    this.text(colour, text, GUTTER - 8, y, { align: "right" });
  }

  rule(y, colour = "rule", style = { width: 1 }) {
    y = Math.round(y) + 0.5;
    this.line(colour, [[GUTTER, y], [this.width, y]], style);
  }

  cursor(index, bottom = this.height) {
    const x = Math.min(Math.round(this.x(index)), this.width - 1) + 0.5;
    this.line("ink", [[x, 0], [x, bottom]], { width: 1, alpha: 0.7 });
  }
}
