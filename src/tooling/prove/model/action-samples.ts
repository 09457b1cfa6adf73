// Calls whose actions are easy to predict, such as `rm -r PATH`. Examples are made of these, so that they replay. A
// proof does not depend on them, since the solver is always free to leave the samples.
import once from "lodash/once";
import { actionOf } from "../../../core/actions/action";
import { PARAMETER_ROLES, type ActionDefinition, type ActionKey } from "../../../core/actions/types";
import type { ParameterRole } from "../../../core/actions/types";
import { WORKSPACE_ROOT } from "../../../core/policy/fact-declaration";
import { toArray } from "../../../util/json";
import { select } from "../logic/cases";
import { all, and, any, implies, not, or, variable, type Bool } from "../logic/formula";
import { equal, regex } from "../strings/relations";
import { term, type StringTerm } from "../strings/terms";
import { CAUSES } from "../unknown-causes";
import { constant, firstOf, isSet, ofList, type SymbolicJson } from "../values/json";
import { every, listOf, onlyIf } from "../values/lists";
import { Approximation } from "../values/variables";
import type { SymbolicInputs } from "./inputs";

/** An argument that names one path or host, with the keys of the action that then hold that path or host. */
type Sample = readonly [before: string, after: string, ...keys: ActionKey[]];

const SAMPLES: Readonly<Record<ParameterRole, readonly Sample[]>> = {
  script: [
    ["cat ", "", "paths", "reads"],
    ["tee ", "", "paths", "reads", "writes", "mayWrite"],
    ["rm -r ", "", "paths", "reads", "writes", "mayWrite", "deletes"],
    ["curl https://", "", "hosts"],
  ],
  directory: [],
  paths: [["", "", "paths", "reads"]],
  writes: [["", "", "paths", "writes", "mayWrite"]],
  patch: [["*** Begin Patch\n*** Add File: ", "\n+x\n*** End Patch", "paths", "reads", "writes", "mayWrite"]],
  urls: [["https://", "", "hosts"]],
};

const PLAIN_PATH = term(String.raw`^(/\.?[\w-][\w.-]*)+$`);
const PLAIN_HOST = term(String.raw`^[a-z][a-z\d-]*(\.[a-z][a-z\d-]*)*$`);
const FOLDERS = { project: "/project", cwd: "/project", home: "/home/user" };
/** Stands for the script of a tool that has an interpreter. No such script can be read, whatever its text. */
const OTHER_SCRIPT = "x";

const isText = (value: SymbolicJson, text: StringTerm): Bool =>
  and(
    value.is("string"),
    select(value.text(), (each) => equal(each, text)),
  );

function hasSampleWorkspace({ step }: SymbolicInputs): Bool {
  const at = (key: string): SymbolicJson => step.at(term(WORKSPACE_ROOT)).at(term(key));
  return all([
    ...Object.entries(FOLDERS).map(([key, folder]) => isText(at(key), term(folder))),
    ...["policyPaths", "statePaths"].map((key) => every(at(key).items, (path) => regex(path, PLAIN_PATH))),
  ]);
}

interface ChosenSample {
  readonly isChosen: Bool;
  readonly keys: readonly ActionKey[];
}

/** All samples name the same path, or the same host, which keeps the formula small. */
const itemFor = (key: ActionKey, { variables }: SymbolicInputs): StringTerm =>
  key === "hosts" ? variables.text("sample host", "example.net") : variables.text("sample path", "/folder/file");

function samplesFor(role: ParameterRole, argument: SymbolicJson, inputs: SymbolicInputs): ChosenSample[] {
  return inputs.variables.shared(`samples ${role} ${argument.identity()}`, () => {
    const earlier: Bool[] = [];
    return SAMPLES[role].map(([before, after, ...keys]) => {
      const isHost = keys.includes("hosts");
      const [isChosen, item] = [variable("boolean"), itemFor(keys[0]!, inputs)];
      const isSample = and(isText(argument, term(before, item, after)), regex(item, isHost ? PLAIN_HOST : PLAIN_PATH));
      const isOnlyChoice = and(isSample, not(any(earlier)));
      isChosen.definition = once(() => implies(isChosen, isOnlyChoice));
      earlier.push(isChosen);
      return { isChosen, keys };
    });
  });
}

export interface SampleAction {
  /** The flag of the approximation: the call is not a sample, so its action may be anything. */
  readonly isLeft: Bool;
  valueOf(key: ActionKey): SymbolicJson;
}

export function sampleActionOf(definition: ActionDefinition, args: SymbolicJson, inputs: SymbolicInputs): SampleAction {
  const named = PARAMETER_ROLES.flatMap((role) =>
    toArray(definition[role]).map((name, at) => {
      const argument = args.at(term(name));
      const isScript = role === "script" && at === 0;
      const hasSamples = at === 0 && !(isScript && definition.interpreter);
      return { role, name, argument, isScript, samples: hasSamples ? samplesFor(role, argument, inputs) : [] };
    }),
  );
  // A script or a patch that is no sample is taken to name no path and no host.
  const fits = ({ role, argument, samples }: (typeof named)[number]): Bool => {
    const isFreeText = role === "script" || role === "patch";
    return or(not(isSet(argument)), isFreeText ? argument.is("string") : any(samples.map(({ isChosen }) => isChosen)));
  };
  const isLeft = variable("boolean", new Approximation(CAUSES.action));
  isLeft.definition = once(() => or(isLeft, all([hasSampleWorkspace(inputs), ...named.map(fits)])));

  const command = (): SymbolicJson => {
    const { name, argument } = named.find(({ isScript }) => isScript)!;
    if (!definition.interpreter) return firstOf([{ when: argument.is("string"), value: argument }], constant(""));
    return constant(actionOf(definition, { [name]: OTHER_SCRIPT }, FOLDERS, undefined).command);
  };
  const list = (key: ActionKey): SymbolicJson => {
    const mayChangePaths = key === "mayWrite" && definition.kind !== "read" && definition.kind !== "fetch";
    const samples = named.flatMap(({ role, samples: ofRole }) =>
      ofRole.filter(({ keys }) => keys.includes(key) || (mayChangePaths && role === "paths")),
    );
    return ofList(onlyIf(any(samples.map(({ isChosen }) => isChosen)), listOf([itemFor(key, inputs)])));
  };
  return { isLeft, valueOf: (key) => (key === "command" ? command() : list(key)) };
}
