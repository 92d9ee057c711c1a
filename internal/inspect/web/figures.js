// The totals of a run, and the reasons for a step.
"use strict";

/** @param {Run} run */
function showTotals({ steps, messages, total, prices }) {
  const { replies, recall, summaries, estimated } = total;
  const last = steps[steps.length - 1];
  const peak = most(steps, (step) => (step.refused ? 0 : step.tokens));
  const basis = !estimated ? "As the provider reported."
    : estimated === replies.calls ? "Estimated for a cache that never expires."
    : `The provider reported ${count(replies.calls - estimated)} of ${plural(replies.calls, "request")}. The rest are estimated.`;
  const about = estimated ? "~" : "";
  /** @type {(name: string, value: string, note: string, title?: string) => HTMLElement} */
  const card = (name, value, note, title = "") => h("div.card", { title }, h("dt", name), h("dd", h("b", value), h("small", note)));
  redraw(byId("totals"), [
    card("History tokens", compact(last.history), `in ${plural(messages, "message")}`),
    card("Largest view", compact(peak), last.budget ? `budget ${compact(last.budget)}` : "with no budget"),
    card("Refolds", count(steps.filter((step) => step.refold).length), `in ${plural(steps.length, "step")}`),
    card("From cache", about + percent(replies.cache_read / (replies.input || 1)), `of ${compact(replies.input)} tokens`, basis),
    card("Cost", about + money(total.cost), `~${money(total.cost_unfolded)} unfolded`, joined("\n",
      basis, "All input, with that of recall and summaries, and the summaries' output.",
      `At ${prices.input} for a million tokens; cache writes ×${prices.cache_write}, reads ×${prices.cache_read}, output ×${prices.output}.`,
      "Unfolded is the whole history each time, as if it fitted.")),
  ], replaceChanged);
  const added = joined(", ",
    summaries.calls && `summaries ${money(total.summary_cost)} in ${plural(summaries.calls, "call")}`,
    total.recalls && `recall ${money(total.recall_cost)} in ${plural(recall.calls, "further call")}`);
  byId("added").textContent = added ? `Of that cost: ${added}` : "No call for a summary or for recall is recorded";
}

/**
 * @param {Point} step
 * @param {number} index
 */
function describeStep(step, index) {
  const plain = step.tokens - step.read - step.written;
  return joined("\n",
    joined(", ", `Step ${count(index + 1)}`, step.refold && "a refold", step.recall && "with recall", step.refused && `failed: ${step.refused}`),
    `View ${count(step.tokens)}${step.budget ? ` of ${count(step.budget)}` : ""} tokens`,
    `History ${count(step.history)} tokens, ${plural(step.at, "message")}`,
    !step.refused && `Cache read ${count(step.read)}, written ${count(step.written)}${plain > 0 ? `, uncached ${count(plain)}` : ""}`,
    !step.refused && `Cost ${money(step.cost)}, ${step.reported ? "from reported usage" : "estimated"}`,
    moment(step.time));
}

/**
 * @param {Run} run
 * @param {number} index
 * @param {boolean} moved
 */
function showStep({ steps }, index, moved) {
  const step = steps[index];
  const field = byId("step");
  field.max = String(steps.length);
  if (moved || field !== document.activeElement) field.value = String(index + 1);
  Object.assign(byId("sizes"), { ariaValueMax: steps.length, ariaValueNow: index + 1, ariaValueText: describeStep(step, index) });
  byId("steps").textContent = `of ${count(steps.length)}`;
  byId("step-facts").textContent = joined(" · ", `${count(step.tokens)} tokens`,
    step.refused ? `failed: ${step.refused}` : `${percent(step.read / step.tokens)} cached · cost ${money(step.cost)}`);
}

/**
 * @param {Run} run
 * @param {number} index
 * @param {View} view
 */
function verdict({ steps }, index, view) {
  const step = steps[index];
  const refused = steps[index - 1]?.refused;
  return joined(" ",
    refused && `The last request failed (${refused}).`,
    step.refold ? (refused === "too long" ? "This one was folded again." : "The view had grown too large, so this step refolded.")
    : step.budget > 0 && step.tokens > step.budget ? "The request was over the budget."
    : view.cut ? "The view fits, so it only grew at its end."
    : view.clipped ? "The view fits without folding." : "The history fits, so nothing is folded.",
    view.clipped && `${plural(view.clipped, "message")} clipped.`,
    view.stripped && `Stale thinking left out of ${plural(view.stripped, "message")}.`,
    step.refused && `The provider did not serve it: ${step.refused}.`);
}

/**
 * @param {App} app
 * @param {Run} run
 * @param {View} view
 */
function showReasons({ address, step, toStep }, run, view) {
  /** @type {(title: string, made?: Plan) => Child} */
  const plan = (title, made) => made && keyed(title, h("p", `${title} at `, address.anchor("link", toStep(made.step), `step ${count(made.step + 1)}`), h("code", made.text)));
  redraw(byId("planner"), [h("p", verdict(run, step, view)), plan("Refolded", view.refold), plan("Planned ahead", view.shadow)]);

  /** @param {Demand} demand */
  const entry = (demand) => {
    const placed = run.pyramid.find((node) => node.id === demand.id);
    const name = `Level ${demand.level}, ${plural(demand.length, "message")}`;
    return keyed(demand.id, h("div.row", { role: "listitem" }, placed ? address.anchor("link", toNode(placed), name) : name,
      h(`span.end.tag.${demand.state.replace(" ", "-")}`, demand.state + (demand.state === "failed" ? ` ×${demand.failures}` : ""))));
  };
  const idle = (view.shadow ?? view.refold)?.text.split("nothing queued: ")[1] ?? "no refold has asked for a summary yet";
  byId("queue-note").textContent = view.queueGoesOn ? `The first ${count(view.queue.length)} of more.` : view.queue.length ? "" : `Empty: ${idle}.`;
  redraw(byId("queue"), view.queue.toSorted((a, b) => Number(a.state === "written") - Number(b.state === "written")).map(entry));
}
