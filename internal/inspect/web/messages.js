// Messages, and lists of them that read and show one page at a time.
"use strict";

// How many of a message's pieces, or of a call's arguments, are shown at once.
const MORE_ITEMS = 100;

/**
 * Why a message is not simply the history's.
 * @type {Record<Reason, string>}
 */
const REASONS = {
  preamble: "sent ahead of the messages",
  tools: "added by pleat",
  prompt: "as it was at this step",
  record: "holds the folded record",
  carried: "carried out of the folded span",
  aside: "part of a recall",
  note: "a note that the client did not keep",
  joined: "with pleat's answers added",
  clipped: "clipped",
  stripped: "stale thinking left out",
  words: "without its results",
  rewritten: "since rewritten by the client",
};

/**
 * A message of the preamble is one field of a request.
 * @type {(item: Item) => boolean}
 */
const isField = ({ why }) => why === "preamble" || why === "tools";

/**
 * gradually shows the first items, up to a wanted one at least, and a button for more.
 * @template T
 * @param {string} key
 * @param {T[]} items
 * @param {(item: T, n: number) => Child} render
 * @param {number} wanted
 * @returns {Child}
 */
function gradually(key, items, render, wanted, from = 0) {
  const to = Math.max(from + MORE_ITEMS, wanted + 1, disclosed.get(key) ?? 0);
  const more = linkButton(`Show more of ${count(items.length - to)}`, () => {
    disclosed.set(key, to + MORE_ITEMS);
    const next = h("div", { tabIndex: -1 }, gradually(key, items, render, wanted, to));
    more.replaceWith(next);
    next.focus({ preventScroll: true });
  });
  return [items.slice(from, to).map((item, n) => render(item, from + n)), to < items.length && more];
}

/** @type {(texts: string[], reading: Reading) => number} */
const firstWithMatch = (texts, { best }) => (best ? texts.findIndex((text) => text.search(best) >= 0) : -1);

/**
 * @param {Scene} scene
 * @param {string} key
 * @param {Piece} piece
 * @param {Reading} reading
 */
function pieceElement({ app, view }, key, piece, reading) {
  const { kind, text = "" } = piece;
  const node = piece.node && nodesIn(view).find((n) => n.id === piece.node);
  if (node) {
    return h(`div.piece.node.${kindOf(node)}`,
      h("div.row", h("b", nameOf(node)), h("span.soft", spanOfNode(node)), app.address.anchor("link end", toNode(node), "Unfold")),
      passage(node.id, text, reading));
  }
  if (kind === "text") return text.trim() ? h("div.piece", passage(key, text, reading)) : h("pre", { hidden: true }, text);
  const label = { call: `Calls ${piece.name}`, result: piece.failed ? "Failed result" : "Result", thinking: "Thinking", media: "Media", other: piece.name }[kind];
  const lines = (piece.arguments ?? []).map((a) => (a.key ? `${a.key}: ${a.value}` : a.value));
  return h(`div.piece.${kind}${piece.failed ? ".failed" : ""}`,
    label && h("h3", marked(label)),
    text && passage(key, text, reading),
    gradually(`${key} arguments`, lines, (line, n) => passage(`${key} ${n}`, line, reading), firstWithMatch(lines, reading)));
}

/**
 * keyOfItem is the same at every step that has the message.
 * @type {(item: Item) => string}
 */
const keyOfItem = ({ message, index, why }) => (index >= 0 ? `message ${index}` : why === "record" ? why : message.id);

/**
 * @param {Scene} scene
 * @param {Item} item
 * @param {Reading} reading
 * @param {Child} tag
 */
