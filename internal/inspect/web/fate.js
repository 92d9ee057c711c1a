// What became of a message of the history at a step, in words, with a link to where it went.
"use strict";

const PLACES = { tail: "in view", head: "in view", pin: "pinned, in view", request: "kept as a request, in view", carried: "carried, in view" };
const CHANGES = {
  stripped: "without its thinking", words: "without its results", clipped: "clipped",
  retold: "with pleat's calls added", rewritten: "as the client had it then",
};

/** @type {(view: View, index: number) => Fate | undefined} */
const fateOf = (view, index) => view.fates.find((fate) => index < fate.to);

/**
 * @param {Fate} [fate]
 * @returns {[words: string, tone: string]}
 */
function describeFate(fate) {
  if (!fate) return ["after this step", ""];
  const { change, place = "tail", node } = fate;
  if (change === "folded") return node ? [`folded under ${codeOf(node)}`, kindOf(node)] : ["folded", ""];
  if (change === "dropped") return [node ? "folded out of sight" : "left out", ""];
  if (change === "whole") return [PLACES[place], "raw"];
  if (change === "clipped") return [PLACES[place].replace("in view", CHANGES.clipped), "partial"];
  return [`${PLACES[place]} ${CHANGES[change]}`, change === "retold" ? "raw" : "partial"];
}

/**
 * @param {Scene} scene
 * @param {number} index
 * @param {[words: string, tone: string]} [description]
 */
function tagOf({ app, view }, index, description) {
  if (!view) return undefined;
  const fate = fateOf(view, index);
  const [words, tone] = description ?? describeFate(fate);
  const target = fate?.node ? toNode(fate.node) : fate?.place && { tab: "view", message: index };
  return target ? app.address.anchor(`tag fate ${tone}`, target, words) : h("span.tag.fate", words);
}

/**
 * tagOfMatch also tells, of a message that was sent in part, whether the match was.
 * @param {Scene} scene
 * @param {number} index
 * @param {Query} query
 */
async function tagOfMatch(scene, index, query) {
  const { app, run, view } = scene;
  const fate = view && fateOf(view, index);
  if (!view || !fate?.other) return tagOf(scene, index);
  const versions = await Promise.all([readMessage(app.source, run, index), app.source.other(view, fate.other)]);
  const [had, sent] = versions.map((message) => countMatches(query, textOf(message)));
  const kept = had.flatMap((n, i) => (n ? [sent[i] / n] : []));
  if (!kept.length) return tagOf(scene, index);
  const [words] = describeFate(fate);
  if (kept.every((share) => share >= 1)) return tagOf(scene, index, [`${words}: the match was sent`, "raw"]);
  if (kept.every((share) => share === 0)) return tagOf(scene, index, [`${words}: the match was not sent`, "unsent"]);
  return tagOf(scene, index, [`${words}: some matches were not sent`, "partial"]);
}
