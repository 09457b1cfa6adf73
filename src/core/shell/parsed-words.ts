// Turns the parser's words into `Word`s.
import type * as Bash from "unbash";
import { expandBraces } from "./braces";
import type { ScriptBudget } from "./budget";
import type { Word, WordPart } from "./script";
import { quotedText, textWith, wordOf } from "./words";

/** Splits unquoted source text at its backslashes. */
function bareParts(source: string): WordPart[] {
  if (!source.includes("\\")) return [{ kind: "text", text: source, isQuoted: false }];
  return source.split(/\\(.)/s).flatMap((text, at): WordPart | [] => {
    if (at % 2 === 0) return text ? { kind: "text", text, isQuoted: false } : [];
    return text === "\n" ? [] : quotedText(text);
  });
}

function convert(part: Bash.WordPart, isQuoted: boolean): WordPart[] {
  const between = (open: string, inner: readonly Bash.WordPart[] | undefined, close: string): WordPart[] =>
    inner
      ? [...bareParts(open), ...inner.flatMap((each) => convert(each, false)), ...bareParts(close)]
      : bareParts(part.text);
  switch (part.type) {
    case "Literal":
      return isQuoted ? [quotedText(part.value)] : bareParts(part.text);
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [quotedText(part.value)];
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.length > 0 ? part.parts.flatMap((each) => convert(each, true)) : [quotedText("")];
    case "Glob":
      return between("[", part.parts, "]");
    case "BraceExpansion":
      return between("{", part.parts, "}");
    case "ExtendedGlob":
      return between(`${part.operator}(`, part.parts, ")");
    case "SimpleExpansion":
      return [{ kind: "variable", name: part.text.slice(1).replaceAll("\\\n", ""), isQuoted }];
    case "ProcessSubstitution":
      return [{ kind: "pipe" }];
    case "ParameterExpansion":
      if (!part.prefix && !part.index && !part.operation) return [{ kind: "variable", name: part.parameter, isQuoted }];
      return [{ kind: "computed", source: part.text, isQuoted }];
    default:
      // A number is never split.
      return [{ kind: "computed", source: part.text, isQuoted: isQuoted || part.type === "ArithmeticExpansion" }];
  }
}

/** Joins neighbouring pieces of text that are quoted alike. */
function joined(parts: readonly WordPart[]): WordPart[] {
  const all: WordPart[] = [];
  for (const part of parts) {
    const last = all.at(-1);
    if (part.kind !== "text" || last?.kind !== "text" || last.isQuoted !== part.isQuoted) all.push(part);
    else all[all.length - 1] = { ...last, text: last.text + part.text };
  }
  return all;
}

function withTilde(parts: readonly WordPart[]): readonly WordPart[] {
  const [first, ...rest] = parts;
  if (first?.kind !== "text" || first.isQuoted) return parts;
  const [, user, path] = /^~([\w.+-]*)(\/.*)?$/s.exec(first.text) ?? [];
  if (user === undefined || (!path && rest.length > 0)) return parts;
  return [{ kind: "tilde", user }, ...(path ? [{ ...first, text: path }] : []), ...rest];
}

const partsOf = ({ parts, text }: Bash.Word): WordPart[] =>
  parts ? joined(parts.flatMap((part) => convert(part, false))) : joined(bareParts(text));

/** The words that an argument gives after brace expansion. */
export function expandWord(word: Bash.Word, budget: ScriptBudget): Word[] {
  const all = expandBraces(partsOf(word), budget);
  return all.map((parts) => {
    const expanded = wordOf(word.text, withTilde(joined(parts)));
    return all.length > 1 ? { ...expanded, source: textWith(expanded, () => "…") } : expanded;
  });
}

/** A word that the shell neither splits nor takes as a glob: the value of an assignment, or a here-string. */
export function wholeWord(word: Bash.Word): Word {
  const parts = withTilde(partsOf(word)).map((part) => ("isQuoted" in part ? { ...part, isQuoted: true } : part));
  return { ...wordOf(word.text, parts), splits: false };
}

export function hereDocument({ body, delimiter, operator }: Bash.HereDoc): Word {
  const unescaped = (): string => body.text.replace(/\\([$`\\])|\\\n/g, "$1");
  const parts = body.parts?.flatMap((part) => convert(part, true)) ?? [
    quotedText(delimiter?.quoted ? body.text : unescaped()),
  ];
  const untabbed = (part: WordPart, at: number): WordPart =>
    part.kind === "text" ? quotedText(part.text.replace(at === 0 ? /(^|\n)\t+/g : /(\n)\t+/g, "$1")) : part;
  return { ...wordOf(body.text, operator === "<<-" ? parts.map(untabbed) : parts), splits: false };
}
