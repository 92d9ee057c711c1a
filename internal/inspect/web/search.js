// The search that is open, and its panel. The page answers while it runs.
"use strict";

class Search {
  /** @type {Query | undefined} */
  query;
  /** @type {Found | undefined} */
  found;
  /** @type {unknown} */
  error;
  // searched is how many messages it took in. The hits stay as they are while more arrive.
  searched = 0;
  // finished counts the searches that have ended.
  finished = 0;

  #app;
  #asked = "";
  /** @type {AbortController | undefined} */
  #running;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
  }

  get running() {
    return !!this.#running;
  }

  // forget has the next update search again.
  forget() {
    this.#asked = "";
  }

  /** @param {number} index is the first of the messages that the conversation no longer has. */
  forgetFrom(index) {
    this.searched = Math.min(this.searched, index);
    if (this.found) this.found.hits = this.found.hits.filter((hit) => hit.index < index);
  }

  /**
   * @param {Run} run
   * @param {string} text
   */
  update(run, text = "") {
    const asked = `${this.#app.opened} ${run.profile} ${text}`;
    if (asked === this.#asked) return;
    this.#asked = asked;
    this.#running?.abort();
    this.#running = this.found = this.error = undefined;
    if (document.activeElement !== byId("query")) byId("query").value = text;
    this.query = parseQuery(text);
    this.searched = run.messages;
    if (!this.query) return;
    const { signal } = (this.#running = new AbortController());
    /** @param {{found: Found} | {error: unknown}} outcome */
    const finish = (outcome) => {
      if (signal.aborted) return;
      this.#running = undefined;
      this.finished++;
      Object.assign(this, outcome);
      this.#app.update();
    };
    this.#app.source.search(run, this.query, signal).then((found) => finish({ found }), (error) => finish({ error }));
  }
}

/** @param {Scene} scene */
async function searchPanel(scene) {
  const { app, run, spot } = scene;
  const { found, query, error, searched } = app.search;
  if (error) throw error;
  if (!query) return h("p.soft", 'Type words in the search field, or "exact text" in quotes, and press Enter.');
  if (!found) return h("p.soft", "Searching… The first search of a long history takes a while.");
  const total = found.hits.length;
  const heading = !total ? "No message matches" : plural(total, "hit") + (found.cut ? ", and there may be more: add a word" : "");
  const again = linkButton("Search again", () => {
    app.search.forget();
    app.update();
  });
  return [
    keyed("heading", h("div.row", h("h2", { role: "status" }, heading), searched < run.messages && h("span.end.soft", `${count(run.messages - searched)} newer not searched. `, again))),
    await paged(scene, total, spot.from ?? 0, (from, to) => Promise.all(found.hits.slice(from, to).map(async (hit) => {
      const link = app.address.anchor("entry", { tab: "history", message: hit.index }, h("header.row", h("b", hit.role), `#${hit.index}`), h("pre.piece", marked(hit.snippet, query)));
      return keyed(`hit ${hit.index}`, h("article.message.hit", { tabIndex: -1 }, link, await tagOfMatch(scene, hit.index, query)));
    }))),
  ];
}
