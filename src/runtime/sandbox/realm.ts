import type { QuickJSContext, QuickJSHandle, QuickJSWASMModule } from "quickjs-emscripten-core";
import { MIB } from "../../util/limits";

export type Handle = QuickJSHandle;

/** About 13,000 frames, as V8 allows. The module's own stack has 5 MiB. */
const STACK_BYTES = 2 * MIB;

/** What QuickJS has and Codex's scripts do not. */
const PREAMBLE = `for (const name of ["SharedArrayBuffer", "DOMException", "performance", "queueMicrotask"])
  delete globalThis[name];`;

/** An error inside a script, in words. A script that catches one gets the words alone, as it does in Codex. */
export class ScriptError extends Error {}

/**
 * A new QuickJS runtime, for one script. Values cross as JSON text, which shares no object and keeps a NUL.
 * Whoever is given a handle disposes of it, but for those of `keep`.
 */
export class Realm {
  readonly vm: QuickJSContext;
  readonly #kept = new Set<{ readonly alive: boolean; dispose(): void }>();
  /** Taken before a script can replace them. */
  readonly #builtIn: Readonly<Record<"stringify" | "parse" | "String", Handle>>;

  constructor(quickjs: QuickJSWASMModule) {
    const vm = (this.vm = quickjs.newRuntime({ maxStackSizeBytes: STACK_BYTES }).newContext());
    const json = this.keep(vm.getProp(vm.global, "JSON"));
    this.#builtIn = {
      stringify: this.keep(vm.getProp(json, "stringify")),
      parse: this.keep(vm.getProp(json, "parse")),
      String: this.keep(vm.getProp(vm.global, "String")),
    };
    this.evaluate(PREAMBLE).dispose();
  }

  /** It lives until it is dropped, or else as long as the realm. */
  keep<T extends { readonly alive: boolean; dispose(): void }>(thing: T): T {
    this.#kept.add(thing);
    return thing;
  }

  drop(thing: { readonly alive: boolean; dispose(): void }): void {
    if (this.#kept.delete(thing) && thing.alive) thing.dispose();
  }

  /** @throws ScriptError */
  unwrap<T>(result: { readonly value: T; readonly error?: undefined } | { readonly error: Handle }): T {
    if (result.error) throw new ScriptError(result.error.consume((thrown) => this.#describe(thrown)));
    return (result as { readonly value: T }).value;
  }

  evaluate(source: string, type: "global" | "module" = "global"): Handle {
    return this.unwrap(this.vm.evalCode(source, type === "module" ? "script" : "sandbox", { type }));
  }

  call(callee: Handle, ...args: Handle[]): Handle {
    return this.unwrap(this.vm.callFunction(callee, this.vm.undefined, args));
  }

  /** Undefined for a value that JSON leaves out, such as a function. */
  jsonOf(value: Handle): string | undefined {
    return this.call(this.#builtIn.stringify, value).consume((json) => this.#asText(json));
  }

  read(value: Handle): unknown {
    const json = this.jsonOf(value);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** As `String` gives it. */
  stringOf(value: Handle): string {
    return this.call(this.#builtIn.String, value).consume((text) => this.read(text) as string);
  }

  fromJson(json: string | undefined): Handle {
    if (json === undefined) return this.vm.undefined;
    return this.vm.newString(json).consume((text) => this.call(this.#builtIn.parse, text));
  }

  dispose(): void {
    for (const thing of this.#kept) this.drop(thing);
    const { runtime } = this.vm;
    this.vm.dispose();
    runtime.dispose();
  }

  #asText(value: Handle): string | undefined {
    return this.vm.typeof(value) === "string" ? this.vm.getString(value) : undefined;
  }

  /** An error with where it came from, or else the value. To read either runs the script's code, which may throw. */
  #describe(thrown: Handle): string {
    const { vm } = this;
    const through = (callee: Handle): string | undefined => {
      const result = vm.callFunction(callee, vm.undefined, thrown);
      const text = result.error ? undefined : this.#asText(result.value);
      result.dispose();
      return text;
    };
    const words = through(this.#builtIn.String) ?? "";
    if (words === "[object Object]") return through(this.#builtIn.stringify) ?? words;
    if (vm.typeof(thrown) !== "object" || words === "null") return words;
    const stack = vm.getProp(thrown, "stack").consume((value) => this.#asText(value)) ?? "";
    return [words, ...stack.split("\n", 5).filter((line) => line.includes("script:"))].join("\n");
  }
}
