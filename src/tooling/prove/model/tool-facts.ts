// Models core/engine/facts/tool-facts.ts.
import groupBy from "lodash/groupBy";
import type { CoreFactName } from "../../../core/policy/core-facts";
import { hintValues } from "../../../core/policy/hints";
import { otherNamesFact, LISTED_NAMES, type ListedName } from "../../../core/policy/locked-names";
import type { Fact } from "../../../core/policy/model";
import type { NameList } from "../../../core/policy/terms";
import { KillSwitch } from "../../../core/tools/kill-switch";
import { PLAIN_NAMESPACE } from "../../../core/tools/names/canonical-names";
import { PossibleNames } from "../../../core/tools/names/spellings";
import { tokensIn } from "../../../util/text";
import { always, either, flatMapCases, mapCases, select, type Cases } from "../logic/cases";
import { and, any, FALSE, ifElse, not, number, ONE, or, plus, bool, ZERO, type Bool } from "../logic/formula";
import { trimmed } from "../strings/functions";
import { ALPHANUMERIC, glob, hasOneOf, hasOnly } from "../strings/relations";
import { term, type StringTerm } from "../strings/terms";
import { CAUSES, definitionText, otherTools, type UnknownCause } from "../unknown-causes";
import {
  choose,
  constant,
  isSet,
  isTrue,
  ofList,
  ofNumber,
  ofText,
  ofBoolean,
  orElse,
  textKey,
  type SymbolicJson,
  type SymbolicString,
} from "../values/json";
import { joined, NO_ITEMS, onlyIf, type SymbolicList } from "../values/lists";
import type { SymbolicDraft } from "./draft";
import { anyName, hasNonEmptyNames, named, unhashedNameOf, NAME_FORMS, type SymbolicName } from "./naming";
import type { SymbolicTool } from "./tool";

/** What the models of core facts need from the run. */
export interface ToolModelContext {
  readonly draft: SymbolicDraft;
  valueOf(fact: Fact): SymbolicJson;
}

type ToolFactModel = (tool: SymbolicTool, plan: ToolModelContext) => SymbolicJson;

const ASCII = String.fromCharCode(...Array.from({ length: 95 }, (_, at) => at + 32));
const SYMBOLS = [...ASCII].filter((character) => !ALPHANUMERIC.includes(character));
const CHARACTERS_A_TOKEN = 1e6 / tokensIn(1e6);

const itemsOf =
  (...texts: SymbolicString[]): SymbolicList =>
  (test) =>
    any(texts.map((text) => select(text, test)));
const ofWords = (words: Cases<string>): SymbolicJson => ofText(mapCases(words, (word) => term(word)));
const within = (value: SymbolicJson, ...keys: string[]): SymbolicJson =>
  keys.reduce((each, key) => choose(each.is("object"), each.at(term(key)), constant(undefined)), value);

/** The characters of a string that are not ASCII letters or digits. */
export function symbolsOf(text: StringTerm, { variables }: SymbolicDraft): SymbolicList {
  return (test) => {
    if (text.text !== undefined)
      return any([...text.text].filter((each) => !ALPHANUMERIC.includes(each)).map((each) => test(term(each))));
    const groups = Object.values(groupBy(SYMBOLS, (symbol) => test(term(symbol)).key));
    const rarePasses = variables.variable(`rare symbol ${text.key} ${variables.probe.run(test).key}`);
    return or(
      ...groups.map((symbols) => and(hasOneOf(text, symbols.join("")), test(term(symbols[0]!)))),
      and(not(hasOnly(text, ASCII)), rarePasses),
    );
  };
}

function isReadOnly({ origin }: SymbolicTool, plan: ToolModelContext): Bool {
  const [reads = FALSE, writes = FALSE] = hintValues(plan.draft.policy).map((fact) =>
    select(origin.key, (key) => plan.valueOf(fact).items((pattern) => glob(key, pattern))),
  );
  return and(not(writes), or(reads, isTrue(within(origin.definition, "annotations", "readOnlyHint"))));
}

