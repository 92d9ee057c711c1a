// The buttons, the fields and the keys.
"use strict";

/**
 * A browser may refuse its storage, and then the theme lasts until the page is closed.
 * @param {string} [theme] is the stored one, if it is left out.
 */
function setTheme(theme) {
  const { dataset } = document.documentElement;
  try {
    dataset.theme = theme ?? localStorage.getItem("pleat-theme") ?? "";
    if (theme) localStorage.setItem("pleat-theme", theme);
  } catch {
    dataset.theme = theme ?? "";
  }
}

/** @param {App} app */
function switchTheme(app) {
  const { theme } = document.documentElement.dataset;
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(dark ? "light" : "dark");
  app.chart.recolour();
}

/**
 * Each action is its keys, its button if it has one, and what it does.
 * @param {App} app
 * @returns {[string[], string, () => unknown][]}
 */
function actionsOf(app) {
  /** @type {(act: () => unknown) => () => unknown} */
  const stepping = (act) => () => app.view && act();
  /** @type {(find: (steps: Point[], now: number) => number) => () => unknown} */
  const toStep = (find) => stepping(() => {
    const steps = app.run?.steps ?? [];
    const step = find(steps, app.wantedStep(steps));
    if (steps[step]) app.pick(step);
  });
  /** @type {(changes: Changes) => void} */
  const read = (changes) => {
    app.address.go({ message: undefined, ...changes });
    byId("panel").focus();
  };
  return [
    [["ArrowLeft"], "previous", toStep((_, now) => now - 1)],
    [["ArrowRight"], "next", toStep((_, now) => now + 1)],
    [["["], "previous-refold", toStep((steps, now) => steps.findLastIndex((s, i) => s.refold && i < now))],
    [["]"], "next-refold", toStep((steps, now) => steps.findIndex((s, i) => s.refold && i > now))],
    [["Home"], "", toStep(() => 0)],
    [["End"], "", stepping(() => app.follow())],
    [[], "follow", stepping(() => (app.following ? app.pick(app.step) : app.follow()))],
    [["+", "="], "zoom-in", stepping(() => app.chart.zoom(2))],
    [["-"], "zoom-out", stepping(() => app.chart.zoom(1 / 2))],
    [["0"], "zoom-fit", stepping(() => app.chart.fit())],
    [["v"], "", () => read({ tab: "view" })],
    [["w"], "", () => read({ tab: "view", message: "new" })],
    [["b"], "", () => read({ tab: "brief" })],
    [["c"], "", () => read({ tab: "calls" })],
    [["h"], "", () => read({ tab: "history" })],
    [["n"], "", () => {
      const first = nodesIn(app.view)[0];
      read(first && !app.address.place.node ? toNode(first) : { tab: "node" });
    }],
    [["/"], "", () => {
      byId("query").focus();
      byId("query").select();
    }],
    [["f"], "whole", () => {
      byId("whole").ariaPressed = String((app.whole = !app.whole));
      app.update();
    }],
    [["t"], "theme", () => switchTheme(app)],
    [["r"], "refresh", () => app.follower?.refresh()],
    [["?"], "keys", () => byId("help").showModal()],
  ];
}

/**
 * leaveField gives the focus to what the field is part of, where the keys work again.
 * @param {HTMLElement} field
 */
function leaveField(field) {
  const around = field.parentElement?.closest("[tabindex]");
  if (around instanceof HTMLElement) around.focus({ preventScroll: true });
}

/** @param {App} app */
function bindControls(app) {
  const actions = actionsOf(app);
  for (const [, id, act] of actions) if (id) byId(id).onclick = act;

  document.onkeydown = (event) => {
    const { target, key } = event;
    if (!(target instanceof HTMLElement) || byId("help").open) return;
    if (target.matches("input, select")) {
      if (key !== "Escape") return;
      event.preventDefault();
      return leaveField(target);
    }
    // AltGr, which types brackets on many keyboards, can count as both Ctrl and Alt.
    const chord = event.metaKey || event.ctrlKey !== event.altKey && (event.ctrlKey || key.length > 1);
    const scrolling = target.closest("#panel") && (key === "Home" || key === "End");
    const act = actions.find(([keys]) => keys.includes(key))?.[2];
    if (!act || chord || scrolling) return;
    event.preventDefault();
    act();
  };

  for (const tab of all(byId("tabs"), "button")) tab.onclick = () => app.address.go({ tab: tab.dataset.tab, message: undefined });
  byId("step").onfocus = () => app.stay();
  byId("step").onchange = () => app.pick(clamp(parseInt(byId("step").value) || 1, 1, app.run?.steps.length ?? 1) - 1);
  byId("profile").onchange = () => app.address.go({ profile: byId("profile").value, step: undefined, at: undefined, node: undefined, from: undefined });
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    app.search.forget();
    app.address.go({ tab: "search", query: byId("query").value.trim() || undefined, message: undefined });
    byId("panel").focus();
  };
}
