// A sandbox's thread. It runs one script at a time.
import { parentPort, workerData } from "node:worker_threads";
import variant from "@jitl/quickjs-ng-wasmfile-release-sync";
import { newQuickJSWASMModuleFromVariant, newVariant } from "quickjs-emscripten-core";
import { MIB } from "../../util/limits";
import { Execution } from "./execution";
import { defineGlobals } from "./globals";
import type { Order, Report, ToolTexts } from "./protocol";
import { Realm } from "./realm";
import type { SandboxLimits } from "./types";

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGE_BYTES = 65_536;
/** The module's stack and data, and the least memory that it takes. */
const [OWN_BYTES, LEAST_BYTES] = [6 * MIB, 16 * MIB];

const limits = workerData as SandboxLimits;
const post = (report: Report): void => parentPort!.postMessage(report);

/**
 * In WebAssembly, QuickJS cannot count its own heap. So the module gets all of its memory at once, which costs nothing
 * until it is used, and a wish for more ends the thread.
 */
function fixedMemory(): object {
  const pages = Math.ceil(Math.max(limits.memoryBytes + OWN_BYTES, LEAST_BYTES) / PAGE_BYTES);
  return Object.assign(new WebAssembly.Memory({ initial: pages, maximum: pages }), {
    grow(): never {
      post({
        type: "end",
        ending: { status: "exceeded", name: "memoryBytes", limit: limits.memoryBytes },
        isSpent: true,
      });
      process.exit();
    },
  });
}

async function main(): Promise<void> {
  const quickjs = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory: fixedMemory() }));
  let tools: ToolTexts;

  /** The next script's realm is made while the host is busy with the last one's result. */
  const prepare = (): Execution => {
    const realm = new Realm(quickjs);
    const next = new Execution(realm, limits, (report) => {
      post(report);
      if (report.type === "end" && !report.isSpent) execution = prepare();
    });
    defineGlobals(realm, next);
    return next;
  };
  let execution = prepare();

  parentPort!.on("message", (order: Order) => {
    if (order.type === "answer") execution.answer(order.id, order.answer);
    else execution.start(order, (tools = order.tools ?? tools));
  });
  post({ type: "ready" });
}

void main();
