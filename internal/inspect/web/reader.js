// The reader, which draws a panel and keeps the place in it.
"use strict";

// What a link leads to is put this far below the panel's top.
const WANTED_PIXELS = 48;

class Reader {
  #app;
  #panel = byId("panel");
  /** @type {Spot} */
  #spot = {};
  /**
   * Back returns to an entry's spot, and a tab to the last of its subject.
   * @type {Map<string, Spot>}
   */
  #spots = new Map();
  // drawn is what the panel was drawn from. While its version stays, only the store has changed.
  /** @type {{entry?: string, version?: string, step?: number, run?: Run}} */
  #drawn = {};
  // scrollTop is where the panel was last put or seen.
  #scrollTop = 0;
  #turned = false;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    this.#panel.onscroll = () => this.#noteScroll();
    this.#panel.onpointerdown = () => app.stay();
    this.#panel.addEventListener("keydown", ({ key }) => (key === "Tab" || key === "Enter") && app.stay());
    this.#panel.addEventListener("focusin", () => (this.#spot.focus = focusIn(this.#panel)));
  }

  #noteScroll() {
    const panel = this.#panel;
    if (panel.scrollTop === this.#scrollTop || !panel.clientHeight) return;
    this.#scrollTop = panel.scrollTop;
    const anchor = anchorIn(panel);
    const index = anchor && byKey(panel, anchor.key)?.dataset.index;
    Object.assign(this.#spot, { seeking: false, anchor, index: index ? Number(index) : undefined });
    this.#app.stay();
  }

  /** @param {number} from is the first position of another page of the list. */
  turnTo(from) {
    Object.assign(this.#spot, { seeking: false, anchor: undefined, index: undefined, from });
    this.#turned = true;
    this.#app.update();
  }

  /**
   * showsFrom reports whether a message at an index or after it is in sight.
   * @param {number} index
   */
  showsFrom(index) {
    const panel = this.#panel;
    return all(panel, "[data-index]").some((article) => Number(article.dataset.index) >= index && offsetIn(panel, article) < panel.clientHeight);
  }

  /** @param {Run} run */
  async show(run) {
    const app = this.#app;
    const { entry, aimed } = app.address;
    const place = { tab: run.steps.length ? "view" : "history", ...app.address.place };
    const { tab, node, from, message, query } = place;
    const version = JSON.stringify([entry, app.opened, run.profile, app.step, app.whole, tab === "search" && [app.search.finished, app.search.running]]);
    const drawn = this.#drawn;
    const turned = this.#turned;
    if (version === drawn.version && run === drawn.run && !turned) return;
    this.#turned = false;

    this.#noteScroll();
    const subject = JSON.stringify([app.opened, tab, tab === "node" && [node, from], tab === "search" && query]);
    const known = this.#spots.get(entry);
    const spot = known ?? (aimed ? { seeking: true } : { ...this.#spots.get(subject), seeking: false, focus: undefined });
    if (message === "new" && entry === drawn.entry && app.step !== drawn.step) spot.seeking = true;
    const children = await drawPanel({ app, run, view: app.view, step: app.step, place, spot });

    this.#noteScroll();
    this.#spots.set(entry, spot).set(subject, spot);
    this.#spot = spot;
    this.#drawn = { entry, version, step: app.step, run };
    for (const button of all(byId("tabs"), "button")) button.ariaSelected = String(button.dataset.tab === tab);
    if (version === drawn.version && !turned) redraw(this.#panel, children, replaceChanged);
    else this.#replace(children, entry === drawn.entry ? (turned ? "turn" : "same") : known ? "back" : aimed ? "link" : "tab");
    this.#scrollTop = this.#panel.scrollTop;
  }

  /**
   * @param {Child} children
   * @param {"same" | "turn" | "back" | "link" | "tab"} move is how the reader came here.
   */
  #replace(children, move) {
    const [panel, spot] = [this.#panel, this.#spot];
    const focus = focusIn(panel);
    const remembered = spot.focus;
    fill(panel, children);
    panel.scrollTop = 0;
    const wanted = all(panel, ".wanted")[0];
    if (spot.seeking && wanted) this.#seek(wanted);
    else if (spot.anchor && !scrollToAnchor(panel, spot.anchor)) this.#scrollToIndex(spot.index);

    // With the focus on a first member, Enter goes on down to the originals.
    const start = wanted ?? all(panel, "a.node")[0] ?? panel;
    if (move === "link") {
      start.focus({ preventScroll: true });
      // In a narrow window the reader is below the chart, where a change would go unseen.
      byId("reader").scrollIntoView({ block: "nearest" });
    } else if (move === "turn") {
      all(panel, "article")[0]?.focus({ preventScroll: true });
    } else if (focus && move === "tab") {
      (all(panel, "a.node")[0] ?? panel).focus({ preventScroll: true });
    } else if (focus) {
      refocus(panel, (move === "back" && remembered) || focus);
    }
  }

  /** @param {HTMLElement} wanted */
  #seek(wanted) {
    const panel = this.#panel;
    const mark = all(wanted, "mark.best")[0] ?? all(wanted, "mark")[0];
    const isFar = mark && offsetIn(wanted, mark) > panel.clientHeight / 2;
    panel.scrollTop = isFar ? offsetIn(panel, mark) - panel.clientHeight / 3 : offsetIn(panel, wanted) - WANTED_PIXELS;
    const index = wanted.dataset.index;
    Object.assign(this.#spot, { anchor: { key: wanted.dataset.key, offset: offsetIn(panel, wanted) }, index: index ? Number(index) : undefined });
  }

  /**
   * scrollToIndex is for a step that lacks the message that was being read. It shows the next that it has.
   * @param {number} [index]
   */
  #scrollToIndex(index) {
    const articles = index === undefined ? [] : all(this.#panel, "[data-index]");
    const nearest = articles.find((article) => Number(article.dataset.index) >= Number(index)) ?? articles.at(-1);
    if (nearest) this.#panel.scrollTop = offsetIn(this.#panel, nearest) - WANTED_PIXELS;
  }
}
