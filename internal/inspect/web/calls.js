// What went upstream for a step, and what the model recalled in its reply.
"use strict";

const PURPOSES = { reply: "Reply", recall: "Recall", summary: "Summary" };

/** @param {Call} call */
function callRow({ purpose, failure, usage, estimated, cost }) {
  const name = h("th", { scope: "row" }, PURPOSES[purpose]);
  if (failure) return h("tr", name, h("td.failed", { colSpan: 4 }, `failed: ${failure}`));
  const about = estimated ? "~" : "";
  return h("tr", name, [about + count(usage.input), about + count(usage.cache_read), estimated ? "" : count(usage.output), about + money(cost)].map((text) => h("td", text)));
}

/**
 * @param {Scene} scene
 * @param {View} view
 */
async function callsPanel(scene, view) {
  const { run, step } = scene;
  const rehearsal = run.profiles.find((choice) => choice.id === run.profile)?.rehearsal;
  return [
    h("div.row", h("h2", `Step ${count(step + 1)}`), h("span.soft", rehearsal ? "a replay, so no reply was asked for" : `${plural(view.calls.length, "call")} upstream`)),
    h("table.calls",
      h("thead", h("tr", ["For", "Input", "From cache", "Output", "Cost"].map((title) => h("th", { scope: "col" }, title)))),
      h("tbody", view.calls.map(callRow))),
    stepLinks(scene, "recall", (point) => point.recall),
    stepLinks(scene, "a summary", (point) => point.summary),
    view.said.parts.length ? [h("h2", "The reply, with what pleat returned"), await messageList(scene, view.said)] : h("p.soft", "The reply did not use pleat's tools."),
  ];
}
