import get from "lodash/get";
import type { Diagnostic, DiagnosticCode, Problem } from "../common/diagnostics";
import type { JsonPath } from "../common/json";
import { suggest } from "../common/suggest";
import { quote } from "../common/text";
import type { Place } from "./model";

export function within(place: Place, ...keys: JsonPath): Place {
  return { ...place, path: [...place.path, ...keys] };
}

/** `policy/support.json:5` */
export function fileAndLine({ document, path }: Place): string {
  return `${document.file}:${document.locate(path).line}`;
}

/** What is written there. */
export function sourceAt({ document, path }: Place): unknown {
  return get(document.value, path);
}

/** Collects what is wrong with a policy, so that all of it is reported at once. */
export class Report {
  readonly diagnostics: Diagnostic[] = [];

  /** @param problem Its path starts at `place`. */
  add(place: Place, problem: Problem): undefined {
    this.diagnostics.push(place.document.diagnose({ ...problem, path: [...place.path, ...problem.path] }));
  }

  error(place: Place, code: DiagnosticCode, message: string, suggestion?: string): undefined {
    this.add(place, { code, path: [], message, suggestion });
  }

  errorAtKey(place: Place, code: DiagnosticCode, message: string, suggestion?: string): undefined {
    this.add(place, { code, path: [], atKey: true, message, suggestion });
  }

  unknown(
    place: Place,
    noun: "operator" | "phase" | "event" | "condition" | "rule" | "tool",
    name: string,
    known: Iterable<string>,
  ): undefined {
    this.error(place, `unknown_${noun}`, `Unknown ${noun} ${quote(name)}.`, suggest(name, known));
  }
}
