import { messageOf } from "./errors";
import { printable } from "./text";

/** Calls one of the host's listeners. If the listener throws or rejects, that only causes a process warning. */
export function notifyListener<T>(listener: ((detail: T) => unknown) | undefined, event: string, detail: T): void {
  new Promise((resolve) => resolve(listener?.(detail))).catch((error: unknown) =>
    process.emitWarning(printable(`A listener for "${event}" threw: ${messageOf(error)}`), "SpecplanWarning"),
  );
}
