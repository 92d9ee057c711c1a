// Queries, and the search of a file, which has no index.
"use strict";

const MAX_TERMS = 32;
const SNIPPET_CHARACTERS = 240;
// The usual constants of BM25.
const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

// A run of the scripts that have no spaces between their words.
const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}]+)/u;

/**
 * termsOf returns what a word is looked for by: its stem, or pairs of its characters if its script has no spaces.
 * @param {string} word
 */
function termsOf(word) {
  const terms = word.toLowerCase().split(UNSPACED).flatMap((part, i) => {
    if (i % 2 === 0) return part.replace(/[?!,.:;？！，：；]+$/, "").replace(/(?<=^[a-z]{4,})(s|ed|ing)$/, "") || [];
    const characters = [...part.replace(/\p{P}/gu, "")];
    return characters.length === 1 ? characters : characters.slice(1).map((second, n) => characters[n] + second);
  });
  return terms.length ? terms : [word];
}

/**
 * parseQuery takes each text in quotes as it is, and the rest as words.
 * @param {string} typed
 * @returns {Query | undefined}
 */
function parseQuery(typed) {
  // A quote within a word, as in "a="b"", does not end a phrase.
  const parts = typed.split(/(?<=^|\s)["“](.+?)["”](?=\s|$)/s);
  const phrases = parts.filter((_, i) => i % 2).slice(0, MAX_TERMS);
  const words = parts.flatMap((part, i) => (i % 2 ? [] : part.match(/\S+/g) ?? [])).slice(0, MAX_TERMS);
  /** @type {(text: string) => string} */
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  /** @type {(term: string) => string} */
  const anyCase = (term) => literal(term).replace(/\p{Ll}/gu, (letter) => (letter.toUpperCase().length === 1 ? `[${letter}${letter.toUpperCase()}]` : letter));
  const terms = [...new Set(words.flatMap(termsOf))].slice(0, MAX_TERMS);
  const sources = [...phrases.map(literal), ...terms.map(anyCase)];
  if (!sources.length) return undefined;
  return { words, phrases, patterns: sources.map((source) => new RegExp(source, "g")), any: new RegExp(`(${sources.join("|")})`) };
}

/** @type {(piece: Piece) => string} */
const textOfPiece = (piece) => joined("\n", piece.name, piece.text, piece.arguments?.map((a) => a.value).join("\n"));
/** @type {(message: Message) => string} */
const textOf = (message) => message.pieces.map(textOfPiece).join("\n");
/** @type {(query: Query, text: string) => number[]} */
const countMatches = (query, text) => query.patterns.map((pattern) => text.match(pattern)?.length ?? 0);

/**
 * bestPattern returns the one that is rarest in a text, of those that it has.
 * @param {Query} query
 * @param {number[]} counts
 */
function bestPattern(query, counts) {
  return query.patterns[counts.indexOf(Math.min(...counts.filter(Boolean)))];
}

/**
 * scan reads every message. With a phrase a hit has all that was asked for, and otherwise any of it.
 * @param {Source} source
 * @param {Run} run
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Found>}
 */
async function scan(source, run, query, signal) {
  /** @type {(Hit & {counts: number[], length: number})[]} */
  const hits = [];
  let characters = 0;
  for (let number = 0; number * run.pageMessages < run.messages; number++) {
    signal.throwIfAborted();
    (await source.page(run, number)).forEach((message, n) => {
      const text = textOf(message);
      const counts = countMatches(query, text);
      characters += text.length;
      if (!(query.phrases.length ? counts.every(Boolean) : counts.some(Boolean))) return;
      const start = Math.max(0, text.search(bestPattern(query, counts)) - SNIPPET_CHARACTERS / 4);
      const snippet = (start ? "…" : "") + text.slice(start, start + SNIPPET_CHARACTERS).replace(/\s+/g, " ");
      hits.push({ index: number * run.pageMessages + n, role: message.role, snippet, counts, length: text.length });
    });
  }
  const rarities = query.patterns.map((_, i) => {
    const holders = hits.filter((hit) => hit.counts[i]).length;
    return Math.log(1 + (run.messages - holders + 0.5) / (holders + 0.5));
  });
  const scored = hits.map((hit) => {
    const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * hit.length * run.messages) / characters);
    return { ...hit, score: hit.counts.reduce((sum, n, i) => sum + (rarities[i] * n) / (n + damping), 0) };
  });
  return { hits: scored.sort((a, b) => b.score - a.score || b.index - a.index), cut: false };
}
