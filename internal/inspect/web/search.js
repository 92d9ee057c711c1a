// Queries, their hits, and the search of a file, which has no index.
"use strict";

const MAX_HITS = 50;
const MAX_TERMS = 32;
const SNIPPET_CHARACTERS = 240;

// parseQuery takes text in quotes as it is, and any other as words.
function parseQuery(typed) {
  const quoted = typed.trim().match(/^["“](.+)["”]$/s)?.[1];
  const terms = quoted ? [quoted] : [...new Set(typed.toLowerCase().match(/\S+/g))].slice(0, MAX_TERMS);
  const literal = (term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const patterns = terms.map((term) => new RegExp(literal(term), quoted ? "" : "i"));
  const any = new RegExp(`(${terms.map(literal).join("|")})`, quoted ? "" : "i");
  return { text: quoted ?? typed, exact: !!quoted, patterns, any };
}

function textOf(message) {
  return message.pieces.flatMap((p) => [p.name, p.text, ...(p.arguments ?? []).map((a) => a.value)]).filter(Boolean).join("\n");
}

// scan reads every message. Those with the most of the words come first, then the oldest.
async function scan(source, run, query, signal) {
  const byScore = query.patterns.map(() => []);
  for (let number = 0; number * run.pageMessages < run.messages && byScore.at(-1).length < MAX_HITS; number++) {
    signal.throwIfAborted();
    (await source.page(run, number)).forEach((message, n) => {
      const text = textOf(message);
      const places = query.patterns.map((pattern) => text.search(pattern)).filter((place) => place >= 0);
      const hits = byScore[places.length - 1];
      if (!hits || hits.length === MAX_HITS) return;
      const start = Math.max(0, places[0] - SNIPPET_CHARACTERS / 4);
      const snippet = (start ? "…" : "") + text.slice(start, start + SNIPPET_CHARACTERS).replace(/\s+/g, " ");
      hits.push({ index: number * run.pageMessages + n, role: message.role, snippet });
    });
  }
  return byScore.reverse().flat().slice(0, MAX_HITS);
}

function searchPanel(app) {
  const { hits, query, searchError } = app;
  if (searchError) throw searchError;
  if (!query) return h("p.soft", 'Type words in the search field, or "exact text" in quotes, and press Enter.');
  if (!hits) return h("p.soft", "Searching… The first search of a long history takes a while.");
  const heading = hits.length === MAX_HITS ? `The best ${MAX_HITS} hits` : hits.length ? plural(hits.length, "hit") : "No message matches";
  return [
    h("h2", { role: "status" }, heading),
    hits.map((hit) => h("a.entry.message", { href: app.link({ tab: "history", message: hit.index }) },
      h("header.row", h("b", hit.role), `#${hit.index}`, whereabouts(app.view, hit.index)),
      h("pre.piece", marked(hit.snippet, query)))),
  ];
}
