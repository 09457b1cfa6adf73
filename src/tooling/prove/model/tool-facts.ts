// As `engine/tool-facts.ts`.
import groupBy from "lodash/groupBy";
import { tokensIn } from "../../../util/text";
import type { CoreFactName } from "../../../core/policy/core-facts";
import { hintValues } from "../../../core/policy/hints";
import { elsewhere, LISTED_NAMES, type ListedName } from "../../../core/policy/locked-names";
import type { Fact } from "../../../core/policy/model";
import type { NameList } from "../../../core/policy/terms";
import { KillSwitch } from "../../../core/tools/kill-switch";
import { PLAIN_NAMESPACE } from "../../../core/tools/names";
import { KnownNames } from "../../../core/tools/spellings";
import { always, either, flatMapCases, mapCases, select, type Cases } from "../logic/cases";
import { and, any, FALSE, ifElse, not, number, ONE, or, plus, truth, ZERO, type Bool } from "../logic/formula";
import { trimmed } from "../texts/functions";
import { ALPHANUMERIC, glob, hasOneOf, hasOnly } from "../texts/relations";
import { term, type Term } from "../texts/terms";
import {
  choose,
  constant,
  isSet,
  isTrue,
  ofList,
  ofNumber,
  ofText,
  ofTruth,
  orElse,
  textKey,
  type Json,
  type Text,
} from "../values/json";
import { joined, NO_ITEMS, onlyIf, type List } from "../values/lists";
import type { Draft } from "./draft";
import { anyName, hasPlainSeed, named, seedOf, SPELLINGS, type Name } from "./naming";
import type { Tool } from "./tool";

/** What the core's facts need of the plan. */
export interface Surroundings {
  readonly draft: Draft;
  valueOf(fact: Fact): Json;
}

type Read = (tool: Tool, plan: Surroundings) => Json;

const ASCII = String.fromCharCode(...Array.from({ length: 95 }, (_, at) => at + 32));
const SYMBOLS = [...ASCII].filter((character) => !ALPHANUMERIC.includes(character));
const CHARACTERS_A_TOKEN = 1e6 / tokensIn(1e6);

const itemsOf =
  (...texts: Text[]): List =>
  (test) =>
    any(texts.map((text) => select(text, test)));
const ofWords = (words: Cases<string>): Json => ofText(mapCases(words, (word) => term(word)));
const within = (value: Json, ...keys: string[]): Json =>
  keys.reduce((each, key) => choose(each.is("object"), each.at(term(key)), constant(undefined)), value);

/** The characters of a text that are not ASCII letters or digits. */
export function symbolsOf(text: Term, { unknowns }: Draft): List {
  return (test) => {
    if (text.text !== undefined)
      return any([...text.text].filter((each) => !ALPHANUMERIC.includes(each)).map((each) => test(term(each))));
    const groups = Object.values(groupBy(SYMBOLS, (symbol) => test(term(symbol)).key));
    const rarePasses = unknowns.variable(`rare symbol ${text.key} ${unknowns.probe.run(test).key}`);
    return or(
      ...groups.map((symbols) => and(hasOneOf(text, symbols.join("")), test(term(symbols[0]!)))),
      and(not(hasOnly(text, ASCII)), rarePasses),
    );
  };
}

function isReadOnly({ origin }: Tool, plan: Surroundings): Bool {
  const [reads = FALSE, writes = FALSE] = hintValues(plan.draft.policy).map((fact) =>
    select(origin.key, (key) => plan.valueOf(fact).items((pattern) => glob(key, pattern))),
  );
  return and(not(writes), or(reads, isTrue(within(origin.definition, "annotations", "readOnlyHint"))));
}

function ofApp({ origin }: Tool, key: string): Json {
  const given = within(origin.definition, "_meta", key);
  return choose(and(origin.isOfApp, given.is("string")), ofText(mapCases(given.text(), trimmed)), constant(""));
}

/** A plain tool of a shipped pack has the same names in every plan. */
const fixedNames = ({ origin: { defined } }: Tool): NonNullable<typeof defined>["alone"] | undefined =>
  defined?.place.layer.shipped && defined.namespace === PLAIN_NAMESPACE && !defined.namespaceFrom
    ? defined.alone
    : undefined;

/** Items that the formula does not work out. */
function mayHaveMore(tool: Tool, what: string, reason: string, { unknowns }: Draft): List {
  const name = `${what} ${tool.id}`;
  return onlyIf(unknowns.doubt(name, reason), unknowns.list(name).some);
}

