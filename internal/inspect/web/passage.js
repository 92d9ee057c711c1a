// A conversation's text on the page: its start at first, with matches and unseen characters marked.
"use strict";

// A passage starts at a few lines, and grows by no more than a browser lays out at once.
const FIRST_CHARACTERS = 600;
const FIRST_LINES = 10;
const MORE_CHARACTERS = 100_000;

// What a model reads and a person cannot see: controls, zero-width spaces, changes of direction, and tags.
// Joiners and variation selectors are left alone, since emoji and many scripts need them.
const UNSEEN = /([\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]+)/u;
// The most runs of them that are named at once, and the most characters of a run that is not tags.
const MAX_UNSEEN_RUNS = 2000;
const MAX_UNSEEN_CODES = 4;

// alternate splits a text at a pattern's one group, and renders the matches and the rest.
function alternate(text, pattern, match, rest) {
  const parts = document.createDocumentFragment();
  text.split(pattern).forEach((part, i) => part && parts.append((i % 2 ? match : rest)(part)));
  return parts;
}

// unseen keeps the characters as they are, for copying. The style sheet draws their names.
function unseen(run) {
  const codes = Array.from(run, (character) => character.codePointAt(0));
  const TAGS = 0xe0000;
  const spelled = codes.filter((code) => code >= TAGS + 0x20 && code < TAGS + 0x7f).map((code) => String.fromCharCode(code - TAGS)).join("");
  const listed = codes.slice(0, MAX_UNSEEN_CODES).map((code) => `U+${code.toString(16).toUpperCase().padStart(4, "0")}`).join(" ");
  const element = h("span.unseen", h("span", run));
  element.dataset.name = spelled ? `tags: ${spelled}` : codes.length > MAX_UNSEEN_CODES ? `${listed} and ${count(codes.length - MAX_UNSEEN_CODES)} more` : listed;
  return element;
}

function marked(text, query) {
  const plain = (part) => alternate(part, UNSEEN, unseen, String);
  return query ? alternate(text, query.any, (part) => h("mark", plain(part)), plain) : plain(text);
}

// openingOf returns the length of a text's first lines, to the end of a word.
function openingOf(text) {
  const lines = text.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n").length;
  return lines + Math.max(text.slice(lines, lines + 40).search(/\s/), 0);
}

function passage(text, { query, whole } = {}) {
  const shown = h("pre");
  let end = 0;
  const more = linkButton("", () => extend(end + MORE_CHARACTERS));
  function extend(to) {
    if (text.codePointAt(to - 1) > 0xffff) to++;
    const next = text.slice(end, to).split(UNSEEN, 2 * MAX_UNSEEN_RUNS).join("");
    shown.append(marked(next, query));
    end += next.length;
    const left = text.length - end;
    more.hidden = left === 0;
    more.textContent = left > MORE_CHARACTERS ? `Show more of ${plural(left, "character")}` : `Show the other ${plural(left, "character")}`;
  }
  const match = query ? Math.min(text.search(query.any), MORE_CHARACTERS) : -1;
  const wanted = Math.max(whole ? MORE_CHARACTERS : openingOf(text), match < 0 ? 0 : match + FIRST_CHARACTERS);
  extend(text.length - wanted < FIRST_CHARACTERS / 4 ? text.length : wanted);
  return h("div.passage", shown, more);
}
