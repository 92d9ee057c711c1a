// The list of a store's conversations, and the heading of the one that is open.
"use strict";

const PAGE_CONVERSATIONS = 30;

class ConversationList {
  #app;
  #source;
  #limit = PAGE_CONVERSATIONS;
  // Each entry keeps its key while its conversation grows.
  /** @type {(Conversation & {entryKey: string})[]} */
  #entries = [];
  #reads = 0;
  /** @type {{opened: number, entryKey?: string}} */
  #current = { opened: 0 };

  /**
   * @param {App} app
   * @param {ServerSource} source
   */
  constructor(app, source) {
    this.#app = app;
    this.#source = source;
    byId("filter").oninput = () => {
      this.#limit = PAGE_CONVERSATIONS;
      this.read().catch(fail);
    };
  }

  // first returns the history of the one that was used last.
  async first() {
    await this.read();
    return this.#entries.find((c) => c.history)?.history;
  }

  // With inOrder the entries that are there stay in their order, so that none moves from under the pointer.
  async read({ inOrder = false } = {}) {
    const read = ++this.#reads;
    const filter = byId("filter").value;
    const { total, more, conversations } = await this.#source.conversations(filter, this.#limit);
    if (read !== this.#reads) return;
    const old = this.#entries;
    const grown = old.filter((entry) => !conversations.some((c) => c.history === entry.history));
    this.#entries = conversations.map((c) => {
      const same = old.find((entry) => entry.history === c.history && entry.name === c.name);
      const earlier = same ? -1 : grown.findIndex((entry) => entry.key === c.key);
      return { ...c, entryKey: (same ?? (earlier < 0 ? undefined : grown.splice(earlier, 1)[0]))?.entryKey ?? `${c.history} ${c.name}` };
    });
    /** @type {(c: {entryKey: string}) => number} */
    const oldPlace = (c) => old.findIndex((entry) => entry.entryKey === c.entryKey);
    if (inOrder) this.#entries.sort((a, b) => oldPlace(a) - oldPlace(b));

    byId("total").textContent = plural(total, "conversation");
    redraw(byId("entries"), [
      this.#entries.map((c) => keyed(c.entryKey, this.#entry(c))),
      filter && !conversations.length && h("p.soft", "None matches."),
      more && keyed("more", h("button", { onclick: () => this.#showMore().catch(fail) }, "Show more")),
    ]);
    this.mark(this.#app.run);
  }

  async #showMore() {
    const shown = this.#entries.map((c) => c.entryKey);
    this.#limit += PAGE_CONVERSATIONS;
    await this.read();
    const first = this.#entries.find((c) => !shown.includes(c.entryKey));
    if (first) byKey(byId("entries"), first.entryKey)?.focus();
  }

  /** @param {Conversation} c */
  #entry(c) {
    const lines = [
      h("bdi", c.name || c.opening || "Untitled"),
      c.latest && h("small.latest", { title: c.latest }, h("bdi", `… ${c.latest}`)),
      h("small", { title: joined(" · ", c.project, c.model) }, joined(" · ", plural(c.messages, "message"), moment(new Date(c.used)), c.project?.split(/[/\\]/).at(-1))),
    ];
    // One that has only system messages has no history to open.
    if (!c.history) return h("a", lines);
    const link = this.#app.address.anchor("", toConversation(c.history), lines);
    link.addEventListener("click", () => link.ariaCurrent === "true" || this.#app.leave(), { capture: true });
    return link;
  }

  /** @param {Run} [run] */
  mark(run) {
    const { opened } = this.#app;
    // The list may lag behind the run.
    const known = this.#current.opened === opened ? this.#current.entryKey : undefined;
    const entryKey = this.#entries.find((c) => c.history === run?.history)?.entryKey ?? known;
    this.#current = { opened, entryKey };
    for (const link of all(byId("entries"), "a")) link.ariaCurrent = String(!!run && link.dataset.key === entryKey);
  }
}

/**
 * describeChoice tells a run from those that are otherwise like it.
 * @param {Choice} choice
 * @param {Choice[]} choices
 */
function describeChoice(choice, choices) {
  const alike = choices.filter((c) => c.model === choice.model && c.budget === choice.budget && c.rehearsal === choice.rehearsal).sort((a, b) => a.began - b.began);
  /** @type {(name: string, of: (c: Choice) => string) => string} */
  const ordinal = (name, of) => {
    const values = [...new Set(alike.map(of))];
    return values.length > 1 ? `${name} ${values.indexOf(of(choice)) + 1}` : "";
  };
  const difference = joined(", ", ordinal("settings", (c) => c.settings), ordinal("prompt", (c) => c.prompt)) || ordinal("run", (c) => c.id);
  return joined(" · ", choice.rehearsal && "Replay", choice.model, difference, choice.budget && `budget ${count(choice.budget)}`, plural(choice.steps, "step"));
}

/** @param {Run} run */
function showHeading(run) {
  const title = joined(": ", run.name, run.opening) || "Untitled";
  document.title = `${title} · pleat`;
  Object.assign(byId("title"), { textContent: title, title: run.history });
  // The options are changed in place, which leaves an open menu open.
  const menu = byId("profile");
  menu.length = run.profiles.length;
  run.profiles.forEach((choice, i) => Object.assign(menu.options[i], { value: choice.id, text: describeChoice(choice, run.profiles), title: moment(choice.began) }));
  Object.assign(menu, { value: run.profile ?? "", hidden: !run.profiles.length });
}
