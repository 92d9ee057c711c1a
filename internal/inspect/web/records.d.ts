// The records that the Go side writes, where their fields are described. A field with a zero value may be absent.

interface PyramidNode { id: string; level: number; from: number; length: number; summarized?: boolean }
interface Usage { calls: number; input: number; cache_read: number; cache_write: number; output: number }

interface Choice {
  id: string; model: string; rehearsal: boolean; budget: number; steps: number; began: number; settings: string; prompt: string;
}

interface Point {
  at: number; time: number; budget: number; history: number; tokens: number; read: number; written: number; cost: number;
  reported?: boolean; refold?: boolean; recall?: boolean; summary?: boolean; refused?: string;
}

interface Total {
  replies: Usage; recall: Usage; summaries: Usage; estimated: number; recalls: number;
  cost: number; cost_unfolded: number; recall_cost: number; summary_cost: number;
}

interface Run {
  history: string; name?: string; opening: string; list: string; messages: number;
  profile?: string; profiles: Choice[]; edition: number; steps: Point[]; successor?: string; pyramid: PyramidNode[];
  total: Total; prices: { input: number; cache_write: number; cache_read: number; output: number }; pageMessages: number;
}

interface Piece {
  kind: "text" | "call" | "result" | "thinking" | "media" | "other";
  text?: string; name?: string; arguments?: { key: string; value: string }[]; failed?: boolean; node?: string;
}

interface Message { id: string; role: string; tokens: number; pieces: Piece[]; raw: string }

type Change = "whole" | "stripped" | "words" | "clipped" | "retold" | "dropped" | "folded" | "rewritten";
type Reason = "preamble" | "tools" | "prompt" | "record" | "carried" | "aside" | "note" | "joined" | "stripped" | "words" | "clipped" | "rewritten";

interface Part { from: number; to?: number; other?: string; why?: Reason }
/** The Go side calls it a selection. */
interface Excerpt { parts: Part[]; others?: Record<string, Message> }

interface Fate {
  from: number; to: number; change: Change; place?: "tail" | "head" | "pin" | "request" | "carried";
  position?: number; other?: string; node?: PyramidNode;
}

interface Band {
  kind: "fixed" | "head" | "node" | "brief" | "ledger" | "carried" | "raw"; tokens: number; from: number; to: number; node?: PyramidNode;
}

interface Call { purpose: "reply" | "recall" | "summary"; failure?: string; usage: Usage; estimated?: boolean; cost: number }
interface Plan { step: number; text: string }
interface Demand { id: string; level: number; length: number; state: string; failures?: number }

interface View extends Excerpt {
  cut?: string; cutBefore?: string; fates: Fate[]; clipped: number; stripped: number; bands: Band[]; calls: Call[]; said: Excerpt;
  refold?: Plan; shadow?: Plan; queue: Demand[]; queueGoesOn?: boolean;
}

interface Unfolding extends Excerpt { node: PyramidNode; summary?: string; digest: string; members: (PyramidNode & { opening: string })[] }

interface Hit { index: number; role: string; snippet: string }
interface Found { hits: Hit[]; cut: boolean }

interface Conversation {
  history?: string; key: string; name?: string; opening: string; latest: string; project?: string; model?: string; messages: number; used: string;
}
interface Listing { total: number; more: boolean; conversations: Conversation[] }

interface Branch { history: string; abandoned: number; near: boolean }
interface News { used: string; conversations: number; stale?: boolean; edition: number; next?: Branch }
