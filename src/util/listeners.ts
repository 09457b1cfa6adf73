import { messageOf } from "./errors";
import { printable } from "./text";

/** Calls a listener of the host's. What it throws, at once or later, is a process warning and costs nothing else. */
export function tell<T>(listener: ((detail: T) => unknown) | undefined, event: string, detail: T): void {
  new Promise((resolve) => resolve(listener?.(detail))).catch((error: unknown) =>
    process.emitWarning(printable(`A listener for "${event}" threw: ${messageOf(error)}`), "SpecplanWarning"),
  );
}
