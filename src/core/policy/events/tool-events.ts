// The events that change one tool's state, and that state.
import pickBy from "lodash/pickBy";
import union from "lodash/union";
import type { JsonObject } from "../../../util/json";
import { ACTION_KINDS } from "../../actions/types";
import { EXPOSURES, type Exposure, type Source } from "../../step/types";
import { PATTERN_KINDS } from "../../tools/schema/patterns";
import { PARAMETER_NAME_KINDS } from "../../tools/schema/rename-parameters";
import type { ToolStatus } from "../core-facts";
import type { Reason } from "../terms";
import { MESSAGE } from "./call-events";
import { param, type EventKind, type EventParameters, type ValuesOf } from "./definition";
import { binds, isLater, type EventRule, type RuleEdit, type FieldSetters } from "./precedence";

export const SURFACES = ["listed", "searchable", "nested", "declared"] as const;
export type Surface = (typeof SURFACES)[number];

export const DESCRIPTION_SECTIONS = ["signature", "declarations", "mcpTypes", "sources"] as const;
export type DescriptionSection = (typeof DESCRIPTION_SECTIONS)[number];

const HOSTED = { onlyFor: "webSearch" } as const;

const PATCH = {
  description: param("string", "Replaces the description."),
  parameters: param("object", "Adds or replaces parameters: a JSON Schema under each name."),
  omitParameters: param("string[]", "Removes parameters. The lists of several rules add up."),
  grammar: param("string", "Replaces a custom tool's Lark grammar.", { onlyFor: "custom" }),
  allowedDomains: param("string[]", "Hosted search: the only domains that it may use.", HOSTED),
  externalAccess: param("boolean", "Hosted search: it may fetch live pages.", HOSTED),
  indexedAccess: param("boolean", "Hosted search: it fetches only indexed pages.", HOSTED),
  location: param("object", "Hosted search: the user's country, region, city and timezone.", HOSTED),
  contextSize: param("string", "Hosted search: how much of each result the model reads.", {
    ...HOSTED,
    enum: ["low", "medium", "high"],
  }),
  contentTypes: param("string[]", "Hosted search: the kinds of result.", { ...HOSTED, enum: ["text", "image"] }),
};
export type Patch = ValuesOf<typeof PATCH>;

/** True if the patch keeps a hosted search to cached or indexed pages. */
export const limitsWebAccess = (patch: Patch | undefined): boolean =>
  patch?.externalAccess === false || patch?.indexedAccess === true;

const SHAPE = {
  schema: param(
    "string",
    "Send the schema as it is, reduce it to types and structure, or repair only what providers reject. asWritten removes malformed keywords, and repairs only a schema that is broken or that inlineRefs, patterns or parameterNames rule out.",
    { enum: ["verbatim", "reduced", "repaired", "asWritten"] },
  ),
  rootProperties: param("boolean", 'Give a root with no "properties" an empty one.'),
  dropKeywords: param("string[]", "Reduced: more keywords to leave out."),
  schemaBytes: param("number", "Reduced: a larger schema is stripped until it fits."),
  inlineRefs: param("boolean", 'Repaired: write references out, for a provider that rejects "$defs".'),
  patterns: param(
    "string",
    "Repaired: the patterns to keep. A basic pattern has no lookaround or Unicode property. A malformed pattern is never kept.",
    { enum: PATTERN_KINDS },
  ),
  parameterNames: param(
    "string",
    "Repaired: the parameter names to keep. A plain name has up to 64 letters, digits, _, . and -. Others are renamed.",
    { enum: PARAMETER_NAME_KINDS },
  ),
  fileParameters: param("string[]", "Parameters that become file paths."),
  toolBytes: param("number", "A larger tool gets a schema that takes any arguments."),
  note: param("string", "A sentence to follow the description.", { template: true }),
  descriptionBytes: param("number", "The description is cut to this many bytes."),
  namespaceDescription: param("string", "Replaces a blank namespace description.", { template: true }),
  namespaceDescriptionBytes: param("number", "The namespace's description is cut to this many bytes."),
  typeBytes: param("number", 'A longer TypeScript type becomes "unknown".'),
  argumentTypeBytes: param("number[]", "The largest of these numbers raises typeBytes for the type of the arguments."),
  expandRefs: param("boolean", "Types follow references."),
  faithfulTypes: param("boolean", "Types keep constraints as comments, and the members beside a union."),
};

const PARAGRAPH = {
  text: param("string", "The text. With a section it is the heading, and is left out if the section is empty.", {
    template: true,
  }),
  section: param(
    "string",
    "The tool's own declaration; those of all declared tools; the MCP result types; the list of search sources.",
    { enum: DESCRIPTION_SECTIONS },
  ),
  maxBytes: param("number", "Sources: the size of the list. Descriptions are cut before any name is."),
};
export type Paragraph = ValuesOf<typeof PARAGRAPH>;

