// Drawing a part of the page again, with the reader's place and focus where they were.
"use strict";

const CONTROLS = "a[href], button, input, [tabindex]";

/**
 * A key names the same thing in the next drawing.
 * @type {<E extends HTMLElement>(key: string, element: E) => E}
 */
const keyed = (key, element) => {
  element.dataset.key = key;
  return element;
};

/** @type {(container: HTMLElement, key: string) => HTMLElement | undefined} */
const byKey = (container, key) => all(container, `[data-key="${CSS.escape(key)}"]`)[0];

/** @type {(container: HTMLElement, element: Element) => number} */
const offsetIn = (container, element) => element.getBoundingClientRect().top - container.getBoundingClientRect().top;

/**
 * focusIn returns nothing if the focus is elsewhere.
 * @param {HTMLElement} container
 * @returns {Focus | undefined}
 */
function focusIn(container) {
  const active = document.activeElement;
  if (!(active instanceof HTMLElement) || !container.contains(active)) return undefined;
  const owner = active.closest("[data-key]");
  if (!(owner instanceof HTMLElement)) return { key: "", nth: -1 };
  return { key: owner.dataset.key ?? "", nth: all(owner, CONTROLS).indexOf(active) };
}

/**
 * refocus falls back on the nearest thing that is still there.
 * @param {HTMLElement} container
 * @param {Focus} focus
 */
function refocus(container, { key, nth }) {
  const owner = byKey(container, key);
  for (const candidate of [owner && all(owner, CONTROLS)[nth], owner, container]) {
    candidate?.focus({ preventScroll: true });
    if (candidate === document.activeElement) return;
  }
}

/**
 * anchorIn prefers a child whose top is in sight, since one above it may change its height.
 * @param {HTMLElement} container
 * @returns {Anchor | undefined}
 */
function anchorIn(container) {
  if (container.scrollTop === 0) return undefined;
  const children = all(container, ":scope > [data-key]");
  const inSight = children.filter((child) => offsetIn(container, child) >= 0 && offsetIn(container, child) < container.clientHeight);
  const child = inSight.find((c) => c.contains(document.activeElement)) ?? inSight[0] ?? children.findLast((c) => offsetIn(container, c) < 0);
  return child && { key: child.dataset.key ?? "", offset: offsetIn(container, child) };
}

/**
 * scrollToAnchor reports whether the anchor is still there.
 * @param {HTMLElement} container
 * @param {Anchor} anchor
 */
function scrollToAnchor(container, { key, offset }) {
  const child = byKey(container, key);
  const leastInSight = 40;
  if (child) container.scrollTop += offsetIn(container, child) - Math.max(offset, Math.min(leastInSight - child.offsetHeight, 0));
  return !!child;
}

/**
 * replaceChanged leaves alone each child that reads as it did, and so any text that is selected in it.
 * @param {HTMLElement} container
 * @param {Child} children
 */
function replaceChanged(container, children) {
  /** @type {(element: HTMLElement) => string} */
  const likeness = (element) => `${element.dataset.key} ${element.className} ${element.textContent}`;
  const old = new Map(all(container, ":scope > *").map((child) => [likeness(child), child]));
  const next = flatten(children).filter((child) => child instanceof HTMLElement).map((child) => {
    const same = old.get(likeness(child));
    old.delete(likeness(child));
    return same ?? child;
  });
  for (const child of all(container, ":scope > *")) if (!next.includes(child)) child.remove();
  next.forEach((child, i) => container.children[i] === child || container.insertBefore(child, container.children.item(i)));
}

/**
 * redraw keeps the focus and the scroll. The container must be able to take the focus.
 * @param {HTMLElement} container
 * @param {Child} children
 * @param {(container: HTMLElement, children: Child) => unknown} replace
 */
function redraw(container, children, replace = fill) {
  const [focus, anchor, { scrollTop, scrollLeft }] = [focusIn(container), anchorIn(container), container];
  replace(container, children);
  Object.assign(container, { scrollTop, scrollLeft });
  if (anchor) scrollToAnchor(container, anchor);
  if (focus && !container.contains(document.activeElement)) refocus(container, focus);
}
