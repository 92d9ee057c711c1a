// The sizes and the cache of each step. However many there are, a pixel is drawn once.
"use strict";

// The share of the height that is linear, up to the budget. A history above that is drawn to its logarithm.
const LINEAR_SHARE = 0.6;

// firstStepFrom returns the index of the first step whose history has that many messages or more.
function firstStepFrom(steps, length) {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle].at < length) low = middle + 1;
    else high = middle;
  }
  return low;
}

// columns groups the steps in sight, and one on either side, by their pixel.
function columns(p, steps) {
  const groups = [];
  for (const step of steps.slice(Math.max(firstStepFrom(steps, p.from) - 1, 0), firstStepFrom(steps, p.to + 1) + 1)) {
    const x = Math.round(p.x(step.at));
    if (groups.at(-1)?.x !== x) groups.push({ x, steps: [] });
    groups.at(-1).steps.push(step);
  }
  return groups;
}

const most = (steps, value) => steps.reduce((top, step) => Math.max(top, value(step)), 0);

function paintSizes(p, steps, selected) {
  const [top, bottom] = [8, p.height - 6];
  const ceiling = most(steps, (s) => Math.max(s.history, s.tokens));
  const budget = most(steps, (s) => s.budget) || ceiling;
  const bent = ceiling > budget / LINEAR_SHARE;
  const share = (tokens) => !bent ? tokens / Math.max(ceiling, budget)
    : tokens <= budget ? (LINEAR_SHARE * tokens) / budget
    : LINEAR_SHARE + ((1 - LINEAR_SHARE) * Math.log(tokens / budget)) / Math.log(ceiling / budget);
  const y = (tokens) => bottom - share(tokens) * (bottom - top);

  for (const tokens of bent ? [0, budget / 2, ceiling] : [0, budget / 2]) {
    p.rule(y(tokens));
    p.label(brief(tokens), y(tokens));
  }
  p.label(brief(budget), y(budget), selected.budget ? "budget" : "soft");
  if (bent) p.text("soft", "log", GUTTER - 8, (y(budget) + top) / 2, { align: "right", alpha: 0.7 });
  p.clip();

  const groups = columns(p, steps);
  // A pixel's line passes through its first, least, greatest and last values.
  const trace = (field) => groups.flatMap(({ x, steps }) => {
    const values = steps.map((step) => step[field]);
    const extremes = values.length > 2 ? [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))] : [];
    return [values[0], ...extremes, values.at(-1)].map((value) => [x, y(value)]);
  });
  const view = trace("tokens");
  const refolds = groups.flatMap(({ x, steps }) => steps.filter((s) => s.refold).slice(0, 1).map((s) => [x, y(s.tokens)]));
  const crowded = refolds.length * 9 > p.width;
  p.line("accent", [[view[0][0], bottom], ...view, [view.at(-1)[0], bottom]], { alpha: 0.1 });
  p.line("fixed", trace("history"), { width: 1.75 });
  const limit = trace("budget");
  if (selected.budget) p.line("budget", [[GUTTER, limit[0][1]], ...limit, [p.width, limit.at(-1)[1]]], { width: 1.25, dash: [5, 4] });
  p.line("accent", view, { width: crowded ? 1 : 1.75, alpha: crowded ? 0.55 : 1 });

  const dot = (colour, [x, y], radius) => p.shape(colour, (c) => c.arc(x, y, radius, 0, 2 * Math.PI));
  for (const point of refolds) {
    dot("accent", point, crowded ? 1.25 : 4);
    if (!crowded) dot("card", point, 2.25);
  }
  for (const { x, steps } of groups) for (const s of steps) if (s.refused) p.text("budget", "✕", x, y(s.tokens), { weight: 700 });
  p.cursor(selected.at);
  dot("ink", [p.x(selected.at), y(selected.tokens)], 3.5);
}

function paintCache(p, steps, selected) {
  const [top, bottom] = [6, p.height - 20];
  const ceiling = most(steps, (s) => s.tokens);
  p.label(brief(ceiling), top);
  p.label("0", bottom - 3);
  p.label("Message", p.height - 7);
  p.clip();
  let left = p.x(0);
  for (const { x, steps: group } of columns(p, steps)) {
    const sent = group.filter((step) => !step.refused);
    const width = Math.min(x - left - (x - left > 3 ? 1 : 0), 24);
    let base = bottom;
    for (const [colour, tokens] of [["read", (s) => s.read], ["written", (s) => s.written], ["plain", (s) => s.tokens - s.read - s.written]]) {
      const height = ((sent.reduce((sum, s) => sum + tokens(s), 0) / sent.length) * (bottom - top)) / ceiling;
      if (height > 0) p.box(colour, x - width, (base -= height), width, height);
    }
    left = x;
  }
  p.rule(bottom);
  p.cursor(selected.at, bottom);

  const rough = Math.max(((p.to - p.from) * 80) / p.width, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  for (let index = Math.ceil(p.from / gap) * gap; p.x(index) < p.width - 20; index += gap) {
    p.text("soft", count(index), p.x(index), p.height - 7, { align: p.x(index) < GUTTER + 20 ? "left" : "center" });
  }
}
