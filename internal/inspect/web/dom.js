// Building elements, and writing figures for people. A string only ever becomes a text node.
"use strict";

const byId = (id) => document.getElementById(id);

// h("p.soft", {title: "…"}, child, …) makes an element. Children that are false or null are left out.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const linkButton = (text, onclick) => h("button.link", { onclick }, text);

const count = new Intl.NumberFormat("en").format;
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", roundingMode: "floor" }).format;
const money = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2, maximumFractionDigits: 2, minimumSignificantDigits: 2, maximumSignificantDigits: 2, roundingPriority: "morePrecision",
}).format;
const moment = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }).format;
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

const kindOf = (node) => (node.summarized ? "summary" : "digest");
const nameOf = (node) => `Level ${node.level} ${kindOf(node)}`;
const codeOf = (node) => `${node.summarized ? "S" : "D"}${node.level}`;
const covers = (node, index) => node.from <= index && index < node.from + node.length;
const spanOf = (from, to) => (to - from === 1 ? `message ${count(from)}` : `messages ${count(from)}–${count(to - 1)}`);
const spanOfNode = (node) => spanOf(node.from, node.from + node.length);
