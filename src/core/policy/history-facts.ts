// Checks and compiles the declaration of a history fact, which is a fact with the key `calls`. Such a fact reads the
// conversation's earlier calls: their number, the sum of an argument, the latest result, or values from all results.
import { DURATION_EXAMPLES, parseDuration } from "../../util/duration";
import { digest } from "../../util/hash";
import { isArray, toArray } from "../../util/json";
import { quote } from "../../util/text";
import { ACTION_ROOT, ARGUMENTS_ROOT, RESULT_ROOT, type FactBody } from "./fact-declaration";
import { pathsOf, type Fact, type HistoryDefinition, type SourceLocation } from "./model";
import { patternProblem } from "./patterns";
import { within, type DiagnosticReport } from "./report";
import { Level } from "./terms";

/** The keys that have a meaning only beside `calls`. */
export const HISTORY_KEYS = ["sum", "same", "per", "within"] as const;

const ID_LENGTH = 16;
const LONGEST_WINDOW = "366d";
const CALL_ROOTS: readonly unknown[] = [RESULT_ROOT, ARGUMENTS_ROOT, ACTION_ROOT];
/** In `same`, any other name is an argument. */
const SINGLE_VALUES_OF_ACTION = [`${ACTION_ROOT}.kind`, `${ACTION_ROOT}.command`];
const ROOTS_OF_PATHS = 'With "calls", each path starts with "result.", "arguments." or "action.".';

/** How the definition finds the facts that it reads from each call. */
export interface InputFacts {
  /** The declared fact with this name, if there is one. */
  declared(name: string, place: SourceLocation): Fact | undefined;
  /** A fact that no rule can name, and that is read only during a call. */
  unnamed(name: string, body: FactBody, place: SourceLocation): Fact;
}

function kindOf({ from, gather, sum }: FactBody): HistoryDefinition["kind"] {
  if (gather !== undefined) return "gather";
  return from !== undefined ? "latest" : sum === undefined ? "count" : "sum";
}

export const isTotal = ({ kind }: Pick<HistoryDefinition, "kind">): boolean => kind === "count" || kind === "sum";

/** All that decides which value an input gives. */
const inputMeaning = (fact: Fact): unknown[] => [fact.from ? pathsOf(fact) : fact.name, fact.default];

class HistoryCompiler {
  constructor(
    private readonly body: FactBody,
    private readonly place: SourceLocation,
    private readonly inputs: InputFacts,
    private readonly report: DiagnosticReport,
  ) {}

  compile(name: string): HistoryDefinition {
    const { body, place, report } = this;
    const kind = kindOf(body);
    const calls = toArray(body.calls);
    const problem = patternProblem(body.calls, ["calls"]);
    if (problem) report.add(place, problem);
    if (isTotal({ kind })) this.#checkTotal();
    else if (body.sum !== undefined) this.#invalid("sum", 'Give only one of "sum", "from" and "gather".');
    else if (body.per !== undefined)
      this.#invalid("per", '"per" goes with a count or a "sum". Results stay within their own conversation.');

    const value = isTotal({ kind }) ? this.#amount() : this.#recordedValue(name);
    const [same, per, withinMs] = [this.#same(), this.#per(), this.#window()];
    const meaning = [
      [kind, calls.toSorted(), same.map(inputMeaning), per && inputMeaning(per), withinMs],
      value && [inputMeaning(value), value.type, value.read, value.where, value.enum],
    ];
    return { id: digest(JSON.stringify(meaning), ID_LENGTH), kind, calls, value, same, per, withinMs };
  }

  #invalid(key: string, message: string): undefined {
    return this.report.errorAtKey(within(this.place, key), "invalid_fact", message);
  }

