// Wraps a step's model. No callback of both SDK versions sees a response before its calls are executed.
import { gateway, type LanguageModel } from "ai";
import type { ModelRequest, ResponsePart } from "./sdk-types";

export interface ModelObserver {
  prepareRequest(request: ModelRequest): Promise<ModelRequest>;
  /** A response that is not streamed also ends with a part of the type `finish`. */
  readPart(part: ResponsePart): Promise<void>;
}

interface Model {
  doGenerate(request: ModelRequest): PromiseLike<Pick<ResponsePart, "finishReason"> & { content: ResponsePart[] }>;
  doStream(request: ModelRequest): PromiseLike<{ stream: ReadableStream<ResponsePart> }>;
}

/** Unlike the SDK's `wrapLanguageModel`, this keeps the model's specification version. */
export function observedModel(given: LanguageModel, observer: ModelObserver): LanguageModel {
  const resolved: object =
    typeof given === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given;
  const model = resolved as Model;
  const methods: Model = {
    async doGenerate(request) {
      const response = await model.doGenerate(await observer.prepareRequest(request));
      for (const part of response.content) await observer.readPart(part);
      await observer.readPart({ type: "finish", finishReason: response.finishReason });
      return response;
    },
    async doStream(request) {
      const response = await model.doStream(await observer.prepareRequest(request));
      const reader = new TransformStream<ResponsePart, ResponsePart>({
        async transform(part, controller) {
          await observer.readPart(part);
          controller.enqueue(part);
        },
      });
      return { ...response, stream: response.stream.pipeThrough(reader) };
    },
  };
  const get = (_: Model, key: PropertyKey): unknown => Reflect.get(Object.hasOwn(methods, key) ? methods : model, key);
  return new Proxy(methods, { get }) as unknown as LanguageModel;
}
