// Brace expansion, as bash does it: `a{b,c}` gives `ab ac`, and `{1..3}` gives `1 2 3`.
import type { ScriptBudget } from "./budget";
import type { WordPart } from "./script";

type Parts = readonly WordPart[];

const SEQUENCE = /^(?:([-+]?\d+)\.\.([-+]?\d+)|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.([-+]?\d+))?$/;

/** The part's text, or "" if the part is quoted or computed. */
const bareText = (part: WordPart | undefined): string => (part?.kind === "text" && !part.isQuoted ? part.text : "");
const unquoted = (text: string): WordPart => ({ kind: "text", text, isQuoted: false });
const COMPUTED: Parts = [{ kind: "computed", source: "", isQuoted: false }];
const lengthOf = (parts: Parts): number =>
  parts.reduce((sum, part) => sum + (part.kind === "text" ? part.text.length || 1 : 1), 0);

function sequence(text: string, budget: ScriptBudget): Parts[] | undefined {
  const [, from, to, fromLetter, toLetter, by] = SEQUENCE.exec(text) ?? [];
  if (from === undefined && fromLetter === undefined) return undefined;
  const first = fromLetter?.charCodeAt(0) ?? Number(from);
  const last = toLetter?.charCodeAt(0) ?? Number(to);
  if (![first, last, Number(by ?? 1)].every(Number.isSafeInteger)) return undefined;
  const step = (Math.abs(Number(by ?? 1)) || 1) * (last < first ? -1 : 1);
  const count = Math.floor((last - first) / step) + 1;
  const width = [from, to].some((end) => /^-?0\d/.test(end ?? "")) ? Math.max(from!.length, to!.length) : 0;
  budget.spendLength(count * (width || 1));
  budget.spendNodes(count);
  return Array.from({ length: count }, (_, index) => {
    const value = first + index * step;
    const sign = value < 0 ? "-" : "";
    const digits = `${Math.abs(value)}`.padStart(width - sign.length, "0");
    return [unquoted(fromLetter ? String.fromCharCode(value) : sign + digits)];
  });
}

/** What the brace at `open` stands for, and where the brace closes. Undefined if the brace is plain text. */
function groupAt(tokens: Parts, open: number, budget: ScriptBudget): { choices: Parts[]; close: number } | undefined {
  if (bareText(tokens[open]) !== "{" || (open === 0 && bareText(tokens[1]) === "}")) return undefined;
  const range = bareText(tokens[open + 2]) === "}" ? sequence(bareText(tokens[open + 1]), budget) : undefined;
  if (range) return { choices: range, close: open + 2 };
  const cuts = [open];
  let hasDots = false;
  for (let at = open + 1, level = 0; at < tokens.length; at++) {
    budget.spendLength(1);
    const token = bareText(tokens[at]);
    if (token === "{") level++;
    else if (token === "}" && level > 0) level--;
    else if (token === "," && level === 0) cuts.push(at);
    else if (token === "}" && cuts.length > 1) {
      const items = cuts.map((cut, index) => tokens.slice(cut + 1, cuts[index + 1] ?? at));
      return { choices: items.flatMap((item) => expand(item, budget)), close: at };
    } else if (token === "}" && hasDots) {
      // A broken sequence stays as it is, unless a comma is quoted or nested in it. Bash then follows odd rules.
      const whole = tokens.slice(open, at + 1);
      const hasComma = whole.some((part) => part.kind !== "text" || part.text.includes(","));
      return { choices: [hasComma ? COMPUTED : whole], close: at };
    } else if (level === 0) hasDots ||= (bareText(tokens[at + 1]) === "}" ? token.slice(0, -1) : token).includes("..");
  }
  return undefined;
}

function expand(tokens: Parts, budget: ScriptBudget): Parts[] {
  for (let open = 0; open < tokens.length; open++) {
    const group = bareText(tokens[open]) === "{" && budget.nested(() => groupAt(tokens, open, budget));
    if (!group) continue;
    const tails = budget.nested(() => expand(tokens.slice(group.close + 1), budget));
    return group.choices.flatMap((choice) =>
      tails.map((tail) => {
        const parts = [...tokens.slice(0, open), ...choice, ...tail];
        budget.spendLength(lengthOf(parts) || 1);
        budget.spendNodes(1);
        return parts;
      }),
    );
  }
  return [tokens];
}

/** The parts of each word that the braces give. */
export function expandBraces(parts: Parts, budget: ScriptBudget): Parts[] {
  if (!parts.some((part) => bareText(part).includes("{"))) return [parts];
  const tokens = parts.flatMap((part) => {
    const texts = bareText(part).match(/[{},]|[^{},]+/g);
    budget.spendNodes(texts?.length ?? 0);
    return texts?.map(unquoted) ?? part;
  });
  const words = expand(tokens, budget);
  if (words[0] === tokens) return [parts];
  // Bash expands the results again, so `{$,}X` reads a variable, and `{Z..a}` holds a backtick.
  const startsExpansion = (part: WordPart, at: number, all: Parts): boolean =>
    at < all.length - 1 && /[$`\\]$/.test(bareText(part));
  return words.filter((word) => word.length > 0).map((word) => (word.some(startsExpansion) ? COMPUTED : word));
}