function messageElement(scene, item, { query, whole }, tag) {
  const { message, index, why } = item;
  const key = `${index} ${message.id}`;
  const reading = { query, whole, best: query && bestPattern(query, countMatches(query, textOf(message))) };
  const body = h("div");
  const toggle = linkButton("JSON", () => {
    if (!disclosed.delete(`${key} as JSON`)) disclosed.set(`${key} as JSON`, 1);
    show();
  });
  function show() {
    const json = disclosed.has(`${key} as JSON`);
    toggle.ariaPressed = String(json);
    fill(body, json
      ? h("div.piece.json", !why && h("h3.handle", message.id), passage(`${key} raw`, message.raw, { whole }))
      : gradually(key, message.pieces, (piece, n) => pieceElement(scene, `${key} ${n}`, piece, reading), firstWithMatch(message.pieces.map(textOfPiece), reading)));
  }
  show();
  const article = h("article.message", { tabIndex: -1 },
    h("header.row", h("b", isField(item) ? Object.keys(JSON.parse(message.raw))[0] : message.role), index >= 0 && `#${index}`, why ? h("span.tag", REASONS[why]) : tag,
      h("span.end", `~${plural(message.tokens, "token")}`), toggle),
    body);
  if (index >= 0) article.dataset.index = String(index);
  return keyed(keyOfItem(item), article);
}

/** @type {(part: Part) => number} */
const sizeOfPart = (part) => (part.other ? 1 : (part.to ?? 0) - part.from);
/** @type {(parts: Part[]) => number} */
const sizeOf = (parts) => parts.reduce((sum, part) => sum + sizeOfPart(part), 0);

/**
 * positionOf returns the position in an excerpt of the first message that is at an index or after it, or else of its last.
 * @param {Excerpt} excerpt
 * @param {number} index
 */
function positionOf({ parts }, index) {
  const n = parts.findIndex((part) => part.from >= 0 && part.from + sizeOfPart(part) > index);
  return n < 0 ? sizeOf(parts) - 1 : sizeOf(parts.slice(0, n)) + Math.max(index - parts[n].from, 0);
}

/**
 * readExcerpt returns the messages at some positions.
 * @param {Scene} scene
 * @param {Excerpt} excerpt
 * @param {number} from
 * @param {number} to
 */
async function readExcerpt({ app: { source }, run }, excerpt, from, to) {
  /** @type {Item[]} */
  const items = [];
  let position = 0;
  for (const part of excerpt.parts) {
    for (let n = Math.max(from - position, 0); n < sizeOfPart(part) && position + n < to; n++) {
      const index = part.from + n;
      items.push({ message: await (part.other ? source.other(excerpt, part.other) : readMessage(source, run, index)), index, why: part.why });
    }
    position += sizeOfPart(part);
  }
  return items;
}

/**
 * paged shows the page that holds a position.
 * @param {Scene} scene
 * @param {number} total
 * @param {number} position
 * @param {(from: number, to: number) => Promise<HTMLElement[]>} render
 */
async function paged({ app, run, spot }, total, position, render) {
  const size = run.pageMessages;
  /** @type {(position: number) => number} */
  const startOf = (position) => Math.floor(clamp(position, 0, total - 1) / size) * size;
  const from = (spot.from = startOf(position));
  const to = Math.min(from + size, total);
  /** @type {(text: string, start: number) => HTMLElement} */
  const turn = (text, start) => h("button", { disabled: start === from, onclick: () => app.reader.turnTo(start) }, text);
  /** @param {string} key */
  const pager = (key) => total > size && keyed(key, h("div.row.pager",
    h("span.soft", `${count(from + 1)}–${count(to)} of ${count(total)}`),
    h("div.group.end", turn("First", 0), turn("Previous", startOf(from - size)), turn("Next", startOf(to)), turn("Last", startOf(total)))));
  return [pager("pager above"), await render(from, to), pager("pager below")];
}

/**
 * messageList opens where the reader was, or else at the wanted position.
 * @param {Scene} scene
 * @param {Excerpt} excerpt
 * @param {{wanted?: number, query?: Query, tag?: (index: number) => Child | Promise<Child>, whole?: boolean}} options
 */
function messageList(scene, excerpt, { wanted, query, tag, whole = scene.app.whole } = {}) {
  const { seeking, index, from } = scene.spot;
  const position = seeking ? wanted : index === undefined ? from : positionOf(excerpt, index);
  return paged(scene, sizeOf(excerpt.parts), position ?? 0, async (from, to) => {
    const items = await readExcerpt(scene, excerpt, from, to);
    return Promise.all(items.map(async (item, n) => {
      const isWanted = from + n === wanted;
      // What was cut out of a clipped message is told in its middle.
      const element = messageElement(scene, item, { query, whole: whole || isWanted && item.why === "clipped" }, await tag?.(item.index));
      element.classList.toggle("wanted", isWanted);
      return element;
    }));
  });
}
