// A conversation's text on the page: its start at first, with matches and unseen characters marked.
"use strict";

// A passage starts at a few lines, and grows by no more than a browser lays out at once.
const FIRST_CHARACTERS = 600;
const FIRST_LINES = 10;
const MORE_CHARACTERS = 100_000;
// A match that is further than this from what is shown gets a stretch of its own.
const FAR_CHARACTERS = 2000;

// What a model reads and a person cannot see: controls, zero-width spaces, changes of direction, and tags.
// Joiners and variation selectors are left alone, since emoji and many scripts need them.
// eslint-disable-next-line no-control-regex
const UNSEEN = /([\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]+)/u;
// The most runs of them that are named at once, and the most characters of a run that is not tags.
const MAX_UNSEEN_RUNS = 2000;
const MAX_UNSEEN_CODES = 4;

/**
 * How far the reader has opened each text or list, by its key. It outlasts their drawing.
 * @type {Map<string, number>}
 */
const disclosed = new Map();

/**
 * alternate splits a text at a pattern's one group, and renders the matches and the rest.
 * @param {string} text
 * @param {RegExp} pattern
 * @param {(part: string) => Node | string} match
 * @param {(part: string) => Node | string} rest
 */
function alternate(text, pattern, match, rest) {
  const parts = document.createDocumentFragment();
  text.split(pattern).forEach((part, i) => part && parts.append((i % 2 ? match : rest)(part)));
  return parts;
}

/**
 * unseen keeps the characters as they are, for copying. The style sheet draws their names.
 * @param {string} run
 */
function unseen(run) {
  const codes = Array.from(run, (character) => character.codePointAt(0) ?? 0);
  const TAGS = 0xe0000;
  const spelled = codes.filter((code) => code >= TAGS + 0x20 && code < TAGS + 0x7f).map((code) => String.fromCharCode(code - TAGS)).join("");
  const listed = codes.slice(0, MAX_UNSEEN_CODES).map((code) => `U+${code.toString(16).toUpperCase().padStart(4, "0")}`).join(" ");
  const element = h("span.unseen", h("span", run));
  element.dataset.name = spelled ? `tags: ${spelled}` : codes.length > MAX_UNSEEN_CODES ? `${listed} and ${count(codes.length - MAX_UNSEEN_CODES)} more` : listed;
  return element;
}

/**
 * @param {string} text
 * @param {Query} [query]
 * @param {RegExp} [best] picks the marks that are scrolled to.
 */
function marked(text, query, best) {
  /** @param {string} part */
  const plain = (part) => alternate(part, UNSEEN, unseen, String);
  return query ? alternate(text, query.any, (part) => h(best && part.search(best) >= 0 ? "mark.best" : "mark", plain(part)), plain) : plain(text);
}

/**
 * openingOf returns the length of a text's first lines, to the end of a word.
 * @param {string} text
 */
function openingOf(text) {
  const lines = text.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n").length;
  return lines + Math.max(text.slice(lines, lines + 40).search(/\s/), 0);
}

/**
 * between moves an index that would split a character.
 * @type {(text: string, index: number) => number}
 */
const between = (text, index) => ((text.codePointAt(index - 1) ?? 0) > 0xffff ? index + 1 : index);

/**
 * A stretch shows at least so many of a text's characters, and has a button for the rest.
 * @param {string} key
 * @param {string} text
 * @param {number} least
 * @param {Reading} reading
 */
function stretch(key, text, least, { query, best }) {
  const shown = h("pre");
  let end = 0;
  /** @param {number} to */
  function extend(to) {
    const next = text.slice(end, between(text, to)).split(UNSEEN, 2 * MAX_UNSEEN_RUNS).join("");
    shown.append(marked(next, query, best));
    end += next.length;
    const left = text.length - end;
    more.hidden = left === 0;
    more.textContent = left > MORE_CHARACTERS ? `Show more of ${plural(left, "character")}` : `Show the other ${plural(left, "character")}`;
  }
  const more = linkButton("", () => {
    // The focus goes to where the new text begins, since the button ends up far below.
    const start = shown.appendChild(h("span", { tabIndex: -1 }));
    extend(end + MORE_CHARACTERS);
    disclosed.set(key, end);
    start.focus({ preventScroll: true });
  });
  extend(text.length - least < FIRST_CHARACTERS / 4 ? text.length : least);
  const opened = Math.min(disclosed.get(key) ?? 0, text.length);
  while (end < opened) extend(opened);
  return keyed(key, h("div.passage", { tabIndex: -1 }, shown, more));
}

/**
 * @param {string} key
 * @param {string} text
 * @param {Reading} reading
 */
function passage(key, text, reading) {
  const { query, best, whole } = reading;
  const opening = whole ? MORE_CHARACTERS : openingOf(text);
  const match = [best, query?.any].map((pattern) => (pattern ? text.search(pattern) : -1)).find((index) => index >= 0) ?? -Infinity;
  const reach = match + FIRST_CHARACTERS;
  if (match < opening + FAR_CHARACTERS) return [stretch(key, text, Math.max(opening, reach), reading)];
  const before = between(text, match - FIRST_CHARACTERS / 2);
  // The second stretch begins at a line, if one begins near.
  const split = before + text.slice(before, match).indexOf("\n") + 1;
  return [stretch(key, text.slice(0, split), opening, reading), stretch(`${key} ${split}`, text.slice(split), whole ? MORE_CHARACTERS : reach - split, reading)];
}
