// The reader's panels: what a step sent, a node and what is below it, and the history.
"use strict";

// The most nodes that are named above an open one: the top, and the nearest.
const MAX_ABOVE = 8;

async function viewPanel(app) {
  const { view, place, step } = app;
  if (!view) return h("p.soft", "No view has been taken of this conversation.");
  async function save() {
    const items = await readSelection(app, view, 0, Infinity);
    // A line break in JSON can only be layout.
    const lines = items.map(({ message }) => message.raw.replace(/[\r\n]/g, "") + "\n");
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    h("a", { href, download: `step-${step + 1}.jsonl` }).click();
    URL.revokeObjectURL(href);
  }
  const point = app.run.steps[step];
  // What is new follows the last step's history, and a step that was tried again has nothing new.
  const fresh = Math.min(app.run.steps[step - 1]?.at ?? 0, point.at - 1);
  const wanted = place.message === "record" ? positionOfRecord(view)
    : place.message && positionOf(view, place.message === "new" ? fresh : Number(place.message));
  return [
    h("div.row", h("h2", `Step ${count(step + 1)}`), h("span.soft", `${plural(point.tokens, "token")} for ${plural(point.at, "message")}`)),
    h("div.row", h("a.link", { href: app.link({ message: "new" }), title: "Go to it, at this step and the next (w)" }, "What is new"),
      h("span.end", linkButton("Save as JSONL", () => save().catch(app.fail)))),
    await messageList(app, view, { wanted }),
  ];
}

function positionOfRecord(view) {
  return sizeOfSelection({ parts: view.parts.slice(0, view.parts.findIndex((part) => part.why === "record")) });
}

async function nodePanel(app) {
  const { run, view, place } = app;
  if (!place.node) return h("p.soft", run.pyramid.length ? "Choose a node in the pyramid, or in what was sent." : "Nothing has been folded.");
  const unfolding = await app.source.node(run, place.node, Number(place.from));
  const { node, members } = unfolding;
  const above = run.pyramid.filter((n) => n.level > node.level && covers(n, node.from)).sort((a, b) => b.level - a.level);
  const skipped = above.splice(1, Math.max(above.length - MAX_ABOVE, 0));
  const shown = view?.bands.find((band) => band.node?.id === node.id)?.node;
  const text = (kind, title, words) => h(`div.node.${kind}`, h("div.row", h("b", title)), passage(words, { whole: app.whole }));
  return [
    above.length > 0 && h("nav.row.soft", { ariaLabel: "The nodes above this one" }, "Within",
      above.map((n, i) => [h(`a.entry.tag.${kindOf(n)}`, { href: app.linkToNode(n), title: spanOfNode(n) }, codeOf(n)), i === 0 && skipped.length > 0 && "…"])),
    h("div.row", h("h2", nameOf(node)), h("span.soft", spanOfNode(node)),
      h("span.end", linkButton("Zoom to it", () => app.chart.show(node.from, node.from + node.length)))),
    h("div.row", h("span.handle", node.id),
      view && h(`span.end.tag${shown ? "." + kindOf(shown) : ""}`, shown ? `in view as a ${kindOf(shown)}` : "not in this view")),
    unfolding.summary && text("summary", "Written by the summarizer", unfolding.summary),
    (!unfolding.summary || (shown && !shown.summarized)) && text("digest", "Extracted without a model", unfolding.digest),
    members.length
      ? [
        h("div.row", h("h2", `Made of ${plural(members.length, "node")}`),
          h("a.link.end", { href: app.link({ tab: "history", message: node.from }) }, "Skip to the originals")),
        members.map((member) => h(`a.entry.node.${kindOf(member)}`, { href: app.linkToNode(member) },
          h("div.row", h("b", nameOf(member)), h("span.soft", spanOfNode(member)), h("span.end.soft", { ariaHidden: "true" }, "›")),
          h("bdi", member.opening))),
      ]
      : [h("h2", "The originals"), await messageList(app, unfolding)],
  ];
}

async function historyPanel(app) {
  const { run, place, view } = app;
  const wanted = place.message && clamp(parseInt(place.message) || 0, 0, run.messages - 1);
  const folded = view?.bands.find((band) => band.node && covers(band.node, wanted))?.node;
  const jump = h("input", { type: "number", min: 0, max: run.messages - 1, placeholder: "Go to #", ariaLabel: "Go to a message" });
  jump.onchange = () => app.go({ message: jump.value });
  return [
    h("div.row", h("h2", plural(run.messages, "message")),
      folded && h("a.link", { href: app.linkToNode(folded) }, `The node over #${wanted}`), h("span.end", jump)),
    await messageList(app, { parts: [{ from: 0, to: run.messages }] }, { wanted, query: app.query, tag: (index) => whereabouts(view, index) }),
  ];
}
