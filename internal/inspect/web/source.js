// The two sources of records, a server and the page's own file, behind one set of methods.
"use strict";

/**
 * remember keeps the promises of the latest few keys, unless they fail.
 * @template Key, Value
 * @param {number} size
 * @param {(key: Key) => Promise<Value>} load
 * @returns {(key: Key) => Promise<Value>}
 */
function remember(size, load) {
  /** @type {Map<Key, Promise<Value>>} */
  const kept = new Map();
  return (key) => {
    const promise = kept.get(key) ?? load(key);
    kept.delete(key);
    kept.set(key, promise);
    for (const oldest of [...kept.keys()].slice(0, -size)) kept.delete(oldest);
    promise.catch(() => kept.delete(key));
    return promise;
  };
}

// A ChangedError means that the server has read the run again, for another page.
class ChangedError extends Error {}

/** @implements {Source} */
class ServerSource {
  /** @type {(url: string) => Promise<Message[]>} */
  #page = remember(64, (url) => this.#fetch(url));

  /**
   * @template Answer
   * @param {string} url
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answer>}
   */
  async #fetch(url, signal) {
    const response = await fetch(url, { signal }).catch(() => {
      throw new Error('The inspector has stopped. Run "pleat inspect" again, and open the URL that it prints.');
    });
    if (!response.ok) throw new (response.status === 409 ? ChangedError : Error)(await response.text());
    return response.json();
  }

  /**
   * @param {string} route
   * @param {{history?: string, profile?: string}} run
   * @param {Record<string, string | string[] | number | undefined>} more
   */
  #url(route, { history, profile }, more = {}) {
    const pairs = Object.entries({ history, profile, ...more }).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, String(value)]));
    return `${route}?${new URLSearchParams(pairs)}`;
  }

  /** @type {(filter: string, limit: number) => Promise<Listing>} */
  conversations = (filter, limit) => this.#fetch(this.#url("conversations", {}, { filter, limit }));
  /** @type {(run: {history?: string, profile?: string, name?: string}, since?: string) => Promise<News>} */
  news = (run, since) => this.#fetch(this.#url("news", run, { name: run.name, since }));
  /** @type {Source["overview"]} */
  overview = (place) => this.#fetch(this.#url("overview", place));
  /** @type {Source["page"]} */
  page = (run, number) => this.#page(this.#url("page", run, { number }));
  /** @type {Source["view"]} */
  view = (run, step) => this.#fetch(this.#url("view", run, { step, of: run.steps.length }));
  /** @type {Source["node"]} */
  node = (run, id, from) => this.#fetch(this.#url("node", run, { id, from }));
  /** @type {Source["brief"]} */
  brief = (run, cut) => this.#fetch(this.#url("brief", run, { cut }));
  /** @type {Source["other"]} */
  other = async (excerpt, id) => /** @type {Message} */ (excerpt.others?.[id]);
  /** @type {Source["search"]} */
  search = (run, { words, phrases }, signal) => this.#fetch(this.#url("hits", run, { word: words, phrase: phrases }), signal);
}

/** @implements {Source} */
class FileSource {
  #packs;
  #places;

  /** @param {Element[]} packs are each a list of records. The last holds the lists of their names. */
  constructor(packs) {
    this.#packs = packs;
    this.#places = this.#unpack(packs.length - 1).then(([index]) => new Map(
      /** @type {string[][]} */ (index).flatMap((names, pack) => names.map((name, place) => /** @type {const} */ ([name, [pack, place]])))));
  }

  /** @type {(number: number) => Promise<unknown[]>} */
  #unpack = remember(16, async (number) => {
    try {
      const binary = atob(this.#packs[number].textContent ?? "");
      const bytes = new Uint8Array(binary.length);
      for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
      return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    } catch (cause) {
      throw new Error('This file is damaged. Copy it again, or write it again with "pleat replay --html".', { cause });
    }
  });

  /** @type {<Answer>(name: string) => Promise<Answer>} */
  #record = async (name) => {
    const found = (await this.#places).get(name);
    if (!found) throw new Error(`This file does not hold ${name}.`);
    return /** @type {never} */ ((await this.#unpack(found[0]))[found[1]]);
  };

  /** @type {Source["overview"]} */
  overview = () => this.#record("overview");
  /** @type {Source["page"]} */
  page = (_, number) => this.#record(`page/${number}`);
  /** @type {Source["view"]} */
  view = (_, step) => this.#record(`view/${step}`);
  /** @type {Source["node"]} */
  node = async (_, id, from) => {
    const anywhere = from ? undefined : [...(await this.#places).keys()].find((name) => name.startsWith(`node/${id}/`));
    return this.#record(anywhere ?? joined("/", "node", id, from));
  };
  /** @type {Source["brief"]} */
  brief = (_, cut) => this.#record(`brief/${cut}`);
  /** @type {Source["other"]} */
  other = (_, id) => this.#record(`other/${id}`);
  /** @type {Source["search"]} */
  search = (run, query, signal) => scan(this, run, query, signal);
}

function openSource() {
  if (!byId("end")) throw new Error('This file was cut short. Copy it again, or write it again with "pleat replay --html".');
  const packs = all(document.body, 'script[type="application/gzip"]');
  return packs.length ? new FileSource(packs) : new ServerSource();
}

/** @type {(source: Source, run: Run, index: number) => Promise<Message>} */
const readMessage = async (source, run, index) => (await source.page(run, Math.floor(index / run.pageMessages)))[index % run.pageMessages];
