/// <reference lib="esnext.disposable" />

/**
 * Starts a private `pleat proxy` on a free loopback port. It runs until it is closed or this process ends,
 * and does not keep this process alive.
 *
 * @param upstream The provider's base URL.
 */
export function startProxy(upstream: string, options?: ProxyOptions): Promise<Proxy>;

/** Starts a `pleat stdio` process. It keeps this process alive only while a call is unanswered. */
export function startClient(options?: ClientOptions): Client;

export interface ProxyOptions extends Flags {
  summarizer_model?: string;
}

export interface ClientOptions extends Flags {
  model?: string;
}

interface Flags {
  budget?: number;
  store?: string;
  /** Any more of the command's flags. */
  args?: readonly string[];
}

export interface Proxy extends AsyncDisposable {
  /** The base URL for any SDK. Reading it throws a ProcessError once the proxy has ended. */
  readonly url: string;
  /** Stops the proxy, giving requests in flight five seconds. Rejects with a ProcessError if it had died. */
  close(): Promise<void>;
}

/** Has a method for each operation of the protocol. Calls run in the order in which they are made. */
export interface Client extends AsyncDisposable {
  /** Stores a whole history and returns its view. Pass the history each time, never an earlier view. */
  fold<Message>(messages: readonly Message[], options?: ViewOptions): Promise<View<Message>>;
  /** Stores messages at the end of a named conversation, all of them or none. */
  append(conversation: string, messages: readonly unknown[]): Promise<void>;
  /** Returns what to send for all that has been appended. */
  view<Message = unknown>(conversation: string, options?: ViewOptions): Promise<View<Message>>;
  /** Reports what the provider counted for a view. `input` includes the cached tokens. */
  usage(view: View, usage: { input?: Count; cache_read?: Count; cache_write?: Count; output?: Count }): Promise<void>;
  /** Reports that the provider refused a view as too long, so that the next is smaller. */
  overflow(view: View, stated?: { tokens?: Count; limit?: Count }): Promise<void>;
  /** Finds stored messages, best first. */
  search(
    query: string,
    options?: { handle?: string; conversation?: string; limit?: number; exact?: boolean; regexp?: boolean },
  ): Promise<Hit[]>;
  /** Returns a page of what is behind a handle. */
  expand(
    handle: string,
    options?: { query?: string; max_tokens?: number; cursor?: string; originals?: boolean; raw?: boolean },
  ): Promise<Page>;
  /** Returns the recall tools, as entries for a request's list of tools. */
  tools<Tool = unknown>(format: Format): Promise<Tool[]>;
  /** Answers the call of a recall tool that a model made on seeing a view. `args` is an object, or its JSON. */
  call(view: View, name: string, args: unknown, options?: { max_tokens?: number; images?: boolean }): Promise<ToolResult>;
  /** Removes a conversation from the store for good, by its name or a view's handle. */
  forget(conversation: string): Promise<void>;
  /** Stops the process once the calls so far are answered. Rejects with a ProcessError if it died and no call has said so. */
  close(): Promise<void>;
}

type Format = "chat" | "responses" | "anthropic" | "gemini";

/** A number of tokens, as an SDK gives it. */
type Count = number | null | undefined;

export interface ViewOptions {
  budget?: number;
  model?: string;
  format?: Format;
  system?: unknown;
  tools?: readonly unknown[];
  keep_thinking?: boolean;
}

/** What the model gets in place of the history. */
export interface View<Message = unknown> {
  messages: Message[];
  view: number;
  tokens: number;
  history_tokens: number;
  refolded: boolean;
  /** Names the history. It is absent while there are only system messages. */
  handle?: string;
}

/** A message that a search found. */
export interface Hit {
  index: number;
  handle: string;
  role: string;
  score: number;
  snippet: string;
}

/** A part of what is behind a handle. */
export interface Page {
  entries: { handle: string; kind: string; text: string; index: number; messages?: number; offset?: number }[];
  /** The cursor of the next page. */
  next?: string;
}

/** The answer to a model's call of a recall tool. */
export interface ToolResult {
  text: string;
  failed: boolean;
  images?: { media_type: string; data: string }[];
}

/** The base of this package's errors. */
export class PleatError extends Error {
  protected constructor();
}

/** The pleat process could not start, has died, or was closed. */
export class ProcessError extends PleatError {
  /** Its exit status, or the name of the signal that ended it. Undefined if it never ran. */
  readonly status: number | string | undefined;
}

/** pleat refused one request. The client goes on working. */
export class RequestError extends PleatError {
  /** One of the protocol's fixed codes, such as "invalid_request" or "not_found". */
  readonly code: string;
}

/** What cannot be folded is over the budget. Under the tiered strategy the numbers are undefined. */
export class TooLargeError extends RequestError {
  /** The size of the smallest possible request. */
  readonly needed: number | undefined;
  /** The part of that which the system prompt and the tools take. */
  readonly fixed: number | undefined;
  readonly budget: number | undefined;
}

// Without this, a declaration file exports all that it declares.
export {};
