// Tells whether code runs inside a tool call. An agent that starts there has its prompt from a model.
import { AsyncLocalStorage } from "node:async_hooks";

const storage = new AsyncLocalStorage<true>();

export const runAsTool = <T>(run: () => T): T => storage.run(true, run);

export const isInsideTool = (): boolean => storage.getStore() === true;
