// Watches the agent's model, which is the only place where the adapter can change a request or await a response. An
// agent that only names its model cannot be watched, because the runner looks that model up in private.
import type { AgentOutputItem, Model, ModelRequest, ModelResponse, StreamEvent } from "@openai/agents";
import { isObject, toArray } from "../../../util/json";

export interface ModelWatcher {
  onRequest(request: ModelRequest): ModelRequest;
  /** @param isTruncatedStream True if the token limit ended a stream, whose final response does not say so. */
  onResponse(output: readonly AgentOutputItem[], isTruncatedStream: boolean): Promise<void>;
}

/** True for a response or chunk of Chat Completions that the token limit ended. Its calls have no such status. */
export function isTruncated(raw: unknown): boolean {
  const [choice] = isObject(raw) ? toArray(raw.choices) : [];
  return isObject(choice) && choice.finish_reason === "length";
}

export function watchedModel(model: Model, watcher: ModelWatcher): Model {
  async function getResponse(request: ModelRequest): Promise<ModelResponse> {
    const response = await model.getResponse(watcher.onRequest(request));
    await watcher.onResponse(response.output, false);
    return response;
  }

  async function* getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent> {
    let wasTruncated = false;
    for await (const event of model.getStreamedResponse(watcher.onRequest(request))) {
      if (event.type === "model") wasTruncated ||= isTruncated(event.event);
      if (event.type === "response_done") await watcher.onResponse(event.response.output, wasTruncated);
      yield event;
    }
  }

  return new Proxy(model, {
    get(_model, key) {
      if (key === "getResponse") return getResponse;
      if (key === "getStreamedResponse") return getStreamedResponse;
      const value: unknown = Reflect.get(model, key);
      return typeof value === "function" && key !== "constructor" ? (value.bind(model) as unknown) : value;
    },
  });
}
