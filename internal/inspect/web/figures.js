// The totals of a run, and the reasons for a step.
"use strict";

function showTotals(run) {
  const sent = run.steps.filter((step) => !step.refused);
  const sum = (field) => sent.reduce((total, step) => total + step[field], 0);
  const last = run.steps.at(-1);
  const peak = sent.reduce((most, step) => Math.max(most, step.tokens), 0);
  const refolds = run.steps.filter((step) => step.refold).length;
  const reported = sent.filter((step) => step.reported).length;
  const basis = reported === 0 ? "Estimated for a cache that never expires."
    : reported === sent.length ? "As the provider reported." : `The provider reported ${count(reported)} of ${plural(sent.length, "step")}. The rest are estimated.`;
  const about = reported === sent.length ? "" : "~";
  const { input, cache_write: write, cache_read: read } = run.prices;
  const total = (name, value, note, title = "") => h("div.card", { title }, h("dt", name), h("dd", h("b", value), h("small", note)));
  fill(byId("totals"),
    total("History tokens", brief(last.history), `in ${plural(run.messages, "message")}`),
    total("Largest view", brief(peak), last.budget ? `of a budget of ${brief(last.budget)}` : "with no budget"),
    total("Refolds", count(refolds), `in ${plural(run.steps.length, "step")}`),
    total("Read from cache", about + percent(sum("read") / (sum("tokens") || 1)), `of ${brief(sum("tokens"))} tokens`, basis),
    total("Input cost", about + money(sum("cost")), `~${money(run.costUnfolded)} unfolded`,
      `${basis}\nAt ${input} for a million tokens; cache writes ×${write}, reads ×${read}. Summaries are not counted.\n` +
      "Unfolded is the whole history each time, as if it fitted, with a cache that never expires."));
}

function describeStep(step, index) {
  const plain = step.tokens - step.read - step.written;
  return [
    `Step ${count(index + 1)}${step.refold ? ", a refold" : ""}${step.refused ? `, refused: ${step.refused}` : ""}`,
    `View ${count(step.tokens)}${step.budget ? ` of ${count(step.budget)}` : ""} tokens`,
    `History ${count(step.history)} tokens, ${plural(step.at, "message")}`,
    !step.refused && `Cache read ${count(step.read)}, written ${count(step.written)}${plain > 0 ? `, uncached ${count(plain)}` : ""}`,
    !step.refused && `Cost ${money(step.cost)}, ${step.reported ? "from reported usage" : "estimated"}`,
    moment(step.time),
  ].filter(Boolean).join("\n");
}

function showStep(run, index) {
  const step = run.steps[index];
  Object.assign(byId("step"), { max: run.steps.length, value: index + 1 });
  Object.assign(byId("sizes"), { ariaValueMax: run.steps.length, ariaValueNow: index + 1, ariaValueText: describeStep(step, index) });
  byId("step-facts").textContent = [
    `of ${count(run.steps.length)}`, `${count(step.tokens)} tokens`,
    ...(step.refused ? [`refused: ${step.refused}`] : [`${percent(step.read / step.tokens)} cached`, `cost ${money(step.cost)}`]),
  ].join(" · ");
}

function verdict(run, index, view) {
  const step = run.steps[index];
  const before = run.steps[index - 1];
  return [
    before?.refused && `The provider refused the last request (${before.refused}).`,
    step.refold ? (before?.refused ? "This one was folded again." : "The view had grown too large, so this step refolded.")
    : step.budget > 0 && step.tokens > step.budget ? "The request was over the budget."
    : view.refold ? "The view fits, so it only grew at its end."
    : view.clipped ? "The view fits without folding." : "The history fits, so nothing is folded.",
    view.clipped > 0 && `${plural(view.clipped, "message")} clipped.`,
    view.stripped > 0 && `Stale thinking left out of ${plural(view.stripped, "message")}.`,
    step.refused && `The provider refused it: ${step.refused}.`,
  ].filter(Boolean).join(" ");
}

function showReasons(app) {
  const { run, step, view } = app;
  const plan = (title, made) => made && h("p", `${title} at `,
    h("a.link", { href: app.link({ step: made.step + 1 }) }, `step ${count(made.step + 1)}`), h("code", made.text));
  fill(byId("planner"), h("p", verdict(run, step, view)), plan("Refolded", view.refold), plan("Planned ahead", view.shadow));

  const entry = (demand) => {
    const placed = run.pyramid.find((node) => node.id === demand.id);
    const name = `Level ${demand.level}, ${plural(demand.length, "message")}`;
    return h("li", placed ? h("a.link", { href: app.linkToNode(placed) }, name) : name,
      h(`span.tag.${demand.state.replace(" ", "-")}`, demand.state + (demand.state === "failed" ? ` ×${demand.failures}` : "")));
  };
  const idle = (view.shadow ?? view.refold)?.text.split("nothing queued: ")[1] ?? "no refold has asked for a summary yet";
  fill(byId("queue"), view.queue.length ? h("ul", view.queue.toSorted((a, b) => (a.state === "written") - (b.state === "written")).map(entry)) : h("p.soft", `Empty: ${idle}.`));
}

const BAND_NAMES = {
  fixed: ["System", "The system prompt and tools"],
  head: ["Head", "What precedes the first reply"],
  ledger: ["Ledger", "The brief, the ledger of names, and the record's frame"],
  carried: ["Kept", "Pins, the latest request and other messages carried out of the folded span"],
  raw: ["Word for word", "The raw tail"],
};

// shareBands gives each band its place, as a share of the budget.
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

function showBands(app) {
  const step = app.run.steps[app.step];
  const strip = byId("bands");
  const focused = [...strip.children].indexOf(document.activeElement);
  const CHARACTER_PIXELS = 7.2;
  const fitting = (text, share) => (text.length * CHARACTER_PIXELS + 2 < share * strip.clientWidth ? text : "");
  const buttons = shareBands(app.view, step).map((band) => {
    const [label, meaning] = band.node ? [codeOf(band.node), nameOf(band.node)] : BAND_NAMES[band.kind];
    const title = [meaning, band.to > band.from && spanOf(band.from, band.to), `about ${plural(band.tokens, "token")}`].filter(Boolean).join(", ");
    const inRecord = band.kind === "ledger" || band.kind === "carried" || band.kind === "head";
    const button = h(`button.${band.node ? kindOf(band.node) : band.kind === "head" || band.kind === "carried" ? "raw" : band.kind}`, {
      title,
      ariaLabel: `${label}: ${title}`,
      onclick: () => (location.hash = band.node ? app.linkToNode(band.node)
        : app.link({ tab: "view", message: inRecord ? "record" : band.kind === "raw" ? band.from : undefined })),
    }, fitting(label, band.width));
    Object.assign(button.style, { left: `${band.left * 100}%`, width: `${band.width * 100}%` });
    return button;
  });
  const free = step.budget - step.tokens;
  const room = [`${count(free)} free of ${count(step.budget)}`, `${brief(free)} free`].find((text) => fitting(text, free / step.budget - 0.02));
  fill(strip, buttons, h("span.room", room));
  buttons[Math.min(focused, buttons.length - 1)]?.focus();
}
