// The list of a store's conversations, and the heading of the one that is open.
"use strict";

// listConversations adds a page to the list, and returns it.
async function listConversations(app, from = 0) {
  const { total, conversations } = await app.source.conversations(from);
  const list = byId("conversations");
  if (from === 0) fill(list, h("h2", plural(total, "conversation")));
  for (const c of conversations) {
    const entry = h("a", h("bdi", c.name || c.opening || "Untitled"), h("small", `${plural(c.messages, "message")} · ${moment(new Date(c.used))}`));
    // One that has only system messages has no history to open.
    if (c.history) entry.href = `#history=${(entry.dataset.history = c.history)}`;
    list.append(entry);
  }
  const next = from + conversations.length;
  if (conversations.length && next < total) {
    const more = list.appendChild(h("button", "Show more"));
    more.onclick = () => {
      more.remove();
      listConversations(app, next).then(() => list.querySelectorAll("a")[next]?.focus(), app.fail);
    };
  }
  markConversation(app.run);
  return conversations;
}

function markConversation(run) {
  for (const entry of byId("conversations").querySelectorAll("a")) entry.ariaCurrent = String(!!run && entry.dataset.history === run.history);
}

function showHeading(run) {
  const title = run.opening || "Untitled";
  document.title = `${title} · pleat`;
  Object.assign(byId("title"), { textContent: title, title: run.history });
  const name = (p) => [p.rehearsal && "Replay", p.model, `budget ${count(p.budget)}`, plural(p.steps, "step")].filter(Boolean).join(" · ");
  fill(byId("profile"), run.profiles.map((p) => h("option", { value: p.id, selected: p.id === run.profile }, name(p)))).hidden = !run.profiles.length;
  markConversation(run);
}
