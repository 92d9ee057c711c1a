// The chart as a whole: which messages are in sight, and what the pointer does.
"use strict";

const MIN_MESSAGES_IN_SIGHT = 16;
// A marker takes the pointer from this far away, though other steps are nearer.
const SNAP_PIXELS = 7;
const TIP_GAP_PIXELS = 14;

class Chart {
  #app;
  /**
   * zoomed is unset while all is in sight, and then that grows with the conversation.
   * @type {Sight | undefined}
   */
  #zoomed;
  /** @type {Marker[]} */
  #markers = [];
  #palette = readPalette();
  #bands = { view: /** @type {View | undefined} */ (undefined), width: 0 };

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    for (const canvas of [byId("sizes"), byId("cache")]) {
      canvas.onpointerdown = (event) => {
        canvas.setPointerCapture(event.pointerId);
        app.pick(this.#stepAt(event));
      };
      canvas.onpointermove = (event) => {
        const step = this.#stepAt(event);
        if (canvas.hasPointerCapture(event.pointerId)) app.pick(step);
        this.#tip(event, app.run && describeStep(app.run.steps[step], step));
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
      if (target) app.address.go(target.changes);
    };
    for (const canvas of document.querySelectorAll("canvas")) {
      canvas.onpointerleave = (event) => this.#tip(event);
      canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    }
    new ResizeObserver(() => this.paint()).observe(pyramid);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.recolour());
  }

  // A margin keeps the last step clear of the edge.
  get #end() {
    return (this.#app.run?.messages ?? 1) * 1.008;
  }

  get #sight() {
    return this.#zoomed ?? { from: 0, to: this.#end };
  }

  recolour() {
    this.#palette = readPalette();
    this.paint();
  }

  paint() {
    const { run, step, view, address, search } = this.#app;
    if (!run || !view || byId("dashboard").hidden) return;
    const point = run.steps[step];
    /** @param {"sizes" | "cache" | "pyramid"} id */
    const painter = (id) => new Painter(byId(id), this.#palette, this.#sight);
    this.#markers = paintSizes(painter("sizes"), run.steps, point);
    paintCache(painter("cache"), run.steps, point);
    paintPyramid(painter("pyramid"), run, view, point, address.place, search.found?.hits ?? []);
    const width = byId("bands").clientWidth;
    if (view !== this.#bands.view || width !== this.#bands.width) showBands(address, view, point);
    this.#bands = { view, width };
  }

  /**
   * show brings a span of messages into sight, as nearly as the history allows.
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const length = Math.max(to - from, MIN_MESSAGES_IN_SIGHT);
    const start = clamp((from + to - length) / 2, 0, this.#end - length);
    this.#zoomed = length < this.#end ? { from: start, to: start + length } : undefined;
    const { run, step } = this.#app;
    const at = run?.steps[step]?.at ?? start;
    // A new step would bring the chart back from where the reader has taken it.
    if (this.#zoomed && (at < start || at > start + length)) this.#app.stay();
    this.paint();
  }

  fit() {
    this.#zoomed = undefined;
    this.paint();
  }

  /** @param {number} factor */
  zoom(factor, around = this.#app.run?.steps[this.#app.step].at ?? 0) {
    const { from, to } = this.#sight;
    around = clamp(around, from, to);
    this.show(around - (around - from) / factor, around + (to - around) / factor);
  }

  /**
   * follow moves as little as it takes to have a message in sight.
   * @param {number} index
   */
  follow(index) {
    const { from, to } = this.#sight;
    const margin = (to - from) / 10;
    const shift = index < from ? index - from - margin : index > to ? index - to + margin : 0;
    if (shift && this.#zoomed) this.show(from + shift, to + shift);
  }

  /** @param {MouseEvent} event */
  #messageAt({ offsetX }) {
    const { from, to } = this.#sight;
    return from + clamp((offsetX - GUTTER) / (byId("sizes").clientWidth - GUTTER), 0, 1) * (to - from);
  }

  /** @param {MouseEvent} event */
  #stepAt(event) {
    const steps = this.#app.run?.steps ?? [];
    /** @param {Marker} marker */
    const distance = ({ x, y }) => Math.hypot(x - event.offsetX, y - event.offsetY);
    const [marker] = this.#markers.filter((m) => distance(m) <= SNAP_PIXELS).sort((a, b) => distance(a) - distance(b));
    if (marker && event.target === byId("sizes") && steps.includes(marker.step)) return steps.indexOf(marker.step);
    const index = this.#messageAt(event);
    const after = Math.min(firstStepFrom(steps, index), steps.length - 1);
    return after > 0 && index - steps[after - 1].at < steps[after].at - index ? after - 1 : after;
  }

  /**
   * targetAt returns the node or the message under the pointer, if there is one.
   * @param {MouseEvent} event
   * @returns {{tip: string, changes: Changes} | undefined}
   */
  #targetAt(event) {
    const { run, view } = this.#app;
    if (!run) return undefined;
    const rows = pyramidRows(run, view, byId("pyramid").clientHeight);
    const index = Math.floor(this.#messageAt(event));
    if (event.offsetX < GUTTER || index >= run.messages || event.offsetY > rows.floor + MESSAGE_ROW_PIXELS) return undefined;
    if (event.offsetY >= rows.floor) return { tip: `Message ${count(index)}`, changes: { tab: "history", message: index } };
    /** @param {PyramidNode} node */
    const under = (node) => rows.holds(node.level, event.offsetY) && covers(node, index);
    const shown = rows.inView.find(under);
    const node = shown ?? run.pyramid.find(under);
    return node && { tip: `${nameOf(node)}\n${spanOfNode(node)}\n${shown ? "In view" : "Not in view"} at this step`, changes: toNode(node) };
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { from, to } = this.#sight;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(-clamp(event.deltaY, -50, 50) / 100), this.#messageAt(event));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      const shift = ((event.deltaX || event.deltaY) / byId("sizes").clientWidth) * (to - from);
      if (this.#zoomed) this.show(from + shift, to + shift);
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * @param {MouseEvent} event
   * @param {string} [text]
   */
  #tip({ clientX, clientY }, text) {
    const tip = Object.assign(byId("tip"), { hidden: !text, textContent: text });
    const frame = byId("chart").getBoundingClientRect();
    const x = clientX - frame.left;
    const beside = x > frame.width / 2 ? x - tip.offsetWidth - TIP_GAP_PIXELS : x + TIP_GAP_PIXELS;
    tip.style.left = `${clamp(beside, 0, frame.width - tip.offsetWidth - 2)}px`;
    tip.style.top = `${clientY - frame.top + TIP_GAP_PIXELS}px`;
  }
}