const PARAMETER_NAMES = { literal: true, oneOrMore: true } as const;

const ACTION = {
  kind: param("string", "The value of action.kind.", { enum: ACTION_KINDS, required: true, literal: true }),
  script: param("string[]", "The parameter that holds a shell script.", PARAMETER_NAMES),
  interpreter: param("string", 'The command that runs a script of another shell, such as "powershell -Command".', {
    literal: true,
  }),
  directory: param("string[]", "The parameter that holds the folder which relative paths start from.", PARAMETER_NAMES),
  paths: param("string[]", "The parameters that hold paths.", PARAMETER_NAMES),
  writes: param("string[]", "The parameters that hold paths which the call writes.", PARAMETER_NAMES),
  patch: param("string[]", "The parameters that hold a patch in Codex's format.", PARAMETER_NAMES),
  urls: param("string[]", "The parameters that hold a URL, or text with URLs in it.", PARAMETER_NAMES),
};

/** All that rules can change about a tool. */
export interface ToolState extends Record<Surface, boolean> {
  status: ToolStatus;
  /** Undefined until a rule other than the one that offered the tool decides its outcome. */
  reason: Reason | undefined;
  exposure: Exposure;
  exposedIn: string;
  /** True if only a locked rule may still change the exposure. */
  final: boolean;
  pinned: boolean;
  /** True if the request lists this tool after all others. */
  last: boolean;
  shape: ValuesOf<typeof SHAPE>;
  patch: Patch | undefined;
  /** The bound values, by parameter name. If the tool lacks the parameter, only a call that sends it gets the value. */
  bound: JsonObject | undefined;
  appended: readonly Paragraph[];
  setters: FieldSetters | undefined;
  readonly isHosted: boolean;
  /** True if search has found the tool in this conversation. */
  readonly isLoaded: boolean;
}

export function initialToolState(source: Source, exposure: Exposure): ToolState {
  return {
    status: "offered",
    reason: undefined,
    exposure,
    exposedIn: "",
    final: false,
    pinned: false,
    listed: false,
    searchable: false,
    nested: false,
    declared: false,
    last: false,
    shape: {},
    patch: undefined,
    bound: undefined,
    appended: [],
    setters: undefined,
    isHosted: source === "hosted",
    isLoaded: false,
  };
}

export function isAlive({ status }: Pick<ToolState, "status">): boolean {
  return status === "offered" || status === "registered";
}

/** An event that changes only a tool's state, and so is applied once for all the tools that share a state. */
export interface ToolEvent<P extends EventParameters = EventParameters> extends EventKind<P> {
  readonly on: "tool";
  /** @returns Whether the event took effect. If not, its changes are discarded. */
  apply(params: ValuesOf<P>, edit: RuleEdit<ToolState>): boolean;
  /**
   * Splits an event that sets several independent fields into one part for each field. Applying all the parts has the
   * same effect as applying the whole event.
   */
  parts?(params: ValuesOf<P>): [what: string, params: ValuesOf<P>][];
  /** The warning, if any, to add for each tool that the event changes. */
  warning?(params: ValuesOf<P>, reason: Reason): string | undefined;
}

const define = <P extends EventParameters>(event: Omit<ToolEvent<P>, "on">): ToolEvent<P> => ({ ...event, on: "tool" });

const WHEN_PINNED: Partial<Record<Exposure, Exposure>> = {
  deferred: "direct",
  codeModeOnly: "direct",
  deferredModelOnly: "directModelOnly",
};

const SURFACES_OF: Record<Exposure, readonly Surface[]> = {
  direct: ["listed", "nested", "declared"],
  directModelOnly: ["listed"],
  deferred: ["searchable", "nested", "declared"],
  deferredModelOnly: ["searchable"],
  codeModeOnly: ["nested", "declared"],
  hidden: [],
};

/** Whether the tool's exposure allows a surface. A tool that search has loaded may be listed. */
function suits({ exposure, isLoaded }: ToolState, surface: Surface): boolean {
  const surfaces = SURFACES_OF[exposure];
  return surfaces.includes(surface) || (surface === "listed" && isLoaded && surfaces.includes("searchable"));
}

/**
 * Whether the rule is a lock that may change even a final exposure. It can unhide a tool only if a later layer hid it.
 */
function overrides(edit: RuleEdit<ToolState>, exposure: Exposure): boolean {
  const { state, rule } = edit;
  const setter = edit.setterOf("exposure");
  return binds(rule, setter) && (state.exposure !== "hidden" || exposure === "hidden" || isLater(setter!, rule));
}

