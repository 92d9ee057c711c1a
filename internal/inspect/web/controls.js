// The buttons, the fields and the keys.
"use strict";

function switchTheme(app) {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  app.chart.recolour();
}

function bindControls(app) {
  const stepping = (act) => () => app.run?.steps.length && act();
  const toStep = (find) => stepping(() => {
    const step = find(app.run.steps, app.wantedStep);
    if (app.run.steps[step]) app.pick(step);
  });
  const toTab = (tab, message) => () => {
    app.go({ tab, message });
    byId("panel").focus();
  };
  const firstNode = () => app.view?.bands.find((band) => band.node)?.node;
  // Each is its keys, its button if it has one, and what it does.
  const actions = [
    [["ArrowLeft"], "previous", toStep((steps, now) => now - 1)],
    [["ArrowRight"], "next", toStep((steps, now) => now + 1)],
    [["["], "previous-refold", toStep((steps, now) => steps.findLastIndex((s, i) => s.refold && i < now))],
    [["]"], "next-refold", toStep((steps, now) => steps.findIndex((s, i) => s.refold && i > now))],
    [["Home"], null, toStep(() => 0)],
    [["End"], null, toStep((steps) => steps.length - 1)],
    [["+", "="], "zoom-in", stepping(() => app.chart.zoom(2))],
    [["-"], "zoom-out", stepping(() => app.chart.zoom(1 / 2))],
    [["0"], "zoom-fit", stepping(() => app.chart.fit())],
    [["v"], null, toTab("view")],
    [["w"], null, toTab("view", "new")],
    [["h"], null, toTab("history")],
    [["n"], null, () => {
      if (!app.place.node && firstNode()) location.hash = app.linkToNode(firstNode());
      toTab("node")();
    }],
    [["/"], null, () => {
      byId("query").focus();
      byId("query").select();
    }],
    [["f"], "whole", () => {
      byId("whole").ariaPressed = String((app.whole = !app.whole));
      app.update();
    }],
    [["t"], "theme", () => switchTheme(app)],
    [["r"], "refresh", () => app.refresh()],
    [["?"], "keys", () => byId("help").showModal()],
  ];
  for (const [, id, act] of actions) if (id) byId(id).onclick = act;

  document.onkeydown = (event) => {
    const typing = event.target.matches("input, select");
    if (typing && event.key === "Escape") event.target.blur();
    // AltGr, which types brackets on many keyboards, can count as both Ctrl and Alt.
    const chord = event.metaKey || event.ctrlKey !== event.altKey && (event.ctrlKey || event.key.length > 1);
    const scrolling = event.target.closest("#panel") && (event.key === "Home" || event.key === "End");
    const act = actions.find(([keys]) => keys.includes(event.key))?.[2];
    if (!act || typing || chord || scrolling || byId("help").open) return;
    event.preventDefault();
    act();
  };

  for (const tab of byId("tabs").children) tab.onclick = () => app.go({ tab: tab.dataset.tab, message: undefined });
  byId("step").onchange = ({ target }) => app.pick(clamp(parseInt(target.value) || 1, 1, app.run.steps.length) - 1);
  byId("profile").onchange = ({ target }) => app.go({ profile: target.value, step: undefined, node: undefined, from: undefined });
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    app.go({ tab: "search", query: byId("query").value.trim() || undefined, message: undefined });
    byId("panel").focus();
  };
}
