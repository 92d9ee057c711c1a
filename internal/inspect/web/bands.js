// The strip that shows what a step's budget went on.
"use strict";

const CHARACTER_PIXELS = 7.2;

/** @type {Record<Band["kind"], [label: string, meaning: string]>} */
const BAND_NAMES = {
  fixed: ["System", "The system prompt and tools"],
  head: ["Head", "What precedes the first reply"],
  node: ["Node", "A node"],
  brief: ["Brief", "How things stand"],
  ledger: ["Ledger", "The ledger of names, and the record's frame"],
  carried: ["Kept", "Pins, the latest request and other messages carried out of the folded span"],
  raw: ["Word for word", "The raw tail"],
};

/**
 * shareBands gives each band its place, as a share of the budget.
 * @param {View} view
 * @param {Point} step
 */
function shareBands(view, step) {
  const estimated = view.bands.reduce((sum, band) => sum + band.tokens, 0);
  const scale = Math.min(step.tokens / step.budget, 1) / estimated;
  let left = 0;
  return view.bands.map((band) => {
    const placed = { ...band, left, width: band.tokens * scale, tokens: Math.round((band.tokens * step.tokens) / estimated) };
    left += placed.width;
    return placed;
  });
}

/**
 * @param {Band} band
 * @returns {Changes}
 */
function toBand({ node, kind, from }) {
  if (node) return toNode(node);
  if (kind === "brief") return { tab: "brief", message: "record" };
  return { tab: "view", message: kind === "ledger" || kind === "carried" ? "record" : from };
}

/**
 * @param {Address} address
 * @param {View} view
 * @param {Point} step
 */
function showBands(address, view, step) {
  const strip = byId("bands");
  /** @type {(text: string, share: number) => string} */
  const fitting = (text, share) => (text.length * CHARACTER_PIXELS + 2 < share * strip.clientWidth ? text : "");
  const buttons = shareBands(view, step).map((band) => {
    const { node, kind } = band;
    const [label, meaning] = node ? [codeOf(node), nameOf(node)] : BAND_NAMES[kind];
    const title = joined(", ", meaning, band.to > band.from && spanOf(band.from, band.to), `about ${plural(band.tokens, "token")}`);
    const button = h(`button.${node ? kindOf(node) : kind === "head" || kind === "carried" ? "raw" : kind}`,
      { title, ariaLabel: `${label}: ${title}`, onclick: () => address.go(toBand(band)) }, fitting(label, band.width));
    Object.assign(button.style, { left: `${band.left * 100}%`, width: `${band.width * 100}%` });
    return keyed(node ? `node ${node.from}` : kind, button);
  });
  const free = step.budget - step.tokens;
  const room = [`${count(free)} free of ${count(step.budget)}`, `${compact(free)} free`].find((text) => fitting(text, free / step.budget - 0.02));
  redraw(strip, [buttons, h("span.room", room)]);
}