function ofApp({ origin }: SymbolicTool, key: string): SymbolicJson {
  const given = within(origin.definition, "_meta", key);
  return choose(and(origin.isOfApp, given.is("string")), ofText(mapCases(given.text(), trimmed)), constant(""));
}

/** The concrete names of a shipped pack's plain tool, which are the same in every plan. Undefined for other tools. */
const fixedNames = ({ origin: { defined } }: SymbolicTool): NonNullable<typeof defined>["alone"] | undefined =>
  defined?.place.layer.shipped && defined.namespace === PLAIN_NAMESPACE && !defined.namespaceFrom
    ? defined.alone
    : undefined;

/** Over-approximates the items of a list that the model does not compute. */
function mayHaveMore(
  tool: SymbolicTool,
  what: string,
  cause: UnknownCause,
  { variables }: SymbolicDraft,
): SymbolicList {
  const name = `${what} ${tool.id}`;
  return onlyIf(variables.approximation(name, cause), variables.list(name).some);
}

function aliasesOf(tool: SymbolicTool, { draft }: ToolModelContext): SymbolicList {
  const { origin, suppliedMcp, batch } = tool;
  const own = itemsOf(
    origin.key,
    always(origin.rawName),
    ...(["id", "name", "codeName", "identifier"] as const).map((each) => tool.nameAs(each)),
  );
  const usual =
    suppliedMcp && unhashedNameOf(suppliedMcp, orElse(batch.params.prefix ?? constant(""), constant("")).text());
  const unhashed = usual && itemsOf(flatMapCases(usual, NAME_FORMS.id), flatMapCases(usual, NAME_FORMS.codeName));
  const wire = (["flatten", "maxNameLength", "namesByServer", "startsPlainly"] as const).map((key) =>
    draft.setting(key).value.identity(),
  );
  return joined(
    own,
    unhashed ? onlyIf(and(hasNonEmptyNames(suppliedMcp), not(origin.isOfApp)), unhashed) : NO_ITEMS,
    fixedNames(tool) ? NO_ITEMS : mayHaveMore(tool, `aliases ${wire.join()}`, CAUSES.wireName, draft),
  );
}

/** The entries of the `deny` or `ask` toggle that match the tool. */
function entriesFor(list: NameList, tool: SymbolicTool, plan: ToolModelContext): SymbolicJson {
  const { toggles, variables, policy } = plan.draft;
  const [aliases, fixed] = [aliasesOf(tool, plan), fixedNames(tool)];
  const names = (entry: StringTerm): Bool => {
    if (fixed && entry.text !== undefined) {
      const fits = new KillSwitch([entry.text]).entriesFor(new PossibleNames(fixed, policy.prefixes)).length > 0;
      // What an entry with a slash means depends on the step's servers.
      if (!fits || !entry.text.includes("/")) return bool(fits);
    }
    const otherwise = variables.approximation(`${entry.key} names ${tool.id}`, CAUSES.toggleSpelling);
    return or(
      aliases((alias) => glob(alias, entry)),
      otherwise,
    );
  };
  return ofList((test) => toggles.entries(list)((entry) => and(test(entry), names(entry))));
}

/** Over-approximates a property of a definition's bytes. Two policies that edit the tool alike share its variables. */
function ofBytes(tool: SymbolicTool, what: string, { variables }: SymbolicDraft): { name: string; isUnusual: Bool } {
  const name = `${what} ${tool.id} ${textKey(tool.nameAs("id"))} ${tool.edits.identity(() => true)} ${JSON.stringify(tool.origin.defined?.body)}`;
  return { name, isUnusual: variables.approximation(name, definitionText(what)) };
}

/**
 * Models a size of the tool's definition.
 *
 * @param usual Roughly the size of a tool with no description.
 * @param characters How many characters of description add one to the size.
 */
const size =
  (what: string, usual: number, characters: number): ToolFactModel =>
  (tool, { draft }) => {
    const { name, isUnusual } = ofBytes(tool, what, draft);
    const freeSize = draft.variables.variable(name, "natural");
    const { lengths } = tool.origin.supplied ?? {};
    if (lengths?.every((each) => each.size !== freeSize)) lengths.push({ size: freeSize, characters });
    return ofNumber(ifElse(isUnusual, freeSize, number(usual)));
  };

