// The two sources of records, a server and the page's own file, behind one set of methods.
"use strict";

// remember keeps the promises of the latest few keys, unless they fail.
function remember(size, load) {
  const kept = new Map();
  return (key) => {
    const promise = kept.get(key) ?? load(key);
    kept.delete(key);
    kept.set(key, promise);
    if (kept.size > size) kept.delete(kept.keys().next().value);
    promise.catch(() => kept.delete(key));
    return promise;
  };
}

class ServerSource {
  served = true;
  #page = remember(64, (url) => this.#fetch(url));

  async #fetch(url, signal) {
    const response = await fetch(url, { signal }).catch(() => {
      throw new Error('The inspector has stopped. Run "pleat inspect" again, and open the URL that it prints.');
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  #url(route, { history = "", profile = "" }, more) {
    return `${route}?${new URLSearchParams({ history, profile, ...more })}`;
  }

  conversations = (from) => this.#fetch(`conversations?from=${from}`);
  latest = (run) => this.#fetch(this.#url("latest", run));
  overview = (run) => this.#fetch(this.#url("overview", run));
  page = (run, number) => this.#page(this.#url("page", run, { number }));
  view = (run, step) => this.#fetch(this.#url("view", run, { step, of: run.steps.length }));
  node = (run, id, from) => this.#fetch(this.#url("node", run, { id, from }));
  other = async (selection, id) => selection.others[id];
  search = (run, { text, exact }, signal) => this.#fetch(this.#url("search", run, { text, exact }), signal);
}

class FileSource {
  served = false;
  #packs;
  #places;

  // Each pack is a list of records. The last holds the lists of their names.
  constructor(packs) {
    this.#packs = packs;
    this.#places = this.#unpack(packs.length - 1).then(
      ([index]) => new Map(index.flatMap((names, pack) => names.map((name, place) => [name, [pack, place]]))));
  }

  #unpack = remember(16, async (number) => {
    const binary = atob(this.#packs[number].textContent);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  });

  async #record(name) {
    const [pack, place] = (await this.#places).get(name) ?? [];
    if (pack === undefined) throw new Error(`This file does not hold ${name}.`);
    return (await this.#unpack(pack))[place];
  }

  overview = () => this.#record("overview");
  page = (run, number) => this.#record(`page/${number}`);
  view = (run, step) => this.#record(`view/${step}`);
  node = (run, id, from) => this.#record(`node/${id}/${from}`);
  other = (selection, id) => this.#record(`other/${id}`);
  search = (run, query, signal) => scan(this, run, query, signal);
}

function openSource() {
  const packs = document.querySelectorAll('script[type="application/gzip"]');
  return packs.length ? new FileSource(packs) : new ServerSource();
}