function aliasesOf(tool: Tool, { draft }: Surroundings): List {
  const { origin, supplier, batch } = tool;
  const own = itemsOf(
    origin.key,
    always(origin.rawName),
    ...(["id", "name", "codeName", "identifier"] as const).map((each) => tool.spelt(each)),
  );
  const usual = supplier && seedOf(supplier, orElse(batch.params.prefix ?? constant(""), constant("")).text());
  const unhashed = usual && itemsOf(flatMapCases(usual, SPELLINGS.id), flatMapCases(usual, SPELLINGS.codeName));
  const wire = (["flatten", "maxNameLength", "namesByServer", "startsPlainly"] as const).map((key) =>
    draft.setting(key).value.identity(),
  );
  return joined(
    own,
    unhashed ? onlyIf(and(hasPlainSeed(supplier), not(origin.isOfApp)), unhashed) : NO_ITEMS,
    fixedNames(tool)
      ? NO_ITEMS
      : mayHaveMore(tool, `aliases ${wire.join()}`, "a tool also goes by its name on the wire", draft),
  );
}

/** The entries of a toggle's list that name the tool. */
function entriesFor(list: NameList, tool: Tool, plan: Surroundings): Json {
  const { switches, unknowns, policy } = plan.draft;
  const [aliases, fixed] = [aliasesOf(tool, plan), fixedNames(tool)];
  const names = (entry: Term): Bool => {
    if (fixed && entry.text !== undefined) {
      const fits = new KillSwitch([entry.text]).entriesFor(new KnownNames(fixed, policy.prefixes)).length > 0;
      // What an entry with a slash means depends on the step's servers.
      if (!fits || !entry.text.includes("/")) return truth(fits);
    }
    const otherwise = unknowns.doubt(
      `${entry.key} names ${tool.id}`,
      "an entry of a toggle names a tool under other spellings too",
    );
    return or(
      aliases((alias) => glob(alias, entry)),
      otherwise,
    );
  };
  return ofList((test) => switches.entries(list)((entry) => and(test(entry), names(entry))));
}

/** Something that follows from the bytes of a definition. Two policies that edit it alike give it the same. */
function ofBytes(tool: Tool, what: string, { unknowns }: Draft): { name: string; isUnusual: Bool } {
  const name = `${what} ${tool.id} ${textKey(tool.spelt("id"))} ${tool.edits.identity(() => true)} ${JSON.stringify(tool.origin.defined?.body)}`;
  return { name, isUnusual: unknowns.doubt(name, `${what} follows from the bytes of a definition`) };
}

/** @param usual About what a tool with no description has. */
const size =
  (what: string, usual: number, characters: number): Read =>
  (tool, { draft }) => {
    const { name, isUnusual } = ofBytes(tool, what, draft);
    const unknown = draft.unknowns.variable(name, "natural");
    const { lengths } = tool.origin.supplied ?? {};
    if (lengths?.every((each) => each.size !== unknown)) lengths.push({ size: unknown, characters });
    return ofNumber(ifElse(isUnusual, unknown, number(usual)));
  };

const findings =
  (what: string): Read =>
  (tool, { draft }) => {
    const { name, isUnusual } = ofBytes(tool, what, draft);
    return ofList(onlyIf(isUnusual, draft.unknowns.list(name).some));
  };

