// The nodes over the history, and the ribbons from those in view to their share of the request.
"use strict";

const MIN_RIBBON_PIXELS = 50;
const MESSAGE_ROW_PIXELS = 12;
const MAX_ROW_PIXELS = 34;
// However tall the pyramid, a node can be seen and hit.
const MIN_NODE_PIXELS = 4;

/**
 * pyramidRows returns the geometry of a pyramid in a canvas of that height.
 * @param {Run} run
 * @param {View | undefined} view
 * @param {number} height
 */
function pyramidRows(run, view, height) {
  const inView = nodesIn(view);
  const levels = [...run.pyramid, ...inView].reduce((top, node) => Math.max(top, node.level), 1);
  const row = Math.min((height - MIN_RIBBON_PIXELS - MESSAGE_ROW_PIXELS - 4) / levels, MAX_ROW_PIXELS);
  const floor = 4 + levels * row;
  /** @type {(level: number) => number} */
  const top = (level) => floor - level * row;
  /** @type {(level: number, y: number) => boolean} */
  const holds = (level, y) => y >= Math.min(top(level), floor - MIN_NODE_PIXELS) && y < top(level) + Math.max(row, MIN_NODE_PIXELS);
  return { inView, levels, floor, row, top, holds };
}

/**
 * @param {Painter} p
 * @param {Run} run
 * @param {View} view
 * @param {Point} point
 * @param {Place} place
 * @param {Hit[]} hits
 */
function paintPyramid(p, run, view, point, place, hits) {
  const { inView, levels, floor, row, top } = pyramidRows(run, view, p.height);
  const every = Math.ceil(13 / row);
  for (let level = levels; level >= every / 2; level -= every) p.label(levels < 100 ? `Level ${level}` : `L${level}`, top(level) + row / 2 - (every > 1 ? -1 : 1));
  p.label("History", floor + MESSAGE_ROW_PIXELS / 2 + 1);
  p.clip();

  /** @type {(node: PyramidNode, style?: Stroke, colour?: Colour) => number} */
  function block(node, style, colour = kindOf(node)) {
    const left = p.within(node.from);
    const width = p.within(node.from + node.length) - left;
    if (width <= 0) return 0;
    const gap = width > 4 ? 1.5 : 0;
    const height = Math.max(row - Math.min(row / 5, 3), style?.alpha ? 0 : MIN_NODE_PIXELS);
    p.box(colour, left, Math.min(top(node.level), floor - height), Math.max(width - gap, 1), height, { radius: width > 8 ? 3 : 0, ...style });
    return width;
  }

  // Neighbours that share a pixel are drawn as one.
  const drawn = new Set();
  for (const node of run.pyramid) {
    const pixel = `${node.level} ${Math.floor(p.x(node.from))} ${Math.floor(p.x(node.from + node.length))}`;
    if (!drawn.has(pixel)) block(node, { alpha: node.from + node.length > point.at ? 0.07 : 0.24 });
    drawn.add(pixel);
  }
  if (!run.pyramid.length) p.text("soft", "Nothing has been folded", (GUTTER + p.width) / 2, floor / 2);
  p.box("well", GUTTER, floor, p.width, MESSAGE_ROW_PIXELS);

  const base = floor + MESSAGE_ROW_PIXELS;
  for (const band of shareBands(view, point)) {
    if (band.to <= band.from) continue;
    const colour = band.node ? kindOf(band.node) : band.kind === "fixed" ? "fixed" : "raw";
    const [left, right] = [p.within(band.from), p.within(band.to)];
    if (right <= left) continue;
    const [sentLeft, sentRight] = [band.left, band.left + band.width].map((share) => GUTTER + share * (p.width - GUTTER));
    const middle = (base + p.height) / 2;
    const edge = Math.max(right - 1.5, left + 0.75);
    /** @param {CanvasRenderingContext2D} c */
    const ribbon = (c) => {
      c.moveTo(left, base);
      c.bezierCurveTo(left, middle, sentLeft, middle, sentLeft, p.height);
      c.lineTo(sentRight - 1, p.height);
      c.bezierCurveTo(sentRight - 1, middle, edge, middle, edge, base);
    };
    p.shape(colour, ribbon, { alpha: 0.2 });
    p.shape(colour, ribbon, { alpha: 0.45, width: 0.75 });
    p.box(colour, left, floor, edge - left, MESSAGE_ROW_PIXELS, { alpha: band.node ? 0.22 : 1 });
    if (band.node) p.box(colour, left, top(band.node.level), edge - left, floor - top(band.node.level), { alpha: 0.07, radius: [3, 3, 0, 0] });
  }

  for (const node of inView) {
    const width = block(node);
    const label = width > 130 ? `${codeOf(node)} · ${plural(node.length, "message")}` : codeOf(node);
    if (width > 6 * label.length + 6 && row >= 14) p.text(node.summarized ? "on-fill" : "on-digest", label, p.within(node.from) + width / 2 - 0.75, top(node.level) + row / 2 - 1, { weight: 600 });
  }
  const open = place.tab === "node" && [...inView, ...run.pyramid].find((node) => node.id === place.node && (!place.from || node.from === Number(place.from)));
  if (open) block(open, { width: 2 }, "ink");
  for (const x of new Set(hits.map((hit) => Math.round(p.x(hit.index + 0.5))))) p.box("budget", x - 1, floor, 2, MESSAGE_ROW_PIXELS);
  p.cursor(point.at, base);
}
