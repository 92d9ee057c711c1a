// The reader's panels: what a step sent, a node and what is below it, and the history.
"use strict";

// The most nodes that are named above an open one: the top, and the nearest.
const MAX_ABOVE = 8;

/**
 * @param {Scene} scene
 * @returns {Promise<Child>}
 */
async function drawPanel(scene) {
  const { place: { tab }, view } = scene;
  try {
    if (tab === "node") return await nodePanel(scene);
    if (tab === "history") return await historyPanel(scene);
    if (tab === "search") return await searchPanel(scene);
    if (!view) return h("p.soft", "No view has been taken of this conversation.");
    return await (tab === "brief" ? briefPanel : tab === "calls" ? callsPanel : viewPanel)(scene, view);
  } catch (error) {
    return h("p", { role: "alert" }, textOfError(error));
  }
}

/**
 * saveStep writes what "pleat fold" and "pleat replay" read: lines, or a request body if the step has more than messages.
 * @param {Scene} scene
 * @param {View} view
 */
async function saveStep(scene, view) {
  const items = await readExcerpt(scene, view, 0, Infinity);
  // A line break in JSON can only be layout.
  /** @type {(item: Item) => string} */
  const lineOf = ({ message }) => message.raw.replace(/[\r\n]/g, "").trim();
  const lines = items.filter((item) => !isField(item)).map(lineOf);
  const fields = items.filter((item) => item.why === "preamble").map((item) => lineOf(item).slice(1, -1));
  const [text, extension] = fields.length ? [`{${fields.join(",\n")},\n"${scene.run.list}":[\n${lines.join(",\n")}\n]}`, "json"] : [lines.join("\n"), "jsonl"];
  const href = URL.createObjectURL(new Blob([text, "\n"], { type: `application/${extension}` }));
  h("a", { href, download: `step-${scene.step + 1}.${extension}` }).click();
  URL.revokeObjectURL(href);
}

/**
 * wantedInView returns the position of what the place names.
 * @param {Scene} scene
 * @param {View} view
 */
function wantedInView({ run, step, place: { message } }, view) {
  if (!message) return undefined;
  if (message === "record") return sizeOf(view.parts.slice(0, Math.max(view.parts.findIndex((part) => part.why === "record"), 0)));
  // What is new follows the last step's history, and a step that was tried again has nothing new.
  const index = message === "new" ? Math.min(run.steps[step - 1]?.at ?? 0, run.steps[step].at - 1) : Number(message);
  const fate = view.fates.find((f) => f.place && index < f.to);
  return fate && (fate.position ?? 0) + Math.max(index - fate.from, 0);
}

/**
 * @param {Scene} scene
 * @param {View} view
 */
async function viewPanel(scene, view) {
  const { app, run, step, place } = scene;
  const point = run.steps[step];
  const toNew = Object.assign(app.address.anchor("link", { message: "new" }, "What is new"), { title: "Go to it, at this step and the next (w)" });
  return [
    h("div.row", h("h2", `Step ${count(step + 1)}`), h("span.soft", `${plural(point.tokens, "token")} for ${plural(point.at, "message")}`)),
    keyed("actions", h("div.row", toNew, h("span.end", linkButton("Save this request", () => saveStep(scene, view).catch(fail))))),
    await messageList(scene, view, { wanted: wantedInView(scene, view), query: Number(place.message) >= 0 ? app.search.query : undefined }),
  ];
}

/** @param {Scene} scene */
async function nodePanel(scene) {
  const { app, run, view, place } = scene;
  const { address } = app;
  if (!place.node) return h("p.soft", run.pyramid.length ? "Choose a node in the pyramid, or in what was sent." : "Nothing has been folded.");
  const unfolding = await app.source.node(run, place.node, place.from);
  const { node, members } = unfolding;
  const above = run.pyramid.filter((n) => n.level > node.level && covers(n, node.from)).sort((a, b) => b.level - a.level);
  const skipped = above.splice(1, Math.max(above.length - MAX_ABOVE, 0));
  const shown = nodesIn(view).find((n) => n.id === node.id);
  /** @type {(kind: string, title: string, words: string) => HTMLElement} */
  const text = (kind, title, words) => keyed(kind, h(`div.node.${kind}`, h("div.row", h("b", title)), passage(`${node.id} ${kind}`, words, { whole: app.whole })));
  /** @type {(n: PyramidNode) => HTMLElement} */
  const crumb = (n) => Object.assign(address.anchor(`entry tag ${kindOf(n)}`, toNode(n), codeOf(n)), { title: spanOfNode(n) });
  return [
    above.length > 0 && keyed("above", h("nav.row.soft", { ariaLabel: "The nodes above this one" }, "Within", above.map((n, i) => [crumb(n), i === 0 && skipped.length > 0 && "…"]))),
    keyed("heading", h("div.row", h("h2", nameOf(node)), h("span.soft", spanOfNode(node)),
      h("span.end", linkButton("Zoom to it", () => app.chart.show(node.from, node.from + node.length))))),
    h("div.row", h("span.handle", node.id),
      view && h(`span.end.tag${shown ? "." + kindOf(shown) : ""}`, shown ? `in view as a ${kindOf(shown)}` : "not in this view")),
    unfolding.summary && text("summary", "Written by the summarizer", unfolding.summary),
    (!unfolding.summary || (shown && !shown.summarized)) && text("digest", "Extracted without a model", unfolding.digest),
    members.length
      ? [
        keyed("members", h("div.row", h("h2", `Made of ${plural(members.length, "node")}`),
          address.anchor("link end", { tab: "history", message: node.from }, "Skip to the originals"))),
        members.map((member) => keyed(`member ${member.from}`, address.anchor(`entry node ${kindOf(member)}`, toNode(member),
          h("div.row", h("b", nameOf(member)), h("span.soft", spanOfNode(member)), h("span.end.soft", { ariaHidden: "true" }, "›")),
          h("bdi", member.opening)))),
      ]
      : [h("h2", "The originals"), await messageList(scene, unfolding)],
  ];
}

/** @param {Scene} scene */
async function historyPanel(scene) {
  const { app, run, place } = scene;
  const { query } = app.search;
  const wanted = place.message ? clamp(parseInt(place.message) || 0, 0, run.messages - 1) : undefined;
  const jump = h("input.jump", { type: "number", min: "0", placeholder: "Go to #", ariaLabel: "Go to a message" });
  jump.onchange = () => jump.value && app.address.go({ message: jump.value });
  /** @param {number} index */
  const tag = (index) => (query ? tagOfMatch(scene, index, query) : tagOf(scene, index));
  return [
    // The field is apart from the count, which changes while the reader types.
    keyed("jump", h("div.corner", jump)),
    h("h2.beside", plural(run.messages, "message")),
    await messageList(scene, { parts: [{ from: 0, to: run.messages }] }, { wanted, query, tag }),
  ];
}
