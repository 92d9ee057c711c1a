// Messages, and lists of them that read and show one page at a time.
"use strict";

// How many of a message's pieces, or of a call's arguments, are shown at once.
const MORE_ITEMS = 100;

// Why a message is not simply the history's.
const REASONS = {
  preamble: "sent ahead of the messages",
  prompt: "as it was at this step",
  record: "holds the folded record",
  carried: "carried out of the folded span",
  clipped: "clipped",
  stripped: "stale thinking left out",
  rewritten: "since rewritten by the client",
};

// A message of the preamble is one field of a request.
const fieldOf = (message) => Object.keys(JSON.parse(message.raw))[0];

function gradually(items, render, from = 0) {
  const to = from + MORE_ITEMS;
  const more = to < items.length && linkButton(`Show more of ${count(items.length - to)}`, () => more.replaceWith(...gradually(items, render, to)));
  return [...items.slice(from, to).map(render), more].filter(Boolean);
}

function pieceElement(app, piece, style) {
  const node = piece.node && app.view?.bands.find((band) => band.node?.id === piece.node)?.node;
  if (node) {
    return h(`div.piece.node.${kindOf(node)}`,
      h("div.row", h("b", nameOf(node)), h("span.soft", spanOfNode(node)), h("a.link.end", { href: app.linkToNode(node) }, "Unfold")),
      passage(piece.text, style));
  }
  if (piece.kind === "text") return piece.text.trim() ? h("div.piece", passage(piece.text, style)) : h("pre", { hidden: true }, piece.text);
  const label = { call: `Calls ${piece.name}`, result: piece.failed ? "Failed result" : "Result", thinking: "Thinking", media: "Media" }[piece.kind];
  return h(`div.piece.${piece.kind}${piece.failed ? ".failed" : ""}`,
    (label ?? piece.name) && h("h3", marked(label ?? piece.name)),
    piece.text && passage(piece.text, style),
    gradually(piece.arguments ?? [], ({ key, value }) => passage(key ? `${key}: ${value}` : value, style)));
}

// whereabouts tags a message of the history with what became of it in a view.
function whereabouts(view, index) {
  if (!view) return null;
  const part = view.parts.find((p) => (p.other ? p.from === index : p.from <= index && index < p.to));
  if (part) return h("span.tag.raw", REASONS[part.why] ?? "in view");
  const band = view.bands.find((b) => b.from <= index && index < b.to);
  if (band?.node) return h(`span.tag.${kindOf(band.node)}`, `folded under ${codeOf(band.node)}`);
  if (band) return h("span.tag.raw", "in view");
  return h("span.tag", index >= view.bands.at(-1).to ? "after this step" : "left out");
}

function messageElement(app, { message, index, why }, { query, tag }) {
  const body = h("div");
  const style = { query, whole: app.whole };
  const toggle = linkButton("JSON", () => show(toggle.ariaPressed !== "true"));
  function show(json) {
    toggle.ariaPressed = String(json);
    fill(body, json
      ? h("div.piece.json", !why && h("h3.handle", message.id), passage(message.raw, { whole: app.whole }))
      : gradually(message.pieces, (piece) => pieceElement(app, piece, style)));
  }
  show(false);
  return h("article.message", { tabIndex: -1 },
    h("header.row", h("b", why === "preamble" ? fieldOf(message) : message.role), index >= 0 && `#${index}`, why ? h("span.tag", REASONS[why]) : tag?.(index),
      h("span.end", `~${plural(message.tokens, "token")}`), toggle),
    body);
}

const sizeOfPart = (part) => (part.other ? 1 : part.to - part.from);
const sizeOfSelection = (selection) => selection.parts.reduce((sum, part) => sum + sizeOfPart(part), 0);

// positionOf returns the position in a selection of the first message that is at an index or after it.
function positionOf(selection, index) {
  let position = 0;
  for (const part of selection.parts) {
    if (part.from + sizeOfPart(part) > index && part.from >= 0) return position + Math.max(index - part.from, 0);
    position += sizeOfPart(part);
  }
  return 0;
}

// readSelection returns the messages at some positions of a selection.
async function readSelection({ source, run }, selection, from, to) {
  const items = [];
  let position = 0;
  for (const part of selection.parts) {
    for (let n = Math.max(from - position, 0); n < sizeOfPart(part) && position + n < to; n++) {
      const index = part.from + n;
      const message = part.other
        ? await source.other(selection, part.other)
        : (await source.page(run, Math.floor(index / run.pageMessages)))[index % run.pageMessages];
      items.push({ message, index, why: part.why });
    }
    position += sizeOfPart(part);
  }
  return items;
}

// messageList opens on the page that holds the wanted position.
async function messageList(app, selection, { wanted, ...options } = {}) {
  const total = sizeOfSelection(selection);
  const size = app.run.pageMessages;
  const list = h("div.list");
  async function show(from) {
    const to = Math.min(from + size, total);
    const elements = (await readSelection(app, selection, from, to)).map((item) => messageElement(app, item, options));
    elements[wanted - from]?.classList.add("wanted");
    const turn = (text, start, disabled) => h("button", {
      disabled,
      onclick: () => show(start).then(() => list.querySelector("article").focus(), app.fail),
    }, text);
    const pager = () => total > size && h("div.row.pager",
      h("span.soft", `${count(from + 1)}–${count(to)} of ${count(total)}`),
      h("div.group.end", turn("First", 0, from === 0), turn("Previous", from - size, from === 0),
        turn("Next", to, to === total), turn("Last", total - 1 - ((total - 1) % size), to === total)));
    fill(list, pager(), elements, pager());
  }
  await show(Math.floor(clamp(wanted ?? 0, 0, total - 1) / size) * size);
  return list;
}
