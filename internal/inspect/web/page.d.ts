// The types that the page's scripts share.

/** What the part of the URL after # says. */
type Place = Partial<Record<"history" | "profile" | "step" | "at" | "tab" | "node" | "from" | "message" | "query", string>>;
/** An undefined value takes its name out of the place. */
type Changes = { [Name in keyof Place]?: string | number | undefined };

type Child = Node | string | false | null | undefined | Child[];
type TagOf<Selector> = Selector extends `${infer Tag}.${string}` ? Tag : Selector;
type Made<Selector> = TagOf<Selector> extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[TagOf<Selector>] : HTMLElement;
type ById<Id> =
  Id extends "step" | "query" | "filter" ? HTMLInputElement
  : Id extends "sizes" | "cache" | "pyramid" ? HTMLCanvasElement
  : Id extends "profile" ? HTMLSelectElement
  : Id extends "help" ? HTMLDialogElement
  : HTMLElement;

interface Source {
  overview(place: Place): Promise<Run>;
  page(run: Run, number: number): Promise<Message[]>;
  view(run: Run, step: number): Promise<View>;
  node(run: Run, id: string, from?: string): Promise<Unfolding>;
  brief(run: Run, cut: string): Promise<string>;
  other(excerpt: Excerpt, id: string): Promise<Message>;
  search(run: Run, query: Query, signal: AbortSignal): Promise<Found>;
}

interface Query {
  /** As they were typed. */
  words: string[];
  phrases: string[];
  /** One for each phrase, and then those of the words. */
  patterns: RegExp[];
  /** Has any of them as its one group. */
  any: RegExp;
}

/** A keyed element, and how far it is below the top of what scrolls it. */
interface Anchor { key: string; offset: number }
/** The nth control within a keyed element, or at -1 that element itself. */
interface Focus { key: string; nth: number }

/** Where the reader is in a panel. */
interface Spot {
  /** Set until the reader moves away from what a link led to. */
  seeking?: boolean;
  anchor?: Anchor;
  /** The anchor's index in the history, if it is such a message. */
  index?: number;
  /** The first position on the page of a list. */
  from?: number;
  focus?: Focus;
}

/** What a panel is drawn from. */
interface Scene { app: App; run: Run; view?: View; step: number; place: Place; spot: Spot }

interface Item { message: Message; index: number; why?: Reason }
interface Reading { query?: Query; best?: RegExp; whole?: boolean }

type Colour =
  "card" | "well" | "rule" | "ink" | "soft" | "on-fill" | "on-digest" | "accent" | "summary" | "digest" | "raw" | "fixed" | "budget" | "read" | "written" | "plain";
interface Stroke { alpha?: number; width?: number; dash?: number[]; radius?: number | number[] }
interface Sight { from: number; to: number }
/** A step's mark on the chart. */
interface Marker { x: number; y: number; step: Point }
