// Building elements, and writing figures for people. A string only ever becomes a text node.
"use strict";

/** @type {<Id extends string>(id: Id) => ById<Id>} */
const byId = (id) => /** @type {never} */ (document.getElementById(id));

/** @type {(within: Element, selector: string) => HTMLElement[]} */
const all = (within, selector) => [...within.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);

/**
 * h("p.soft", {title: "…"}, child, …) makes an element. Children that are false or null are left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {...(Child | Partial<Made<Selector>>)} children
 * @returns {Made<Selector>}
 */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0] && children[0].constructor === Object) Object.assign(element, children.shift());
  return /** @type {Made<Selector>} */ (fill(element, /** @type {Child[]} */ (children)));
}

/** @type {(child: Child) => (Node | string)[]} */
const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : []);

/** @type {<E extends Element>(element: E, ...children: Child[]) => E} */
const fill = (element, ...children) => {
  element.replaceChildren(...flatten(children));
  return element;
};

/** @type {(text: string, onclick: () => unknown) => HTMLButtonElement} */
const linkButton = (text, onclick) => h("button.link", { onclick }, text);

/** @type {(error: unknown) => string} */
const textOfError = (error) => (error instanceof Error ? error.message : String(error));

const count = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", roundingMode: "floor" }).format;
const money = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2, maximumFractionDigits: 2, minimumSignificantDigits: 2, maximumSignificantDigits: 2, roundingPriority: "morePrecision",
}).format;
const moment = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }).format;
/** @type {(n: number, noun: string) => string} */
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
/** @type {(between: string, ...texts: unknown[]) => string} */
const joined = (between, ...texts) => texts.filter(Boolean).join(between);

/** @type {(node: PyramidNode) => "summary" | "digest"} */
const kindOf = (node) => (node.summarized ? "summary" : "digest");
/** @type {(node: PyramidNode) => string} */
const nameOf = (node) => `Level ${node.level} ${kindOf(node)}`;
/** @type {(node: PyramidNode) => string} */
const codeOf = (node) => `${node.summarized ? "S" : "D"}${node.level}`;
/** @type {(node: PyramidNode, index: number) => boolean} */
const covers = (node, index) => node.from <= index && index < node.from + node.length;
/** @type {(from: number, to: number) => string} */
const spanOf = (from, to) => (to - from === 1 ? `message ${count(from)}` : `messages ${count(from)}–${count(to - 1)}`);
/** @type {(node: PyramidNode) => string} */
const spanOfNode = (node) => spanOf(node.from, node.from + node.length);
/** @type {(view?: View) => PyramidNode[]} */
const nodesIn = (view) => view?.bands.flatMap((band) => band.node ?? []) ?? [];
