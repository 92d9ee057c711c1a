// The sizes and the cache of each step. However many there are, a pixel is drawn once.
"use strict";

// The share of the height that is linear, up to the budget. A history above that is drawn to its logarithm.
const LINEAR_SHARE = 0.6;

/**
 * firstStepFrom returns the index of the first step whose history has that many messages or more.
 * @param {Point[]} steps
 * @param {number} length
 */
function firstStepFrom(steps, length) {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle].at < length) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * columns groups the steps in sight, and one on either side, by their pixel.
 * @param {Painter} p
 * @param {Point[]} steps
 */
function columns(p, steps) {
  /** @type {{x: number, steps: Point[]}[]} */
  const groups = [];
  for (const step of steps.slice(Math.max(firstStepFrom(steps, p.from) - 1, 0), firstStepFrom(steps, p.to + 1) + 1)) {
    const x = Math.round(p.x(step.at));
    if (groups.at(-1)?.x !== x) groups.push({ x, steps: [] });
    groups[groups.length - 1].steps.push(step);
  }
  return groups;
}

/** @type {(steps: Point[], value: (step: Point) => number) => number} */
const most = (steps, value) => steps.reduce((top, step) => Math.max(top, value(step)), 0);

/**
 * @param {Painter} p
 * @param {Point[]} steps
 * @param {Point} selected
 * @returns {Marker[]}
 */
function paintSizes(p, steps, selected) {
  const [top, bottom] = [8, p.height - 6];
  const ceiling = most(steps, (s) => Math.max(s.history, s.tokens));
  // A budget that has since been lowered would leave the later views no height.
  const budget = Math.min(selected.budget || Infinity, steps[steps.length - 1].budget || ceiling);
  const bent = ceiling > budget / LINEAR_SHARE;
  /** @type {(tokens: number) => number} */
  const share = (tokens) => !bent ? tokens / Math.max(ceiling, budget)
    : tokens <= budget ? (LINEAR_SHARE * tokens) / budget
    : LINEAR_SHARE + ((1 - LINEAR_SHARE) * Math.log(tokens / budget)) / Math.log(ceiling / budget);
  /** @type {(tokens: number) => number} */
  const y = (tokens) => bottom - share(tokens) * (bottom - top);

  for (const tokens of bent ? [0, budget / 2, ceiling] : [0, budget / 2]) {
    p.rule(y(tokens));
    p.label(compact(tokens), y(tokens));
  }
  p.label(compact(budget), y(budget), selected.budget ? "budget" : "soft");
  if (bent) p.text("soft", "log", GUTTER - 8, (y(budget) + top) / 2, { align: "right", alpha: 0.7 });
  p.clip();

  const groups = columns(p, steps);
  /**
   * A pixel's line passes through its first, least, greatest and last values.
   * @param {"tokens" | "history" | "budget"} field
   */
  const trace = (field) => groups.flatMap(({ x, steps }) => {
    const values = steps.map((step) => step[field]);
    const extremes = values.length > 2 ? [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))] : [];
    return [values[0], ...extremes, values[values.length - 1]].map((value) => [x, y(value)]);
  });
  const view = trace("tokens");
  /** @type {(is: (step: Point) => unknown) => Marker[]} */
  const markers = (is) => groups.flatMap(({ x, steps }) => steps.filter(is).slice(0, 1).map((step) => ({ x, y: y(step.tokens), step })));
  const refolds = markers((s) => s.refold);
  const crowded = refolds.length * 9 > p.width;
  p.line("accent", [[view[0][0], bottom], ...view, [view[view.length - 1][0], bottom]], { alpha: 0.1 });
  p.line("fixed", trace("history"), { width: 1.75 });
  const limit = trace("budget");
  if (selected.budget) p.line("budget", [[GUTTER, limit[0][1]], ...limit, [p.width, limit[limit.length - 1][1]]], { width: 1.25, dash: [5, 4] });
  p.line("accent", view, { width: crowded ? 1 : 1.75, alpha: crowded ? 0.55 : 1 });

  for (const ring of refolds) {
    p.dot("accent", ring.x, ring.y, crowded ? 1.25 : 4);
    if (!crowded) p.dot("card", ring.x, ring.y, 2.25);
  }
  const failures = markers((s) => s.refused);
  for (const cross of failures) p.text("budget", "✕", cross.x, cross.y, { weight: 700 });
  const recalls = markers((s) => s.recall);
  for (const { x, y } of recalls) p.line("summary", [[x, y - 5], [x + 4, y], [x, y + 5], [x - 4, y]]);
  p.cursor(selected.at);
  p.dot("ink", p.x(selected.at), y(selected.tokens), 3.5);
  return [...refolds, ...failures, ...recalls];
}

/**
 * @param {Painter} p
 * @param {Point[]} steps
 * @param {Point} selected
 */
function paintCache(p, steps, selected) {
  const [top, bottom] = [6, p.height - 20];
  const ceiling = most(steps, (s) => s.tokens);
  p.label(compact(ceiling), top);
  p.label("0", bottom - 3);
  p.label("Message", p.height - 7);
  p.clip();
  let left = p.x(0);
  for (const { x, steps: group } of columns(p, steps)) {
    const sent = group.filter((step) => !step.refused);
    const width = Math.min(x - left - (x - left > 3 ? 1 : 0), 24);
    let base = bottom;
    for (const colour of /** @type {const} */ (["read", "written", "plain"])) {
      const height = ((sent.reduce((sum, s) => sum + (colour === "plain" ? s.tokens - s.read - s.written : s[colour]), 0) / sent.length) * (bottom - top)) / ceiling;
      if (height > 0) p.box(colour, x - width, (base -= height), width, height);
    }
    left = x;
  }
  p.rule(bottom);
  p.cursor(selected.at, bottom);

  const rough = Math.max(((p.to - p.from) * 80) / p.width, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * ([1, 2, 5].find((multiple) => multiple * unit >= rough) ?? 10);
  for (let index = Math.ceil(p.from / gap) * gap; p.x(index) < p.width - 20; index += gap) {
    p.text("soft", count(index), p.x(index), p.height - 7, { align: p.x(index) < GUTTER + 20 ? "left" : "center" });
  }
}
