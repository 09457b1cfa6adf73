// Walks the parser's tree, and lists what the shell would do.
import type * as Bash from "unbash";
import { bashParser } from "../../util/bash-parser";
import { ScriptBudget } from "./budget";
import { evaluationsOf } from "./evaluation";
import { expandWord, hereDocument, wholeWord } from "./parsed-words";
import type { Redirection, Word } from "./script";
import { inside, StepList, type Place } from "./step-list";
import { FILE_NAME, UNKNOWN_OPTION } from "./unwrap";
import { quotedText, withPlaceholders, wordOf } from "./words";

/** Nodes that do not count towards the limit on nesting. None can directly hold a node of its own type. */
const FLAT_NODES = new Set(["Script", "Statement", "CompoundList", "Command", "Word", "DoubleQuoted", "Literal"]);
const SYNTAX_ERROR = "it has a syntax error";

type Substitution = Bash.CommandExpansionPart | Bash.ProcessSubstitutionPart | Bash.ArithmeticCommandExpansion;

const withFileNames = (word: Word, { fileName }: Place): Word =>
  fileName ? withPlaceholders(word, FILE_NAME, fileName) : word;

export class ScriptReader {
  readonly #budget = new ScriptBudget();
  readonly list = new StepList(this.#budget, (text, place) => this.read(text, place));
  /** Whether the script evaluates text as a number or as a variable's name. */
  hasArithmetic = false;

  read(text: string, place: Place): void {
    if (text.includes("\0")) this.list.markUnknown("it has a NUL character");
    this.#visit(this.#budget.parse(text), place);
  }

  #visit(node: Bash.SyntaxNode | undefined, place: Place, parent?: Bash.SyntaxNode): void {
    if (!node) return;
    this.#budget.spendNodes(1);
    if (FLAT_NODES.has(node.type)) this.#visitNode(node, place);
    else this.#budget.nested(() => this.#visitNode(node, place, parent));
  }

  #visitChildren(node: Bash.SyntaxNode, place: Place): void {
    bashParser().forEachChild(node, (child) => this.#visit(child, place, node));
  }