function refuse(status: ToolStatus, { state, rule }: RuleEdit<ToolState>): boolean {
  if (!isAlive(state)) return false;
  state.status = status;
  state.reason = rule.reason;
  return true;
}

const byKey = <T extends object>(fields: T, prefix = ""): [string, T][] =>
  Object.entries(fields).map(([key, value]) => [prefix + key, { [key]: value as unknown } as T]);

/** The facts that change with a tool's schema. */
const OF_SCHEMA = ["tool.bytes", "tool.tokens", "tool.declarationTokens", "tool.repairs", "tool.typeLosses"] as const;

export const TOOL_EVENTS = {
  deny: define({
    description:
      "Refuses the tool for good. Its id stays reserved, so that no other tool takes its place. In the call phase, it refuses that call.",
    scopes: ["offer", "call"],
    params: MESSAGE,
    refuses: true,
    writes: ["tool.status"],
    merge: "first",
    apply: (_, edit) => refuse("denied", edit),
  }),

  drop: define({
    description: "Leaves the tool out, as if it had not been offered.",
    scopes: ["raw", "offer", "tool"],
    params: { warn: param("boolean", "Also put the reason among the plan's warnings.") },
    refuses: true,
    writes: ["tool.status"],
    merge: "first",
    apply: (_, edit) => refuse("dropped", edit),
    warning: ({ warn }, { text }) => (warn ? `Left out. ${text}` : undefined),
  }),

  setExposure: define({
    description:
      "Sets the tool's exposure. A provider cannot defer or nest its own tool, so a hosted tool is either hidden or listed.",
    scopes: ["offer", "tool"],
    params: {
      exposure: param("string", "The new exposure.", { enum: EXPOSURES, required: true }),
      final: param("boolean", "No later rule can change the exposure, unless that rule is locked."),
    },
    writes: ["tool.exposure", "tool.exposedIn"],
    merge: "laterPhase",
    apply({ exposure, final = false }, edit) {
      const { state, rule } = edit;
      const [setter, pinner] = [edit.setterOf("exposure"), state.pinned ? edit.setterOf("pin") : undefined];
      const isSettled = state.final || (state.exposure === "hidden" && setter?.phase === rule.phase);
      if (
        !isAlive(state) ||
        (isSettled && !overrides(edit, exposure)) ||
        (exposure === "hidden" && binds(pinner, rule))
      )
        return false;
      if (pinner && WHEN_PINNED[exposure]) {
        if (!binds(rule, pinner)) return false;
        state.pinned = !edit.take("pin");
      }
      if (!edit.take("exposure")) return false;
      state.final = final || (state.final && state.exposure === exposure);
      state.exposure = state.isHosted && exposure !== "hidden" ? "directModelOnly" : exposure;
      state.exposedIn = rule.phase;
      if (rule.locked || exposure === "hidden")
        for (const surface of SURFACES) state[surface] &&= suits(state, surface);
      state.reason = rule.reason;
      return true;
    },
  }),

  pin: define({
    description: "Lists the tool, whatever would defer it or keep it inside Code Mode. A hidden tool stays hidden.",
    scopes: ["tool"],
    params: {},
    writes: ["tool.pinned", "tool.exposure"],
    merge: "all",
    apply(_, edit) {
      const { state, rule } = edit;
      const isHidden = state.exposure === "hidden";
      const exposure = isHidden
        ? state.isHosted
          ? "directModelOnly"
          : "direct"
        : (WHEN_PINNED[state.exposure] ?? state.exposure);
      if (!isAlive(state) || ((state.final || isHidden) && !overrides(edit, exposure))) return false;
      if (exposure !== state.exposure && binds(edit.setterOf("exposure"), rule)) return false;
      if (isHidden) edit.take("exposure");
      edit.take("pin");
      state.pinned = true;
      state.exposure = exposure;
      state.reason = rule.reason;
      return true;
    },
  }),

  patch: define({
    description: "Changes what the model is told about the tool.",
    scopes: ["offer", "tool"],
    needsOne: true,
    params: PATCH,
    writes: [
      "tool.patched",
      "tool.filtersDomains",
      "tool.limitsWebAccess",
      "tool.allowedDomains",
      "tool.descriptionTokens",
      "tool.descriptionLength",
      ...OF_SCHEMA,
    ],
    merge: "laterPhase",
    parts: ({ parameters = {}, omitParameters = [], ...fields }) => [
      ...byKey(fields),
      ...union(Object.keys(parameters), omitParameters).map((name): [string, Patch] => [
        `parameters.${name}`,
        {
          parameters: pickBy(parameters, (_, key) => key === name),
          omitParameters: omitParameters.includes(name) ? [name] : [],
        },
      ]),
    ],
    apply({ parameters: given = {}, omitParameters: omitted = [], ...fields }, edit) {
      const { state, rule } = edit;
      const { parameters: before = {}, omitParameters = [] } = state.patch ?? {};
      const fromEarlierPhases = pickBy(before, (_, name) => edit.setterOf(`parameters.${name}`)!.phase !== rule.phase);
      const [taken, parameters] = [edit.takeEach(fields), edit.takeEach(given, "parameters.")];
      // Leaving a parameter out beats setting it, unless a lock sets it.
      const omits = omitted.filter((name) => !binds(edit.setterOf(`parameters.${name}`), rule));
      for (const name of omits) edit.take(`omit.${name}`);
      const isRestored = (name: string): boolean =>
        Object.hasOwn(parameters ?? {}, name) && binds(rule, edit.setterOf(`omit.${name}`));
      state.patch = {
        ...state.patch,
        ...taken,
        // The first three spreads fix the order of the keys.
        parameters: { ...fromEarlierPhases, ...given, ...before, ...parameters },
        omitParameters: [...omitParameters.filter((name) => !isRestored(name)), ...omits],
      };
      return taken !== undefined || parameters !== undefined || omits.length > 0;
    },
  }),

  bind: define({
    description: "If the tool has this parameter, the model no longer sees it, and each call gets this value for it.",
    scopes: ["tool"],
    params: {
      name: param("string", "The parameter.", { required: true, literal: true }),
      value: param("json", "The parameter's value, whatever the model sends.", { required: true }),
    },
    writes: OF_SCHEMA,
    merge: "laterPhase",
    parts: (params) => [[`bound.${params.name}`, params]],
    apply({ name, value }, edit) {
      edit.state.bound = { ...edit.state.bound, [name]: value };
      return edit.take(`bound.${name}`);
    },
  }),

  setAction: define({
    description: "Says what the tool's calls do, for the facts that read the path root action.",
    scopes: ["tool"],
    params: ACTION,
    writes: [],
    merge: "laterPhase",
    // The parameters are literal, so the engine reads them from the rule.
    apply: (_, edit) => edit.take("action"),
  }),

  shape: define({
    description: "Says how the tool's schema and texts are converted.",
    scopes: ["offer"],
    needsOne: true,
    params: SHAPE,
    writes: ["tool.namespaceDescription", "tool.descriptionTokens", "tool.descriptionLength", ...OF_SCHEMA],
    merge: "first",
    parts: (fields) => byKey(fields, "shape."),
    apply(fields, edit) {
      const taken = edit.takeEach(fields, "shape.");
      edit.state.shape = { ...edit.state.shape, ...taken };
      return taken !== undefined;
    },
  }),

  setSurface: define({
    description: "Puts the tool on a surface, or keeps it off.",
    scopes: ["tool"],
    params: {
      surface: param(
        "string",
        "In the request; found by search; callable from code; declared in the code tool's description.",
        { enum: SURFACES, required: true, literal: true },
      ),
      on: param("boolean", "False keeps the tool off the surface. The default is true."),
      last: param("boolean", "Listed: the tool goes after the other tools, in the order of loadedTools."),
    },
    writes: ["tool.listed", "tool.searchable", "tool.nested"],
    merge: "laterPhase",
    apply({ surface, on = true, last = false }, edit) {
      const { state, rule } = edit;
      const [exposer, pinner] = [edit.setterOf("exposure"), surface === "listed" ? edit.setterOf("pin") : undefined];
      // A lock on the exposure also keeps later layers from taking the tool off the surfaces that go with it.
      const mayNotRemove = (other: EventRule | undefined): boolean =>
        suits(state, surface) && [exposer, pinner].some((lock) => binds(lock, other) && isLater(other!, lock!));
      const undoesLock = on ? !suits(state, surface) && binds(exposer, rule) : mayNotRemove(rule);
      if (!isAlive(state) || (on && state.exposure === "hidden") || undoesLock) return false;
      if (!edit.take(surface, on && !state[surface] && mayNotRemove(edit.setterOf(surface)))) return false;
      state[surface] = on;
      state.last ||= last;
      if (!on || last) state.reason = rule.reason;
      return true;
    },
  }),

  append: define({
    description: "Adds a paragraph to the description that the model sees.",
    scopes: ["tool"],
    needsOne: true,
    params: PARAGRAPH,
    writes: [],
    merge: "all",
    apply(paragraph, { state }) {
      state.appended = [...state.appended, paragraph];
      return true;
    },
  }),
};
