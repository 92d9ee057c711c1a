// The extension of pleat wrap pi. pleat defines launcher and secret above this line.
//
// It redirects requests as they leave, and not through a model's baseUrl, from
// which pi learns how to speak to a provider.

// pi loads extensions again on /reload, and this one must not wrap itself.
const direct = (globalThis[Symbol.for("pleat")] ??= { fetch: globalThis.fetch, WebSocket: globalThis.WebSocket });

export default function (pi) {
  let pending; // the model whose request is about to leave
  let folded; // whether the latest request went through pleat; unknown before the first
  const routes = new Map(); // from an endpoint to pleat's URL for it

  async function ask(model, url) {
    const response = await direct.fetch(launcher, {
      method: "POST",
      headers: { authorization: `Bearer ${secret}` },
      body: JSON.stringify({ model: model.id, window: Math.floor(model.contextWindow ?? 0), base: model.baseUrl ?? "", url }),
    });
    return response.ok ? response.text() : "";
  }

  globalThis.fetch = async (input, init) => {
    const request = input instanceof Request ? input : undefined;
    if ((init?.method ?? request?.method)?.toUpperCase() !== "POST") {
      return direct.fetch(input, init);
    }
    const url = new URL(request?.url ?? input);
    const endpoint = url.origin + url.pathname;
    if (pending && isForModel(url, pending)) {
      const model = pending;
      pending = undefined;
      routes.set(endpoint, await ask(model, endpoint));
      folded = routes.get(endpoint) !== "";
    }
    const route = routes.get(endpoint);
    if (!route) {
      return direct.fetch(input, init);
    }
    return direct.fetch(request ? new Request(route + url.search, request) : route + url.search, init);
  };

  // A conversation over a WebSocket cannot be folded. Refused one, pi uses HTTP.
  if (direct.WebSocket) {
    globalThis.WebSocket = new Proxy(direct.WebSocket, {
      construct(WebSocket, args) {
        if (pending?.api === "openai-codex-responses") {
          throw new Error("pleat folds requests over HTTP only");
        }
        return new WebSocket(...args);
      },
    });
  }

  pi.on("before_provider_request", (_, context) => {
    pending = context.model;
  });

  pi.on("message_end", async ({ message }) => {
    if (message.role !== "assistant" || !pending) {
      return;
    }
    const model = pending;
    pending = undefined;
    if (message.stopReason !== "aborted" && message.stopReason !== "error") {
      folded = false;
      await ask(model, "");
    }
  });

  // Only what pi starts for a full window is cancelled, so /compact still works.
  pi.on("session_before_compact", ({ preparation }, context) => {
    const isFull = preparation.tokensBefore > context.model.contextWindow - preparation.settings.reserveTokens;
    return { cancel: isFull && folded !== false };
  });
}

// isForModel tells a model's request from one that another extension makes meanwhile.
// Some providers take their host from a variable, or fill it into a template.
function isForModel(url, model) {
  const base = URL.canParse(model.baseUrl) && !/azure|vertex/.test(model.api) ? new URL(model.baseUrl) : url;
  return base.host === url.host;
}
