/**
 * A conversation of some 20,000 tokens, whose last question is about one early reply.
 * @type {{ role: "user" | "assistant", content: string }[]}
 */
export const history = [];
for (let room = 0; room < 500; room++) {
  const remark = room === 42 ? "the keeper painted its valve vermilion last year" : "it needs no work this year";
  history.push({ role: "user", content: `Check the pump in room ${room}.` });
  history.push({ role: "assistant", content: `I have looked at it. It runs well, and ${remark}. Next?` });
}
history.push({ role: "user", content: "How was the valve painted by the keeper?" });