  /** Reports a key that lacks the root of its path, such as `amount`, and gives the path that was probably meant. */
  #withRoot(key: string, path: string, root: string, message: string): string {
    if (!/^[\w-]+$/.test(path) || path === RESULT_ROOT || path === ARGUMENTS_ROOT) return path;
    const meant = `${root}.${path}`;
    this.#invalid(key, `${message} Did you mean ${quote(meant)}?`);
    return meant;
  }

  #checkTotal(): void {
    if (this.body.type !== "number") {
      const message = 'A count or a "sum" has the type "number". To read earlier results, add "from" or "gather".';
      this.report.error(within(this.place, "type"), "wrong_type", message);
    }
    for (const key of ["default", "enum", "read", "where"] as const)
      if (this.body[key] !== undefined) this.#invalid(key, `A count or a "sum" takes no ${quote(key)}.`);
  }

  /** The fact that gives the amount of one call. A count has none. */
  #amount(): Fact | undefined {
    const { sum } = this.body;
    if (sum === undefined) return undefined;
    const place = within(this.place, "sum");
    const declared = this.inputs.declared(sum, place);
    const path = declared ? sum : this.#withRoot("sum", sum, ARGUMENTS_ROOT, `"sum" takes a path or a fact's name.`);
    const fact = declared ?? { ...this.inputs.unnamed(path, { type: "string[]" }, place), type: "number" as const };
    if (fact.type !== "number" || fact.history || fact.level > Level.call)
      this.#invalid("sum", `"sum" adds up a number that is known before a call starts, such as "arguments.amount".`);
    return fact;
  }

  /** The fact that is read from each successful call, and stored. */
  #recordedValue(name: string): Fact {
    const { type, read, where, enum: allowed } = this.body;
    const key = this.body.gather ? "gather" : "from";
    const rooted = (path: string): string => this.#withRoot(key, path, RESULT_ROOT, ROOTS_OF_PATHS);
    const [from, gather] = [this.body.from, this.body.gather].map((paths) =>
      typeof paths === "string" ? rooted(paths) : paths?.map(rooted),
    );
    const body = { type, from, gather, read, where, enum: allowed, default: gather ? undefined : this.body.default };
    const fact = this.inputs.unnamed(name, body, this.place);
    if (fact.from!.some(([root]) => root !== undefined && !CALL_ROOTS.includes(root)))
      this.#invalid(key, ROOTS_OF_PATHS);
    return fact;
  }

  #same(): Fact[] {
    const { same } = this.body;
    const place = within(this.place, "same");
    const facts = toArray(same).flatMap((argument, index) => {
      if (argument.split(".").includes("*")) {
        this.#invalid("same", `"same" compares single values, so ${quote(argument)} cannot have a "*".`);
        return [];
      }
      const hasRoot = argument.startsWith(`${ARGUMENTS_ROOT}.`) || SINGLE_VALUES_OF_ACTION.includes(argument);
      const path = hasRoot ? argument : `${ARGUMENTS_ROOT}.${argument}`;
      return this.inputs.unnamed(path, { type: "string", read: "text" }, isArray(same) ? within(place, index) : place);
    });
    return facts.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #per(): Fact | undefined {
    const { per } = this.body;
    if (per === undefined) return undefined;
    const place = within(this.place, "per");
    const fact = this.inputs.declared(per, place) ?? this.inputs.unnamed(per, { type: "string", read: "text" }, place);
    if ((fact.type !== "string" && fact.type !== "number") || fact.history || fact.level > Level.call)
      this.#invalid("per", `"per" takes a string or a number that is known before a call starts, such as a user's id.`);
    return fact;
  }

  #window(): number | undefined {
    const { within: window } = this.body;
    if (window === undefined) return undefined;
    const ms = parseDuration(window);
    if (ms !== undefined && ms <= parseDuration(LONGEST_WINDOW)!) return ms;
    const message = `"within" takes a time of up to ${LONGEST_WINDOW}, such as ${DURATION_EXAMPLES}, and not ${quote(window)}.`;
    return this.report.error(within(this.place, "within"), "invalid_value", message);
  }
}

export function compileHistory(
  name: string,
  body: FactBody,
  place: SourceLocation,
  inputs: InputFacts,
  report: DiagnosticReport,
): HistoryDefinition {
  return new HistoryCompiler(body, place, inputs, report).compile(name);
}