const schemaFindings =
  (what: string): ToolFactModel =>
  (tool, { draft }) => {
    const { name, isUnusual } = ofBytes(tool, what, draft);
    return ofList(onlyIf(isUnusual, draft.variables.list(name).some));
  };

/** The hashes may hold letters, digits, spaces, dots and dashes, but never a colon. */
const fingerprint =
  (what: string): ToolFactModel =>
  ({ suppliedMcp, id }, { draft: { variables, axioms } }) => {
    if (!suppliedMcp) return constant("");
    const hashes = variables.text(`${what} ${id}`, "");
    axioms.push(not(hasOneOf(hashes, ":")));
    return ofText(always(term(suppliedMcp.rawName, ":", hashes)));
  };

const CORE_FACTS: Partial<Record<CoreFactName, ToolFactModel>> = {
  "tool.key": ({ origin }) => ofText(origin.key),
  "tool.rawName": ({ origin }) => ofText(always(origin.rawName)),
  "tool.source": ({ origin }) => constant(origin.source),
  "tool.readOnly": (tool, plan) => ofBoolean(isReadOnly(tool, plan)),
  "tool.destructive": (tool, plan) => {
    const hint = within(tool.origin.definition, "annotations", "destructiveHint");
    return ofBoolean(and(or(not(hint.is("boolean")), hint.bool()), not(isReadOnly(tool, plan))));
  },
  "tool.generated": ({ origin }) => constant(origin.defined?.body.generated === true),
  "tool.parameters": ({ origin }) => ofList(origin.parameters),
  "tool.fingerprint": fingerprint("hashes"),
  "tool.fullFingerprint": fingerprint("all hashes"),
  "tool.serverFingerprint": ({ suppliedMcp, id }, { draft }) =>
    suppliedMcp ? ofText(always(draft.variables.text(`instructions ${id}`, ""))) : constant(""),
  "tool.connectorId": (tool) => ofApp(tool, "connector_id"),
  "tool.connectorName": (tool) => ofApp(tool, "connector_name"),

  "tool.id": (tool) => ofText(tool.nameAs("id")),
  "tool.name": (tool) => ofText(tool.nameAs("name")),
  "tool.namespace": (tool) => ofText(tool.nameAs("namespace")),
  "tool.namespaced": ({ origin }) => ofBoolean(origin.isNamespaced),
  "tool.nameSymbols": ({ origin }, { draft }) =>
    ofList((test) => select(origin.names, ({ namespace, name }) => symbolsOf(term(namespace, name), draft)(test))),
  "tool.codeName": (tool) => ofText(tool.nameAs("codeName")),
  "tool.identifier": (tool) => ofText(tool.nameAs("identifier")),
  "tool.names": (tool, plan) => ofList(aliasesOf(tool, plan)),
  "tool.deniedAs": (tool, plan) => entriesFor("deny", tool, plan),
  "tool.askedAs": (tool, plan) => entriesFor("ask", tool, plan),
  "tool.exposure": ({ state }) => ofWords(state.get("exposure")),
  "tool.exposedIn": ({ state }) => ofWords(state.get("exposedIn")),
  "tool.pinned": (tool) => ofBoolean(tool.flag("pinned")),
  "tool.patched": ({ edits }) => ofBoolean(edits.isPatched),
  "tool.status": ({ state }) => ofWords(state.get("status")),
  "tool.taken": ({ isTaken }) => ofBoolean(isTaken),
  "tool.loaded": (tool) => ofBoolean(tool.flag("isLoaded")),
  "tool.loadedOrder": (tool, { draft: { variables } }) => {
    const hasOlder = variables.approximation(
      `loaded ${tool.id}`,
      otherTools("other tools may have been loaded earlier", ["tool.loadedOrder"]),
    );
    const older = ifElse(hasOlder, variables.variable(`loaded ${tool.id}`, "natural"), ZERO);
    return ofNumber(ifElse(tool.flag("isLoaded"), plus(ONE, older), ZERO));
  },
  "tool.listed": (tool) => ofBoolean(tool.flag("listed")),
  "tool.searchable": (tool) => ofBoolean(tool.flag("searchable")),
  "tool.nested": (tool) => ofBoolean(tool.flag("nested")),

  "tool.bytes": size("tool.bytes", 170, 1),
  "tool.tokens": size("tool.tokens", 30, CHARACTERS_A_TOKEN),
  "tool.descriptionTokens": size("tool.descriptionTokens", 20, CHARACTERS_A_TOKEN),
  "tool.descriptionLength": size("tool.descriptionLength", 0, 1),
  "tool.declarationTokens": size("tool.declarationTokens", 30, CHARACTERS_A_TOKEN),
  "tool.namespaceDescription": (tool, { draft }) => {
    const { name, isUnusual } = ofBytes(tool, "tool.namespaceDescription", draft);
    return ofText(either(isUnusual, always(draft.variables.text(name, "x")), always(term())));
  },
  "tool.repairs": schemaFindings("tool.repairs"),
  "tool.typeLosses": schemaFindings("tool.typeLosses"),
  "tool.filtersDomains": ({ edits }) => ofBoolean(isSet(edits.value("allowedDomains"))),
  "tool.limitsWebAccess": ({ edits }) => {
    const [external, indexed] = [edits.value("externalAccess"), edits.value("indexedAccess")];
    return ofBoolean(or(and(isSet(external), not(external.bool())), and(isSet(indexed), indexed.bool())));
  },
  "tool.allowedDomains": ({ edits }) => orElse(edits.value("allowedDomains"), constant([])),
};

