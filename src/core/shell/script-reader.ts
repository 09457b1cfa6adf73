// Walks the parser's tree, and lists what the shell would do.
import type * as Bash from "unbash";
import { bashParser } from "../../util/bash-parser";
import { Budget } from "./budget";
import { expandWord, hereDocument, wholeWord } from "./parsed-words";
import type { Redirection, Word } from "./script";
import { inside, StepList, type Place } from "./step-list";
import { hidesCommand } from "./variables";
import { quotedText, wordOf } from "./words";

/** Nodes that are no level of nesting to a script's author. None can directly hold a node of its own type. */
const FLAT_NODES = new Set(["Script", "Statement", "CompoundList", "Command", "Word", "DoubleQuoted", "Literal"]);
const ASSIGNING_OPERATOR = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)/;
const NUMERIC_TEST = /^-(eq|ne|lt|le|gt|ge|v)$/;

export class ScriptReader {
  readonly #budget = new Budget();
  readonly list = new StepList(this.#budget, (text, place) => this.read(text, place));
  /** Whether the script evaluates text as a number or as a variable's name. */
  hasArithmetic = false;

  read(text: string, place: Place): void {
    this.#budget.spendLength(text.length);
    if (text.includes("\0")) this.list.markUnknown("it has a NUL character");
    this.#visit(bashParser().parse(text), place);
  }

  #visit(node: Bash.SyntaxNode | undefined, place: Place): void {
    if (!node) return;
    if (FLAT_NODES.has(node.type)) this.#visitNode(node, place);
    else this.#budget.nested(() => this.#visitNode(node, place));
  }

  #visitChildren(node: Bash.SyntaxNode, place: Place): void {
    bashParser().forEachChild(node, (child) => this.#visit(child, place));
  }

  #visitNode(node: Bash.SyntaxNode, place: Place): void {
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.list.markUnknown("it has a syntax error", node.errors[0]!.message);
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
        this.#sets(node.name?.value ?? "COPROC", "coproc", place);
        return this.#visitChildren(node, inside(place, "process"));
      case "Subshell":
        return this.#visitChildren(node, inside(place, "process"));
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        if (!node.script) this.list.markUnknown("it has a syntax error", node.text);
        return this.#visitChildren(node, inside({ ...place, pipedFrom: undefined }, "process"));
      case "Word":
        this.#budget.spendWords(1);
        return this.#visitChildren(node, place);
      default:
        this.#noteEvaluation(node, place);
        return this.#visitChildren(node, place);
    }
  }

  #sets(name: string | undefined, source: string, place: Place): void {
    this.list.addAssignment({ name, values: undefined, source }, place);
  }

  /** Notes the expansions and expressions that set a variable, or that evaluate text. */
  #noteEvaluation(node: Bash.SyntaxNode, place: Place): void {
    if (node.type === "ParameterExpansion") {
      const { operation, prefix, index, parameter, text } = node;
      this.hasArithmetic ||= prefix === "!";
      this.#evaluates(index, place);
      if (operation?.type === "Slice")
        for (const word of [operation.offset, operation.length]) this.#evaluates(word, place);
      if (operation?.type === "Default" && operation.operator.endsWith("="))
        this.#sets(prefix ? undefined : parameter, text, place);
      if (operation?.type === "Unknown" || (operation?.type === "Transform" && operation.operand.value === "P"))
        this.list.markUnknown("an expansion could run a command", text);
    } else if (node.type === "ArithmeticBinary" || node.type === "ArithmeticUnary") {
      const target = node.type === "ArithmeticBinary" ? node.left : node.operand;
      const name = target.type === "ArithmeticWord" ? /^\w+(?=$|\[)/.exec(target.value)?.[0] : undefined;
      if (ASSIGNING_OPERATOR.test(node.operator)) this.#sets(name, `${name ?? ""}${node.operator}`, place);
    } else if (node.type === "ArithmeticWord" || node.type === "ArithmeticCommand") {
      this.hasArithmetic = true;
      if (node.type === "ArithmeticWord" && ASSIGNING_OPERATOR.test(node.value) && node.value.includes("["))
        this.#sets(undefined, node.value, place);
    } else if (node.type === "ArithmeticExpansion") this.hasArithmetic = true;
    else if (node.type === "Assignment") this.#evaluates(node.index, place);
    else if ((node.type === "TestBinary" || node.type === "TestUnary") && NUMERIC_TEST.test(node.operator))
      for (const word of node.type === "TestBinary" ? [node.left, node.right] : [node.operand])
        this.#evaluates(word, place);
  }

  /** Notes a word that the shell takes as an arithmetic expression, and that the parser leaves as text. */
  #evaluates(word: Bash.Word | undefined, place: Place): void {
    if (!word) return;
    this.hasArithmetic = true;
    const text = wholeWord(word)
      .parts.map((part) => (part.kind === "text" ? part.text : "_"))
      .join("");
    if (ASSIGNING_OPERATOR.test(text)) this.#sets(undefined, word.text, place);
    if (hidesCommand(`_[${text}`)) this.list.markUnknown("an array's subscript could run a command", word.text);
  }

  #pipeline({ commands, prefixes }: Bash.Pipeline, place: Place): void {
    const [first] = commands;
    // In a shell where `time` is a program, `time -v ls` runs ls.
    if (prefixes.some(({ type }) => type === "Time") && first?.type === "Command" && first.name?.value.startsWith("-"))
      this.list.markUnknown("a wrapper has an argument that specplan does not know", `time ${first.name.text}`);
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
      if (operator && !(operator === "&&" && operators[at - 2] === "&&"))
        branch = { ...place, scope: { kind: "branch", parent: place.scope, operator } };
      this.#visit(command, branch);
    }
  }

  #words(word: Bash.Word, place: Place): Word[] {
    this.#visit(word, place);
    const words = expandWord(word, this.#budget);
    this.#budget.spendWords(Math.max(0, words.length - 1));
    return words;
  }

  /** The values that an assignment gives, if they are all of the variable's new value. */
  #values(node: Bash.Assignment, place: Place): Word[] {
    this.#visit(node, place);
    const { value } = node;
    return value.type === "Word"
      ? [wholeWord(value)]
      : value.elements.flatMap((each) => expandWord(each, this.#budget));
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
    if (descriptor?.type === "FileDescriptorVariable") this.#sets(descriptor.name, `{${descriptor.name}}`, place);
    this.#visitChildren(node, place);
    const target = node.type === "HereDoc" ? node.delimiter : node.target;
    if (!target) return [];
    const mode = node.type !== "Redirect" ? "text" : operator.includes(">") ? "write" : "read";
    const targets =
      node.type === "HereDoc"
        ? [hereDocument(node)]
        : node.type === "HereString"
          ? [wholeWord(node.target!)]
          : expandWord(node.target!, this.#budget);
    const steps = targets
      .filter(({ text }) => operator !== "<&" && !(operator === ">&" && /^(\d+-?|-)$/.test(text ?? "")))
      .map((word): Redirection => {
        return { kind: "redirection", scope: place.scope, mode, target: word, source: `${operator} ${target.text}` };
      });
    this.#budget.spendWords(steps.length);
    for (const step of steps) this.list.steps.push(step);
    return steps;
  }
}