  #visitNode(node: Bash.SyntaxNode, place: Place, parent?: Bash.SyntaxNode): void {
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.list.markUnknown(SYNTAX_ERROR, node.errors[0]!.message);
        return this.#visitChildren(node, place);
      case "Statement":
        return this.#visit(node.command, node.background ? inside(place, "process") : place);
      case "Command":
        return this.#command(node, place);
      case "Pipeline":
        return this.#pipeline(node, place);
      case "AndOr":
        return this.#andOr(node, place);
      case "Redirected":
        for (const redirect of node.redirects) this.#redirection(redirect, place);
        return this.#visit(node.command, place);
      case "If":
      case "Elif":
        this.#visit(node.clause, place);
        for (const branch of node.type === "If" ? [node.then, ...node.elif, node.else] : [node.then])
          this.#visit(branch, inside(place, "branch"));
        return;
      case "CaseItem":
        return this.#visitChildren(node, inside(place, "branch"));
      case "While":
      case "ArithmeticFor":
        return this.#visitChildren(node, inside(place, "loop"));
      case "For":
      case "Select": {
        const values = node.wordlist?.flatMap((word) => this.#words(word, place));
        const loop = inside(place, "loop");
        this.list.addAssignment({ name: node.name.value, values, source: `for ${node.name.text}` }, loop);
        return this.#visit(node.body, loop);
      }
      case "Function":
        this.list.steps.push({ kind: "function", scope: place.scope, name: node.name.value });
        return this.#visit(node.body, inside(place, "deferred"));
      case "Coproc":
        this.#addUnknownValue(node.name?.value ?? "COPROC", "coproc", place);
        return this.#visitChildren(node, inside(place, "process"));
      case "Subshell":
        return this.#visitChildren(node, inside(place, "process"));
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        return this.#substitution(node, inside({ ...place, pipedFrom: undefined }, "process"), parent);
      case "Word":
        this.#budget.spendWords(1);
        return this.#visitChildren(node, place);
      default:
        for (const { sets, unknown, isArithmetic } of evaluationsOf(node)) {
          if (sets) this.#addUnknownValue(sets.name, sets.source, place);
          if (unknown) this.list.markUnknown(unknown.cause, unknown.source);
          if (isArithmetic) this.hasArithmetic = true;
        }
        return this.#visitChildren(node, place);
    }
  }

  /** Adds an assignment whose value the script does not show. */
  #addUnknownValue(name: string | undefined, source: string, place: Place): void {
    this.list.addAssignment({ name, values: undefined, source }, place);
  }

  #substitution(node: Substitution, place: Place, parent: Bash.SyntaxNode | undefined): void {
    // The parser would remove the backslashes in a copy of the text, and read that copy outside the budget.
    if (node.text.startsWith("`") && node.text.includes("\\")) {
      const isQuoted = parent?.type === "DoubleQuoted" || parent?.type === "LocaleString";
      const body = node.text.slice(1, -1).replace(isQuoted ? /\\([$`\\"])/g : /\\([$`\\])/g, "$1");
      return this.read(body, place);
    }
    if (!node.script) this.list.markUnknown(SYNTAX_ERROR, node.text);
    this.#visitChildren(node, place);
  }

  #pipeline({ commands, prefixes }: Bash.Pipeline, place: Place): void {
    const [first] = commands;
    // In a shell where `time` is a program, `time -v ls` runs ls.
    if (prefixes.some(({ type }) => type === "Time") && first?.type === "Command" && first.name?.value.startsWith("-"))
      this.list.markUnknown(UNKNOWN_OPTION, `time ${first.name.text}`);
    if (commands.length === 1) return this.#visit(first, place);
    let { pipedFrom } = place;
    for (const member of commands) {
      const own = inside({ ...place, pipedFrom }, "process");
      const start = this.list.steps.length;
      this.#visit(member, own);
      const added = this.list.steps.slice(start).filter((step) => step.kind === "command");
      pipedFrom = added.findLast(({ scope }) => scope === own.scope) ?? added.at(-1);
    }
  }

  #andOr({ commands, operators }: Bash.AndOr, place: Place): void {
    let branch = place;
    for (const [at, command] of commands.entries()) {
      const operator = operators[at - 1];
      const continuesBranch = operator === "&&" && operators[at - 2] === "&&";
      if (operator && !continuesBranch) branch = { ...place, scope: { kind: "branch", parent: place.scope, operator } };
      this.#visit(command, branch);
    }
  }

  #words(word: Bash.Word, place: Place): Word[] {
    this.#visit(word, place);
    const words = expandWord(word, this.#budget);
    this.#budget.spendWords(Math.max(0, words.length - 1));
    return words.map((each) => withFileNames(each, place));
  }

  /** The value after the `=`, or each item of an array. */
  #values(node: Bash.Assignment, place: Place): Word[] {
    this.#visit(node, place);
    const { value } = node;
    const words =
      value.type === "Word" ? [wholeWord(value)] : value.elements.flatMap((each) => expandWord(each, this.#budget));
    return words.map((word) => withFileNames(word, place));
  }

  /** An argument of a command such as `export`. */
  #declaration(node: Bash.Assignment, place: Place): Word {
    const values = this.#values(node, place);
    const isWhole = node.value.type === "Word" && !node.append && !node.index;
    const parts = isWhole ? values[0]!.parts : [{ kind: "computed", source: "", isQuoted: true } as const];
    return { ...wordOf(node.text, [quotedText(`${node.name}=`), ...parts]), splits: false };
  }

  #command(node: Bash.Command, place: Place): void {
    const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) =>
      word.type === "Word" ? this.#words(word, place) : this.#declaration(word, place),
    );
    for (const each of node.prefix) {
      if (each.type !== "Assignment") continue;
      const all = this.#values(each, place);
      const values = each.append || each.index ? undefined : all;
      this.list.addAssignment({ name: each.name, values, source: each.text }, place, words.length > 0);
    }
    const redirections = node.redirects.flatMap((redirect) => this.#redirection(redirect, place));
    if (words.length > 0) this.list.addCommand(words, redirections, place);
  }

  #redirection(node: Bash.Redirection, place: Place): Redirection[] {
    const { operator, descriptor } = node;
    if (descriptor?.type === "FileDescriptorVariable")
      this.#addUnknownValue(descriptor.name, `{${descriptor.name}}`, place);
    this.#visitChildren(node, place);
    const written = node.type === "HereDoc" ? node.delimiter : node.target;
    if (!written) return [];
    const source = `${operator} ${written.text}`;
    const mode = node.type !== "Redirect" ? "text" : operator.includes(">") ? "write" : "read";
    const targets =
      node.type === "HereDoc"
        ? [hereDocument(node)]
        : node.type === "HereString"
          ? [wholeWord(node.target!)]
          : expandWord(node.target!, this.#budget);
    const isDescriptor = ({ text = "" }: Word): boolean =>
      operator === "<&" || (operator === ">&" && /^(\d+-?|-)$/.test(text));
    const steps = targets
      .filter((word) => !isDescriptor(word))
      .map((word): Redirection => ({
        kind: "redirection",
        scope: place.scope,
        mode,
        target: withFileNames(word, place),
        source,
      }));
    this.#budget.spendWords(steps.length);
    for (const step of steps) this.list.steps.push(step);
    return steps;
  }
}
