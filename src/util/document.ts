import { findNodeAtLocation, parseTree, printParseErrorCode, visit, type Node } from "#jsonc-parser";
import lowerCase from "lodash/lowerCase";
import sortedLastIndex from "lodash/sortedLastIndex";
import type { Diagnostic, DiagnosticCode, LineAndColumn, Problem } from "./diagnostics";
import { UnreadableError } from "./errors";
import type { JsonPath } from "./json";
import { scanJsonc } from "./jsonc";
import { LIMITS } from "./limits";
import { didYouMean } from "./suggest";
import { quote } from "./text";

/** A diagnostic quotes this many characters on each side of its position, since a whole file may be one line. */
const EXCERPT_RADIUS = 200;

/** A parsed JSON file that can report the line and column of each value. It allows comments and trailing commas. */
export class JsonDocument {
  readonly value: unknown;
  readonly depth: number;
  /** Keys that appear twice in one object. `JSON.parse` silently keeps the last, so callers decide if that is safe. */
  readonly duplicateKeys: readonly Diagnostic[];
  #tree: Node | undefined;
  #lineStarts: number[] | undefined;

  /** @throws UnreadableError if the text is not JSON. */
  constructor(
    readonly file: string,
    readonly text: string,
  ) {
    const { json, depth, repeatedKeys } = scanJsonc(text);
    this.depth = depth;
    try {
      this.value = JSON.parse(json);
    } catch {
      throw new UnreadableError(this.#syntaxError());
    }
    this.duplicateKeys = repeatedKeys.map(({ key, offset }) =>
      this.#diagnosticAt(offset, "duplicate_key", `The key ${quote(key)} appears twice in this object.`),
    );
  }

  /** The position of the value at `path` or, if there is none, of its nearest ancestor. */
  locate(path: JsonPath, atKey = false): LineAndColumn {
    return this.#position(this.#offset(path, atKey));
  }

  diagnose(problem: Problem, severity: Diagnostic["severity"] = "error"): Diagnostic {
    const { code, path, atKey = false, message, suggestion } = problem;
    const diagnostic = this.#diagnosticAt(this.#offset(path, atKey), code, message + didYouMean(suggestion));
    return { ...diagnostic, severity, ...(suggestion !== undefined && { suggestion }) };
  }

  /** False for text so deeply nested that jsonc-parser, which is recursive, would overflow the stack. */
  get #parsable(): boolean {
    return this.depth <= 8 * LIMITS.depth;
  }

  #offset(path: JsonPath, atKey: boolean): number {
    if (this.#parsable) this.#tree ??= parseTree(this.text, [], { allowTrailingComma: true });
    for (let length = path.length; this.#tree && length >= 0; length--) {
      const node = findNodeAtLocation(this.#tree, path.slice(0, length));
      if (node) return atKey && node.parent?.type === "property" ? node.parent.offset : node.offset;
    }
    return 0;
  }

  #position(offset: number): LineAndColumn {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    const line = sortedLastIndex(this.#lineStarts, offset);
    return { file: this.file, line, column: offset - this.#lineStarts[line - 1]! + 1 };
  }

  #diagnosticAt(offset: number, code: DiagnosticCode, message: string): Diagnostic {
    const location = this.#position(offset);
    const before = Math.min(location.column - 1, EXCERPT_RADIUS);
    const source = this.text.slice(offset - before, offset + EXCERPT_RADIUS).split(/[\r\n]/, 1)[0];
    const sourceColumn = location.column - before;
    return { severity: "error", code, ...location, message, source, ...(sourceColumn > 1 && { sourceColumn }) };
  }

  #syntaxError(): Diagnostic {
    if (this.text.trim() === "") return this.#diagnosticAt(0, "syntax", "It is empty, where JSON was expected.");
    if (this.text.includes("\0"))
      return this.#diagnosticAt(0, "syntax", "It contains NUL bytes (it may be UTF-16). Save it as UTF-8.");
    let first: Diagnostic | undefined;
    const onError = (code: number, offset: number): void => {
      const found = offset < this.text.length ? `found ${quote(this.text[offset])}` : "the text ends early";
      first ??= this.#diagnosticAt(
        offset,
        "syntax",
        `Invalid JSON: ${lowerCase(printParseErrorCode(code))} (${found}).`,
      );
    };
    if (this.#parsable) visit(this.text, { onError }, { allowTrailingComma: true });
    return first ?? this.#diagnosticAt(0, "syntax", "Invalid JSON.");
  }
}
