// Watches the agent's model, which is the only place where the SDK shows an agent its requests and responses. An agent
// that only names its model cannot be watched, because the runner looks that model up in private.
import type {
  AgentOutputItem,
  FunctionCallItem,
  Model,
  ModelRequest,
  ModelResponse,
  StreamEvent,
} from "@openai/agents";
import attempt from "lodash/attempt";
import isPlainObject from "lodash/isPlainObject";
import { isObject, toArray } from "../../../util/json";
import { qualifiedName } from "./describe";

export interface ModelWatcher {
  onRequest(request: ModelRequest): ModelRequest;
  /** @param isTruncated True if the token limit ended the response. */
  onResponse(output: readonly AgentOutputItem[], isTruncated: boolean): Promise<void>;
}

/** What one response shows about its function calls, beyond what the SDK passes to a tool. */
export class ModelCalls {
  #calls: FunctionCallItem[] = [];
  #isTruncated = false;

  read(output: readonly AgentOutputItem[], isTruncated: boolean): void {
    this.#calls = output.filter((item) => item.type === "function_call");
    this.#isTruncated = isTruncated;
  }

  isCutOff(id: string | undefined): boolean {
    const call = this.#calls.find(({ callId }) => callId === id);
    return call !== undefined && (call.status === "incomplete" || (this.#isTruncated && call === this.#calls.at(-1)));
  }

  /** True if the response calls this tool, and never with a JSON object as the arguments. */
  areAllMalformed(toolName: string): boolean {
    const calls = this.#calls.filter(({ name, namespace }) => qualifiedName(name, namespace) === toolName);
    return calls.length > 0 && !calls.some((call) => isPlainObject(attempt(JSON.parse, call.arguments)));
  }
}

/** True for a response or chunk of Chat Completions that the token limit ended. Its calls have no such status. */
function isTruncated(raw: unknown): boolean {
  const [choice] = isObject(raw) ? toArray(raw.choices) : [];
  return isObject(choice) && choice.finish_reason === "length";
}

export function watchedModel(model: Model, watcher: ModelWatcher): Model {
  async function getResponse(request: ModelRequest): Promise<ModelResponse> {
    const response = await model.getResponse(watcher.onRequest(request));
    await watcher.onResponse(response.output, isTruncated(response.providerData));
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
