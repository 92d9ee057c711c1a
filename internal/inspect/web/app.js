// The page's state. The part of the URL after # says what to show, so links and Back work.
"use strict";

class App {
  source = openSource();
  // place is the URL's, as strings. The rest has been loaded for it.
  place = {};
  run;
  step;
  view;
  query;
  hits;
  searchError;
  // whole means that long texts are shown in full.
  whole = false;

  #chosen;
  // picked is a step that is not in the URL yet, because browsers limit how often that may change.
  #picked;
  #pickTimer;
  #loaded = {};
  #searching;
  #busy = false;
  #stale = false;
  // behind means that the store is to be read again.
  #behind = false;

  async start() {
    document.body.classList.toggle("has-server", this.source.served);
    this.chart = new Chart(this);
    bindControls(this);
    window.onhashchange = async () => {
      this.#settle();
      const { tab, node, message } = this.place;
      await this.update();
      // In a narrow window the reader is below the chart, where a change would go unseen.
      const { place } = this;
      if (place.tab !== tab || place.node !== node || place.message !== message) byId("reader").scrollIntoView({ block: "nearest" });
    };
    if (this.source.served) await this.#list();
    this.update();
  }

  async #list() {
    this.#chosen = (await listConversations(this)).find((c) => c.history)?.history;
  }

  #wanted() {
    return { history: this.#chosen, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...this.#picked };
  }

  get wantedStep() {
    const { steps } = this.run;
    return clamp(parseInt(this.#wanted().step) || steps.length, 1, steps.length) - 1;
  }

  link(changes) {
    const entries = Object.entries({ ...this.#wanted(), ...changes }).filter(([, value]) => value !== undefined);
    return `#${new URLSearchParams(entries)}`.replaceAll("%3A", ":");
  }

  linkToNode = (node) => this.link({ tab: "node", node: node.id, from: node.from, message: undefined });

  go(changes) {
    location.hash = this.link(changes);
    this.#settle();
  }

  // pick shows a step without adding to the browser's history.
  pick(step) {
    this.#settle();
    this.#picked = { step: String(step + 1) };
    this.#pickTimer = setTimeout(() => {
      history.replaceState(null, "", this.link());
      this.#settle();
    }, 300);
    this.update();
  }

  #settle() {
    clearTimeout(this.#pickTimer);
    this.#picked = undefined;
  }

  refresh() {
    this.#behind = this.source.served;
    this.update();
  }

  async #catchUp() {
    this.#behind = false;
    await this.#list();
    const atEnd = this.run && this.step === this.run.steps.length - 1;
    const latest = this.run && (await this.source.latest(this.run));
    history.replaceState(null, "", this.link({ ...(latest && { history: latest }), ...(atEnd && { step: undefined }) }));
    this.#settle();
    this.#loaded = {};
  }

  fail = (error) => this.#notify(error.message, true);

  #notify(content, error = false) {
    Object.assign(fill(byId("notice"), content), { hidden: !content, className: error ? "error" : "" });
  }

  // update catches up with the URL. Calls that come meanwhile are answered by one more round.
  async update() {
    this.#stale = true;
    if (this.#busy) return;
    document.body.ariaBusy = String((this.#busy = true));
    while (this.#stale) {
      this.#stale = false;
      try {
        if (this.#behind) await this.#catchUp();
        await this.#show(this.#wanted());
      } catch (error) {
        this.fail(error);
      }
    }
    this.#busy = false;
    document.body.ariaBusy = String(!!this.#searching);
  }

  // once runs load unless its last run, for the same things, succeeded.
  async #once(name, things, load) {
    if (this.#loaded[name]?.every((thing, i) => thing === things[i])) return;
    delete this.#loaded[name];
    await load();
    this.#loaded[name] = things;
  }

  async #show(place) {
    if (this.source.served && !place.history) {
      return this.#notify('No conversations are stored. "pleat proxy", "pleat fold" and "pleat replay" store them. Then press Refresh.');
    }
    await this.#once("run", [place.history, place.profile], () => this.#openRun(place));
    const { run } = this;
    if (run.successor) this.#notify(["A hook has replaced this history. ", h("a.link", { href: `#history=${run.successor}` }, "See what was sent instead")]);
    else this.#notify(run.steps.length ? "" : "No view has been taken of this conversation yet. Its messages are under History.");
    this.place = { tab: run.steps.length ? "view" : "history", ...place };
    if (run.steps.length) {
      const step = this.wantedStep;
      await this.#once("step", [run, step], () => this.#openStep(step));
    }
    const tab = this.place.tab;
    await this.#once("search", [run, place.query], () => this.#search(place.query));
    const found = tab === "search" && (this.hits ?? this.searchError);
    await this.#once("panel", [this.view, run, tab, place.node, place.from, place.message, place.query, found, this.whole], () => this.#openPanel(tab));
    this.chart.paint();
  }

  async #openRun(place) {
    byId("dashboard").hidden = byId("reader").hidden = true;
    this.run = this.view = this.step = undefined;
    this.#search();
    this.#notify("Reading the conversation…");
    this.run = await this.source.overview(place);
    showHeading(this.run);
    byId("reader").hidden = false;
    if (!this.run.steps.length) return;
    showTotals(this.run);
    byId("dashboard").hidden = false;
    this.chart.fit();
  }

  async #openStep(step) {
    this.view = await this.source.view(this.run, step);
    this.step = step;
    showStep(this.run, step);
    showReasons(this);
    this.chart.follow(this.run.steps[step].at);
  }

  // search does not wait for the hits, so the page answers meanwhile.
  #search(text) {
    this.#searching?.abort();
    this.#searching = this.hits = this.searchError = undefined;
    byId("query").value = text ?? "";
    this.query = text?.trim() ? parseQuery(text) : undefined;
    if (!this.query) return;
    const { signal } = (this.#searching = new AbortController());
    const finish = (outcome) => {
      if (signal.aborted) return;
      this.#searching = undefined;
      Object.assign(this, outcome).update();
    };
    this.source.search(this.run, this.query, signal).then((hits) => finish({ hits }), (searchError) => finish({ searchError }));
  }

  async #openPanel(tab) {
    const panel = byId("panel");
    const focused = panel.contains(document.activeElement);
    for (const button of byId("tabs").children) button.ariaSelected = String(button.dataset.tab === tab);
    try {
      fill(panel, await ({ node: nodePanel, history: historyPanel, search: searchPanel }[tab] ?? viewPanel)(this));
    } catch (error) {
      fill(panel, h("p", { role: "alert" }, error.message));
    }
    const wanted = panel.querySelector(".wanted");
    panel.scrollTop = wanted ? wanted.offsetTop - 48 : 0;
    // With the focus on a first member, Enter goes on down to the originals.
    if (focused) (wanted ?? panel.querySelector("a.node") ?? panel).focus({ preventScroll: true });
  }
}

function main() {
  const app = new App();
  app.start().catch(app.fail);
}