/**
 * The names that the tool would have in other steps and stacks, each with the condition under which it has that name.
 */
function namesElsewhere(
  { suppliedMcp, origin, batch, id }: SymbolicTool,
  { policy, variables }: SymbolicDraft,
): [Bool, Cases<SymbolicName>][] {
  const { defined } = origin;
  if (!suppliedMcp) return defined ? [[bool(true), named(term(defined.namespace), term(defined.name))]] : [];
  const asApp = variables.approximation(`elsewhere ${id}`, CAUSES.nameInApp);
  const unhashedWith = (prefix: SymbolicJson): [Bool, Cases<SymbolicName>] => [
    hasNonEmptyNames(suppliedMcp),
    unhashedNameOf(suppliedMcp, prefix.text()),
  ];
  return [
    ...[...policy.prefixes.map(constant), batch.params.prefix ?? constant("")].map(unhashedWith),
    ...policy.prefixes.map((prefix): [Bool, Cases<SymbolicName>] => [
      bool(true),
      named(term(prefix, suppliedMcp.server), suppliedMcp.rawName),
    ]),
    ...policy.prefixes.map((prefix): [Bool, Cases<SymbolicName>] => [
      asApp,
      anyName(`elsewhere ${prefix} ${id}`, variables),
    ]),
  ];
}

function valuesElsewhere(part: ListedName, tool: SymbolicTool, draft: SymbolicDraft): SymbolicList {
  if (part === "key") return constant(tool.origin.defined && [tool.origin.defined.id]).items;
  const forms = part === "names" ? (["id", "name", "codeName"] as const) : [part];
  return joined(
    ...namesElsewhere(tool, draft).map(([when, names]) =>
      onlyIf(when, itemsOf(...forms.map((each) => flatMapCases(names, NAME_FORMS[each])))),
    ),
  );
}

/** The models of the core facts that need a tool. A core fact that has no model is unconstrained. */
export const TOOL_FACT_MODELS: Record<string, ToolFactModel> = {
  ...CORE_FACTS,
  ...Object.fromEntries(
    LISTED_NAMES.map((part): [string, ToolFactModel] => [
      otherNamesFact(`tool.${part}`),
      (tool, { draft }) => ofList(valuesElsewhere(part, tool, draft)),
    ]),
  ),
};