const CORE_FACTS: Partial<Record<CoreFactName, Read>> = {
  "tool.key": ({ origin }) => ofText(origin.key),
  "tool.rawName": ({ origin }) => ofText(always(origin.rawName)),
  "tool.source": ({ origin }) => constant(origin.source),
  "tool.readOnly": (tool, plan) => ofTruth(isReadOnly(tool, plan)),
  "tool.destructive": (tool, plan) => {
    const hint = within(tool.origin.definition, "annotations", "destructiveHint");
    return ofTruth(and(or(not(hint.is("boolean")), hint.truth()), not(isReadOnly(tool, plan))));
  },
  "tool.generated": ({ origin }) => constant(origin.defined?.body.generated === true),
  "tool.parameters": ({ origin }) => ofList(origin.parameters),
  // A hash is made of the characters that sanitising keeps, and of spaces, dots and dashes, but of no colon.
  "tool.fingerprint": ({ supplier, id }, { draft: { unknowns, givens } }) => {
    if (!supplier) return constant("");
    const hashes = unknowns.text(`hashes ${id}`, "");
    givens.push(not(hasOneOf(hashes, ":")));
    return ofText(always(term(supplier.rawName, ":", hashes)));
  },
  "tool.serverFingerprint": ({ supplier, id }, { draft }) =>
    supplier ? ofText(always(draft.unknowns.text(`instructions ${id}`, ""))) : constant(""),
  "tool.connectorId": (tool) => ofApp(tool, "connector_id"),
  "tool.connectorName": (tool) => ofApp(tool, "connector_name"),

  "tool.id": (tool) => ofText(tool.spelt("id")),
  "tool.name": (tool) => ofText(tool.spelt("name")),
  "tool.namespace": (tool) => ofText(tool.spelt("namespace")),
  "tool.namespaced": ({ origin }) => ofTruth(origin.isNamespaced),
  "tool.nameSymbols": ({ origin }, { draft }) =>
    ofList((test) => select(origin.names, ({ namespace, name }) => symbolsOf(term(namespace, name), draft)(test))),
  "tool.codeName": (tool) => ofText(tool.spelt("codeName")),
  "tool.identifier": (tool) => ofText(tool.spelt("identifier")),
  "tool.names": (tool, plan) => ofList(aliasesOf(tool, plan)),
  "tool.deniedAs": (tool, plan) => entriesFor("deny", tool, plan),
  "tool.askedAs": (tool, plan) => entriesFor("ask", tool, plan),
  "tool.exposure": ({ state }) => ofWords(state.get("exposure")),
  "tool.exposedIn": ({ state }) => ofWords(state.get("exposedIn")),
  "tool.pinned": (tool) => ofTruth(tool.flag("pinned")),
  "tool.patched": ({ edits }) => ofTruth(edits.isPatched),
  "tool.status": ({ state }) => ofWords(state.get("status")),
  "tool.taken": ({ isTaken }) => ofTruth(isTaken),
  "tool.loaded": (tool) => ofTruth(tool.flag("isLoaded")),
  "tool.loadedOrder": (tool, { draft: { unknowns } }) => {
    const hasOlder = unknowns.doubt(`loaded ${tool.id}`, "other tools may have been loaded before it");
    const older = ifElse(hasOlder, unknowns.variable(`loaded ${tool.id}`, "natural"), ZERO);
    return ofNumber(ifElse(tool.flag("isLoaded"), plus(ONE, older), ZERO));
  },
  "tool.listed": (tool) => ofTruth(tool.flag("listed")),
  "tool.searchable": (tool) => ofTruth(tool.flag("searchable")),
  "tool.nested": (tool) => ofTruth(tool.flag("nested")),

  "tool.bytes": size("tool.bytes", 170, 1),
  "tool.tokens": size("tool.tokens", 30, CHARACTERS_A_TOKEN),
  "tool.descriptionTokens": size("tool.descriptionTokens", 20, CHARACTERS_A_TOKEN),
  "tool.descriptionLength": size("tool.descriptionLength", 0, 1),
  "tool.declarationTokens": size("tool.declarationTokens", 30, CHARACTERS_A_TOKEN),
  "tool.namespaceDescription": (tool, { draft }) => {
    const { name, isUnusual } = ofBytes(tool, "tool.namespaceDescription", draft);
    return ofText(either(isUnusual, always(draft.unknowns.text(name, "x")), always(term())));
  },
  "tool.repairs": findings("tool.repairs"),
  "tool.typeLosses": findings("tool.typeLosses"),
  "tool.filtersDomains": ({ edits }) => ofTruth(isSet(edits.value("allowedDomains"))),
  "tool.allowedDomains": ({ edits }) => orElse(edits.value("allowedDomains"), constant([])),
};

/** The names that other steps and stacks give the tool, each with when it has that one. */
function namesElsewhere({ supplier, origin, batch, id }: Tool, { policy, unknowns }: Draft): [Bool, Cases<Name>][] {
  const { defined } = origin;
  if (!supplier) return defined ? [[truth(true), named(term(defined.namespace), term(defined.name))]] : [];
  const asApp = unknowns.doubt(`elsewhere ${id}`, "a lock also knows a tool by the name that it would have in an app");
  const seeded = (prefix: Json): [Bool, Cases<Name>] => [hasPlainSeed(supplier), seedOf(supplier, prefix.text())];
  return [
    ...[...policy.prefixes.map(constant), batch.params.prefix ?? constant("")].map(seeded),
    ...policy.prefixes.map((prefix): [Bool, Cases<Name>] => [
      truth(true),
      named(term(prefix, supplier.server), supplier.rawName),
    ]),
    ...policy.prefixes.map((prefix): [Bool, Cases<Name>] => [asApp, anyName(`elsewhere ${prefix} ${id}`, unknowns)]),
  ];
}

function valuesElsewhere(part: ListedName, tool: Tool, draft: Draft): List {
  if (part === "key") return constant(tool.origin.defined && [tool.origin.defined.id]).items;
  const spellings = part === "names" ? (["id", "name", "codeName"] as const) : [part];
  return joined(
    ...namesElsewhere(tool, draft).map(([when, names]) =>
      onlyIf(when, itemsOf(...spellings.map((each) => flatMapCases(names, SPELLINGS[each])))),
    ),
  );
}

/** The models of the core facts that need a tool. A core fact that has no model is unconstrained. */
export const TOOL_FACT_MODELS: Record<string, Read> = {
  ...CORE_FACTS,
  ...Object.fromEntries(
    LISTED_NAMES.map((part): [string, Read] => [
      elsewhere(`tool.${part}`),
      (tool, { draft }) => ofList(valuesElsewhere(part, tool, draft)),
    ]),
  ),
};
