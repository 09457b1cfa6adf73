// The entry point of a sandbox's worker thread, which runs one script at a time.
import { parentPort, workerData } from "node:worker_threads";
import variant from "@jitl/quickjs-ng-wasmfile-release-sync";
import { newQuickJSWASMModuleFromVariant, newVariant } from "quickjs-emscripten-core";
import { MIB } from "../../util/limits";
import { Execution } from "./execution";
import { defineGlobals } from "./globals";
import type { HostMessage, WorkerMessage, SerializedTools } from "./protocol";
import { Realm } from "./realm";
import type { SandboxLimits } from "./types";

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGE_BYTES = 65_536;
/** The size of the WebAssembly module's own stack and data, and the least memory that it accepts. */
const [MODULE_BYTES, MIN_MEMORY_BYTES] = [6 * MIB, 16 * MIB];

const limits = workerData as SandboxLimits;
const post = (message: WorkerMessage): void => parentPort!.postMessage(message);

/**
 * Enforces the memory limit. QuickJS cannot measure its own heap in WebAssembly, so the module gets all its memory up
 * front (pages cost nothing until they are used), and any attempt to grow it ends the thread.
 */
function fixedMemory(): object {
  const pages = Math.ceil(Math.max(limits.memoryBytes + MODULE_BYTES, MIN_MEMORY_BYTES) / PAGE_BYTES);
  return Object.assign(new WebAssembly.Memory({ initial: pages, maximum: pages }), {
    grow(): never {
      post({
        type: "end",
        ending: { status: "exceeded", name: "memoryBytes", limit: limits.memoryBytes },
        isUnusable: true,
      });
      process.exit();
    },
  });
}

async function main(): Promise<void> {
  const quickjs = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory: fixedMemory() }));
  let tools: SerializedTools;

  /** Creates the next script's realm in advance, while the host handles the previous script's result. */
  const prepare = (): Execution => {
    const realm = new Realm(quickjs);
    const next = new Execution(realm, limits, (message) => {
      post(message);
      if (message.type === "end" && !message.isUnusable) execution = prepare();
    });
    defineGlobals(realm, next);
    return next;
  };
  let execution = prepare();

  parentPort!.on("message", (message: HostMessage) => {
    if (message.type === "answer") execution.answer(message.id, message.answer);
    else if (message.type === "suspend") execution.suspend();
    else if (message.type === "resume") execution.resume();
    else execution.start(message, (tools = message.tools ?? tools));
  });
  post({ type: "ready" });
}

void main();
