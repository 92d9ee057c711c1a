// The brief of a step's record, and how it differs from that of the refold before.
"use strict";

/**
 * compareLines lists the lines of both texts in order, with as many as can be kept.
 * @param {string[]} old
 * @param {string[]} lines
 */
function compareLines(old, lines) {
  // common[i][j] is the most that old from i on and lines from j on have in common.
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(lines.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = lines.length - 1; j >= 0; j--) common[i][j] = old[i] === lines[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  /** @type {{tag: "div" | "ins" | "del", line: string}[]} */
  const compared = [];
  for (let i = 0, j = 0; i < old.length || j < lines.length;) {
    if (old[i] === lines[j]) {
      compared.push({ tag: "div", line: lines[j++] });
      i++;
    } else if (j === lines.length || i < old.length && common[i + 1][j] >= common[i][j + 1]) {
      compared.push({ tag: "del", line: old[i++] });
    } else {
      compared.push({ tag: "ins", line: lines[j++] });
    }
  }
  return compared;
}

/**
 * stepLinks leads to the nearest steps of a kind, before and after this one.
 * @param {Scene} scene
 * @param {string} name
 * @param {(point: Point) => unknown} is
 * @param {number} [here]
 */
function stepLinks({ app, run, step }, name, is, here = step) {
  /** @type {(text: string, to: number) => HTMLElement} */
  const button = (text, to) => h("button", { ariaDisabled: String(to < 0), onclick: () => to < 0 || app.pick(to) }, text);
  const [before, after] = [run.steps.findLastIndex((p, i) => i < here && is(p)), run.steps.findIndex((p, i) => i > step && is(p))];
  return keyed(`${name} links`, h("div.row", h("span.soft", `${plural(run.steps.filter(is).length, "step")} with ${name}`),
    h("div.group.end", button("Previous", before), button("Next", after))));
}

/**
 * @param {Scene} scene
 * @param {View} view
 */
async function briefPanel(scene, view) {
  const { app, run, step } = scene;
  const made = run.steps.findLastIndex((point, i) => point.refold && i <= step);
  const links = stepLinks(scene, "a refold", (point) => point.refold, made);
  if (!view.cut) return [h("h2", "No brief"), links, h("p.soft", "Nothing is folded at this step. The brief says how things stand, and is written at each refold.")];
  const [old, lines] = await Promise.all([view.cutBefore, view.cut].map(async (cut) => {
    const text = cut && (await app.source.brief(run, cut));
    return text ? text.trimEnd().split("\n") : [];
  }));
  if (!old.length && !lines.length) return [h("h2", "No brief"), links, h("p.soft", "This record has no brief.")];
  const compared = compareLines(view.cutBefore ? old : lines, lines);
  const [added, removed] = ["ins", "del"].map((tag) => compared.filter((c) => c.tag === tag).length);
  const change = !view.cutBefore ? "the first refold" : added + removed ? `${plural(added, "line")} added, ${count(removed)} removed` : "as it was before";
  const text = h("pre.brief", compared.map(({ tag, line }) => h(tag, marked(`${line}\n`))));
  const onlyChanges = h("input", { type: "checkbox", checked: disclosed.has("only changes") });
  onlyChanges.onchange = () => (onlyChanges.checked ? disclosed.set("only changes", 1) : disclosed.delete("only changes"));
  return [
    h("div.row", h("h2", made < 0 ? "The brief" : `The brief from step ${count(made + 1)}`), h("span.soft", change)),
    links,
    view.cutBefore && keyed("only changes", h("label.row.only-changes", onlyChanges, "Only what changed")),
    keyed("brief", text),
  ];
}
