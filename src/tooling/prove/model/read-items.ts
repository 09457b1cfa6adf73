// Models core/engine/facts/read-items.ts: a path with a `*`, or one of the paths that a fact gathers.
import { DEFINITION_ROOT } from "../../../core/policy/fact-declaration";
import { EVERY_ITEM, type Fact, type FactPath } from "../../../core/policy/model";
import { digest } from "../../../util/hash";
import { always, select } from "../logic/cases";
import { and, any, FALSE, not, or, TRUE, type Bool } from "../logic/formula";
import { term, type StringTerm } from "../strings/terms";
import { ofList, ofText, type SymbolicJson } from "../values/json";
import { joined, NO_ITEMS, onlyIf, type SymbolicList } from "../values/lists";
import type { SymbolicInputs } from "./inputs";
import { asText, childAt, isPresent, readFound, type SymbolicLookup } from "./read-path";
import { readOptionsKey } from "./unconstrained";

/** The strings that a path leads to, before they are read. */
interface FoundTexts {
  readonly texts: SymbolicList;
  /** The path is set up to its first `*`. */
  readonly isSet: Bool;
  readonly isMalformed: Bool;
}

const NOTHING: FoundTexts = { texts: NO_ITEMS, isSet: FALSE, isMalformed: FALSE };

/** A string, or the strings of a list. */
function textsIn(value: SymbolicJson): FoundTexts {
  const [isSet, isText, isList] = [isPresent(value), value.is("string"), value.is("array")];
  return {
    texts: joined(
      onlyIf(isText, (test) => select(value.text(), test)),
      onlyIf(isList, value.items),
    ),
    isSet,
    isMalformed: and(isSet, not(isText), not(and(isList, value.hasOnlyTexts(true)))),
  };
}

function textsAt(
  root: SymbolicJson,
  path: FactPath,
  keys: readonly StringTerm[],
  fact: Fact,
  inputs: SymbolicInputs,
): FoundTexts {
  const child = (value: SymbolicJson, route: readonly StringTerm[], depth: number): FoundTexts => {
    const found = childAt(value, route, depth);
    const inner = found.isSet === FALSE ? NOTHING : visit(found.value, depth + 1);
    return {
      texts: onlyIf(found.isSet, inner.texts),
      isSet: and(found.isSet, inner.isSet),
      isMalformed: or(and(isPresent(value), found.isMalformed), and(found.isSet, inner.isMalformed)),
    };
  };

  const visit = (value: SymbolicJson, depth: number): FoundTexts => {
    if (depth === keys.length) return textsIn(fact.read === "text" ? asText(value, inputs) : value);
    if (path[depth] !== EVERY_ITEM) return child(value, keys, depth);
    const [isSet, hasMembers] = [isPresent(value), or(value.is("array"), value.is("object"))];
    const [isLast, ownTexts] = [depth === keys.length - 1, onlyIf(value.is("array"), value.items)];
    // The members that other facts read by their keys are among all members.
    const named = inputs.keysAfter(path.slice(0, depth)).map((key): FoundTexts => {
      const found = childAt(value, keys.with(depth, term(key)), depth);
      const inner = visit(found.value, depth + 1);
      return { ...inner, texts: onlyIf(found.isSet, inner.texts), isMalformed: and(found.isSet, inner.isMalformed) };
    });
    const members = [...named, ...value.members(pathKey(path, keys, depth)).map((each) => visit(each, depth + 1))];
    return {
      texts: joined(isLast ? ownTexts : NO_ITEMS, onlyIf(hasMembers, joined(...members.map(({ texts }) => texts)))),
      isSet,
      isMalformed: or(
        and(isSet, not(hasMembers)),
        isLast ? FALSE : ownTexts(() => TRUE),
        and(hasMembers, any(members.map(({ isMalformed }) => isMalformed))),
      ),
    };
  };
  return visit(root, 1);
}

/** Tells paths apart from a depth on. A `*` that a fact fills in is an ordinary key. */
const pathKey = (path: FactPath, keys: readonly StringTerm[], from: number): string =>
  keys.flatMap(({ key }, at) => (at < from ? [] : path[at] === EVERY_ITEM ? EVERY_ITEM : key)).join(".");

/**
 * The list of the strings at the path, each read as the fact says. In a definition, a malformed value is skipped.
 *
 * @param root The value at the path's first key.
 */
export function readItems(
  root: SymbolicJson,
  path: FactPath,
  keys: readonly StringTerm[],
  fact: Fact,
  inputs: SymbolicInputs,
): SymbolicLookup {
  const { texts, isSet, isMalformed } = textsAt(root, path, keys, fact, inputs);
  const ofItem: Fact = { ...fact, type: "string", default: undefined };
  const read = (text: StringTerm): SymbolicLookup =>
    readFound({ value: ofText(always(text)), isSet: TRUE, isMalformed: FALSE }, ofItem, inputs);
  const skipsMalformed = path[0] === DEFINITION_ROOT;
  const items: SymbolicList = (test) =>
    texts((text) => {
      const item = read(text);
      return and(item.isSet, skipsMalformed ? not(item.isMalformed) : TRUE, select(item.value.text(), test));
    });
  const identity = (): string => digest(`${root.identity()} ${pathKey(path, keys, 0)} ${readOptionsKey(fact)}`, 32);
  const hasMalformedItem = (): Bool => texts((text) => read(text).isMalformed);
  return {
    value: ofList(items, identity),
    isSet,
    isMalformed: skipsMalformed ? FALSE : or(isMalformed, hasMalformedItem()),
  };
}
