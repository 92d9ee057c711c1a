// The part of the URL after #, which says what to show, so that links and Back work.
"use strict";

// Browsers limit how often the URL may change.
const AMEND_MILLISECONDS = 300;

/** @type {(node: PyramidNode) => Changes} */
const toNode = (node) => ({ tab: "node", node: node.id, from: node.from, message: undefined });

class Address {
  /** @type {Place} */
  place = {};
  // entry names this one among those that Back leads to.
  entry = "";
  // aimed is set if the entry was made to show a certain message or node.
  aimed = false;

  #changed;
  #timer = 0;

  /** @param {() => unknown} changed is called when the reader has gone to another entry. */
  constructor(changed) {
    this.#changed = changed;
    this.#read();
    window.onpopstate = () => {
      this.#read();
      changed();
    };
  }

  #read() {
    this.place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    this.entry = history.state ?? String(Math.random());
    this.aimed = !!this.place.message || this.place.tab === "node";
    this.#write();
  }

  #write() {
    clearTimeout(this.#timer);
    history.replaceState(this.entry, "", this.link({}));
  }

  /** @type {(changes: Changes) => URLSearchParams} */
  #with = (changes) => new URLSearchParams(Object.entries({ ...this.place, ...changes }).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])));

  /** @type {(changes: Changes) => string} */
  link = (changes) => `#${this.#with(changes)}`.replaceAll("%3A", ":");

  /**
   * amend changes the place within its entry, and leaves the showing to the caller.
   * @param {Changes} changes
   */
  amend(changes) {
    this.place = Object.fromEntries(this.#with(changes));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#write(), AMEND_MILLISECONDS);
  }

  /** @param {Changes} changes */
  go(changes) {
    const from = this.link({});
    this.#write();
    this.place = Object.fromEntries(this.#with(changes));
    this.entry = String(Math.random());
    this.aimed = changes.message !== undefined || changes.node !== undefined;
    if (this.link({}) === from) this.#write();
    else history.pushState(this.entry, "", this.link({}));
    this.#changed();
  }

  /**
   * A link makes its changes to the place as it is at the click, which may be long after it was drawn.
   * @param {string} classes
   * @param {Changes} changes
   * @param {...Child} children
   */
  anchor(classes, changes, ...children) {
    const link = h("a", { className: classes, href: this.link(changes) }, children);
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(changes);
    };
    return link;
  }
}

/**
 * toConversation leaves nothing of the one that was open.
 * @type {(history?: string) => Changes}
 */
const toConversation = (history) => ({
  history, profile: undefined, step: undefined, at: undefined, tab: undefined, node: undefined, from: undefined, message: undefined, query: undefined,
});
