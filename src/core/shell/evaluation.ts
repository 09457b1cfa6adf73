// Finds the expansions and expressions that set a variable, or that evaluate text.
import type * as Bash from "unbash";
import { wholeWord } from "./parsed-words";
import type { Unknown } from "./script";
import { HIDDEN_BY_SUBSCRIPT, hidesCommand, type Setting } from "./variables";
import { textWith } from "./words";

/** What the shell does with one node of the parser's tree, apart from the node's children. */
export interface Evaluation {
  readonly sets?: Omit<Setting, "values">;
  readonly unknown?: Unknown;
  /** Whether text is taken as a number or as a variable's name. */
  readonly isArithmetic?: boolean;
}

const ASSIGNING_OPERATOR = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)/;
const ARITHMETIC_TEST = /^-(eq|ne|lt|le|gt|ge|v)$/;

/** For the arithmetic expressions that the parser leaves as text, such as subscripts. */
function arithmeticWord(word: Bash.Word): Evaluation {
  const text = textWith(wholeWord(word), () => "_");
  const source = word.text;
  return {
    isArithmetic: true,
    sets: ASSIGNING_OPERATOR.test(text) ? { name: undefined, source } : undefined,
    unknown: hidesCommand(`_[${text}`) ? { cause: HIDDEN_BY_SUBSCRIPT, source } : undefined,
  };
}

const arithmeticWords = (...words: (Bash.Word | undefined)[]): Evaluation[] =>
  words.filter((word) => word !== undefined).map(arithmeticWord);

function parameterExpansion({
  operation,
  prefix,
  index,
  parameter,
  text: source,
}: Bash.ParameterExpansionPart): Evaluation[] {
  const isPrompt = operation?.type === "Transform" && operation.operand.value === "P";
  const isAssigning = operation?.type === "Default" && operation.operator.endsWith("=");
  const own: Evaluation = {
    isArithmetic: prefix === "!",
    sets: isAssigning ? { name: prefix ? undefined : parameter, source } : undefined,
    unknown:
      isPrompt || operation?.type === "Unknown" ? { cause: "an expansion could run a command", source } : undefined,
  };
  return [own, ...arithmeticWords(index, ...(operation?.type === "Slice" ? [operation.offset, operation.length] : []))];
}

function arithmeticOperator(operator: string, target: Bash.ArithmeticExpression): Evaluation[] {
  const name = target.type === "ArithmeticWord" ? /^\w+(?=$|\[)/.exec(target.value)?.[0] : undefined;
  return ASSIGNING_OPERATOR.test(operator) ? [{ sets: { name, source: `${name ?? ""}${operator}` } }] : [];
}

export function evaluationsOf(node: Bash.SyntaxNode): Evaluation[] {
  switch (node.type) {
    case "ParameterExpansion":
      return parameterExpansion(node);
    case "Assignment":
      return arithmeticWords(node.index);
    case "ArithmeticBinary":
      return arithmeticOperator(node.operator, node.left);
    case "ArithmeticUnary":
      return arithmeticOperator(node.operator, node.operand);
    case "ArithmeticWord":
      return arithmeticWords({ ...node, type: "Word", text: node.value, parts: node.parts });
    case "ArithmeticCommandExpansion":
      return [{ isArithmetic: true }];
    case "TestBinary":
      return ARITHMETIC_TEST.test(node.operator) ? arithmeticWords(node.left, node.right) : [];
    case "TestUnary":
      return ARITHMETIC_TEST.test(node.operator) ? arithmeticWords(node.operand) : [];
    default:
      return [];
  }
}
