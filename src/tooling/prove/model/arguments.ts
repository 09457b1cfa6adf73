// Models the final arguments of core/plan/authorize.ts. Of a schema, only a pack's list of keys is modelled.
import { ARGUMENTS_ROOT } from "../../../core/policy/fact-declaration";
import { isClosed } from "../../../core/tools/schema/read-keywords";
import { and, any, FALSE, ifElse, not, or, TRUE, type Bool } from "../logic/formula";
import { equal } from "../strings/relations";
import { term, type StringTerm } from "../strings/terms";
import { CAUSES } from "../unknown-causes";
import { ABSENT, choose, firstOf, isSet, ofKind, type SymbolicJson } from "../values/json";
import { symbolicDocument } from "../values/json-variable";
import { has, joined, type SymbolicList } from "../values/lists";
import type { SymbolicInputs } from "./inputs";
import type { SymbolicTool } from "./tool";

export interface SymbolicArguments {
  readonly arguments: SymbolicJson;
  /** The top-level keys of the arguments, including those whose value is null. */
  readonly keys: SymbolicList;
}

/** Whether a rule binds a parameter that the tool declares. */
const isBound = (tool: SymbolicTool, name: string): Bool =>
  and(isSet(tool.edits.boundValue(name)), tool.hasParameter(name));

/** Models `takesUndeclaredKeys` of core/engine/tools/offered-tool.ts, for the tools whose schema is known. */
function takesUndeclaredKeys({ origin: { defined, source }, edits }: SymbolicTool): Bool {
  if (!isClosed(defined?.body.inputSchema) || source === "dynamic") return TRUE;
  return or(edits.hasOpenPatch, ...edits.parameters.map((name) => isSet(edits.schemaOf(name))));
}

/** The arguments as the caller sends them. */
export function sentArguments(inputs: SymbolicInputs): SymbolicArguments {
  const { arguments: sent, argumentKeys } = inputs;
  const named = inputs.keysAfter([ARGUMENTS_ROOT]).map((name) => term(name));
  return {
    arguments: sent,
    keys: joined((test) => any(named.map((key) => and(test(key), isSet(sent.at(key))))), argumentKeys.some),
  };
}

/** The sent arguments, without the keys that the tool's schema would refuse. */
function validArguments(tool: SymbolicTool, inputs: SymbolicInputs): SymbolicArguments {
  const [sent, isOpen] = [sentArguments(inputs), takesUndeclaredKeys(tool)];
  if (isOpen === TRUE) return sent;
  const isValid = (key: StringTerm): Bool => or(isOpen, has(tool.origin.parameters, key));
  return {
    arguments: ofKind("object", () => `${sent.arguments.identity()} ${tool.id} ${isOpen.key}`, {
      at: (key) => choose(isValid(key), sent.arguments.at(key), ABSENT),
      members: (rest) => sent.arguments.members(rest),
      count: (where) => sent.arguments.count(where),
    }),
    keys: (test) => sent.keys((key) => and(isValid(key), test(key))),
  };
}

/** The arguments as the tool would get them, after binds and omissions. */
export function finalArguments(tool: SymbolicTool, inputs: SymbolicInputs): SymbolicArguments {
  const { edits } = tool;
  const sent = validArguments(tool, inputs);
  if (edits.parameters.length === 0 && edits.hasOpenPatch === FALSE) return sent;

  const edited = edits.parameters.map((name) => {
    const [key, bound, isOmitted] = [term(name), edits.boundValue(name), edits.omits(name)];
    const given = sent.arguments.at(key);
    const isSent = or(isSet(given), has(sent.keys, key));
    // A bind also overwrites a key that the call sends and the schema does not declare.
    const kept = choose(isOmitted, ABSENT, choose(and(isSet(bound), isSent), bound, given));
    const isKey = or(isBound(tool, name), and(isSent, not(isOmitted)));
    return { key, isKey, value: choose(isBound(tool, name), bound, kept) };
  });
  const isDropped = (key: StringTerm): Bool => edits.mayBeChangedByOpenPatch(`omits ${key.text ?? key.key}`);
  const at = (key: StringTerm): SymbolicJson =>
    firstOf(
      edited.map((each) => ({ when: equal(key, each.key), value: each.value })),
      choose(isDropped(key), ABSENT, sent.arguments.at(key)),
    );
  const isKept = (key: StringTerm): Bool =>
    ifElse(any(edited.map((each) => equal(key, each.key))), FALSE, not(isDropped(key)));

  const { variables, jsonOptions } = inputs;
  const identity = (): string => `arguments ${tool.id} ${edits.identity(() => true)}`;
  /** The members of the sent arguments may stand for a parameter that has been dropped. */
  const members = (rest: string): SymbolicJson[] => {
    const differs = variables.approximation(identity(), CAUSES.editedArguments);
    const others = variables.shared(identity(), () => symbolicDocument({}, jsonOptions));
    return [...edited.map(({ value }) => value), ...choose(differs, others, sent.arguments).members(rest)];
  };
  return {
    arguments: ofKind("object", identity, {
      at,
      members,
      count: (where) => variables.variable(identity() + JSON.stringify(where), "natural"),
    }),
    keys: joined(
      (test) => any(edited.map(({ key, isKey }) => and(isKey, test(key)))),
      (test) => sent.keys((key) => and(test(key), isKept(key))),
    ),
  };
}
