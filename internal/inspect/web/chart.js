// The chart as a whole: which messages are in sight, and what the pointer does.
"use strict";

const MIN_MESSAGES_IN_SIGHT = 16;

class Chart {
  #app;
  #range = { from: 0, to: 1 };
  #palette = readPalette();

  constructor(app) {
    this.#app = app;
    for (const canvas of [byId("sizes"), byId("cache")]) {
      const pick = (event) => app.pick(this.#stepAt(event));
      canvas.onpointerdown = (event) => {
        canvas.setPointerCapture(event.pointerId);
        pick(event);
      };
      canvas.onpointermove = (event) => {
        if (canvas.hasPointerCapture(event.pointerId)) pick(event);
        const step = this.#stepAt(event);
        this.#tip(event, describeStep(app.run.steps[step], step));
      };
    }
    const pyramid = byId("pyramid");
    pyramid.onpointermove = (event) => {
      const target = this.#targetAt(event);
      pyramid.style.cursor = target ? "pointer" : "default";
      this.#tip(event, target?.tip);
    };
    pyramid.onclick = (event) => {
      const target = this.#targetAt(event);
      if (target) location.hash = target.link;
    };
    for (const canvas of document.querySelectorAll("canvas")) {
      canvas.onpointerleave = (event) => this.#tip(event);
      canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    }
    new ResizeObserver(() => this.paint()).observe(pyramid);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.recolour());
  }

  recolour() {
    this.#palette = readPalette();
    this.paint();
  }

  paint() {
    const { run, step, view } = this.#app;
    if (!run?.steps[step] || byId("dashboard").hidden) return;
    const painter = (id) => new Painter(byId(id), this.#palette, this.#range);
    paintSizes(painter("sizes"), run.steps, run.steps[step]);
    paintCache(painter("cache"), run.steps, run.steps[step]);
    paintPyramid(painter("pyramid"), this.#app);
    if (view) showBands(this.#app);
  }

  // show brings a span of messages into sight, as nearly as the history allows.
  show(from, to) {
    // A margin keeps the last step clear of the edge.
    const end = this.#app.run.messages * 1.008;
    const length = Math.min(Math.max(to - from, MIN_MESSAGES_IN_SIGHT), end);
    from = clamp((from + to - length) / 2, 0, end - length);
    this.#range = { from, to: from + length };
    this.paint();
  }

  fit() {
    this.show(0, 2 * this.#app.run.messages);
  }

  zoom(factor, around = this.#app.run.steps[this.#app.step].at) {
    const { from, to } = this.#range;
    around = clamp(around, from, to);
    this.show(around - (around - from) / factor, around + (to - around) / factor);
  }

  // follow moves as little as it takes to have a message in sight.
  follow(index) {
    const { from, to } = this.#range;
    const margin = (to - from) / 10;
    const shift = index < from ? index - from - margin : index > to ? index - to + margin : 0;
    this.show(from + shift, to + shift);
  }

  #messageAt({ offsetX, target }) {
    const { from, to } = this.#range;
    return from + clamp((offsetX - GUTTER) / (target.clientWidth - GUTTER), 0, 1) * (to - from);
  }

  #stepAt(event) {
    const { steps } = this.#app.run;
    const index = this.#messageAt(event);
    const after = Math.min(firstStepFrom(steps, index), steps.length - 1);
    return after > 0 && index - steps[after - 1].at < steps[after].at - index ? after - 1 : after;
  }

  // targetAt returns the node or the message under the pointer, if there is one.
  #targetAt(event) {
    const app = this.#app;
    const rows = pyramidRows(app.run, app.view, event.target.clientHeight);
    const index = Math.floor(this.#messageAt(event));
    if (event.offsetX < GUTTER || index >= app.run.messages || event.offsetY > rows.floor + MESSAGE_ROW_PIXELS) return null;
    if (event.offsetY >= rows.floor) return { tip: `Message ${count(index)}`, link: app.link({ tab: "history", message: index }) };
    const under = (node) => rows.holds(node.level, event.offsetY) && covers(node, index);
    const shown = rows.inView.find(under);
    const node = shown ?? app.run.pyramid.find(under);
    return node && { tip: `${nameOf(node)}\n${spanOfNode(node)}\n${shown ? "In view" : "Not in view"} at this step`, link: app.linkToNode(node) };
  }

  #wheel(event) {
    const { from, to } = this.#range;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(-clamp(event.deltaY, -50, 50) / 100), this.#messageAt(event));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      const shift = ((event.deltaX || event.deltaY) / event.target.clientWidth) * (to - from);
      this.show(from + shift, to + shift);
    } else {
      return;
    }
    event.preventDefault();
  }

  #tip({ clientX, clientY }, text) {
    const tip = Object.assign(byId("tip"), { hidden: !text, textContent: text });
    const frame = byId("chart").getBoundingClientRect();
    const x = clientX - frame.left;
    tip.style.left = `${Math.max(x > frame.width / 2 ? x - tip.offsetWidth - 14 : x + 14, 0)}px`;
    tip.style.top = `${clientY - frame.top + 14}px`;
  }
}
