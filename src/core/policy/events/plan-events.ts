// The events that affect more than one tool's state: warnings, registration, request settings and derived facts.
import sum from "lodash/sum";
import { FormatMismatchError, PolicyFailureError, ToolCollisionError } from "../../../util/errors";
import { printable } from "../../../util/text";
import { EXPOSURES } from "../../step/types";
import type { PhaseScope, Value } from "../terms";
import { param, type EventKind, type EventParameter, type EventParameters, type ValuesOf } from "./definition";
import type { EventRule, RuleEdit, FieldSetters } from "./precedence";

const ANYWHERE: PhaseScope[] = ["step", "server", "raw", "offer", "tool", "entry"];
const FACT_NAME = { required: true, literal: true } as const;

const outcomeFact = (description: string, outcomes: readonly string[]): EventParameter =>
  param("string", description, { ...FACT_NAME, sets: { type: "string", enum: outcomes, perTool: true } });

const REGISTER = {
  tools: param("string[]", "The tools' ids, or the names of plain tools, in order.", { required: true, literal: true }),
  exposure: param("string", 'The exposure of the tools. The default is "direct".', { enum: EXPOSURES }),
  first: param("boolean", "Put these tools ahead of the tools that were registered without first."),
  evicts: param("string[]", "Globs of the ids that these tools evict once they are admitted, in order.", {
    globs: true,
  }),
  into: param("string", "A fact that becomes true if any of these tools is registered.", {
    literal: true,
    sets: { type: "boolean" },
  }),
};

const OFFER = {
  source: param("string", "The source.", { enum: ["mcp", "extension", "dynamic"], required: true, literal: true }),
  sort: param("boolean", "Order the tools by id, not as the step gave them. MCP tools are always sorted."),
  searchSource: param("string", "The name of this source in search. MCP tools use the name of their server or app."),
  prefix: param("string", "MCP: what each namespace starts with."),
  unprefixed: param("string[]", "MCP: globs of the servers that get no prefix.", { globs: true }),
  maxLength: param("number", "MCP: the longest namespace and name together, with a separator."),
  connectorServer: param("string", "MCP: the server whose tools belong to apps, named in their _meta."),
};

/** The parameters of the `register` or `offer` event that offered a tool. */
export type OfferParams = Partial<ValuesOf<typeof REGISTER> & ValuesOf<typeof OFFER>>;

const ENCODING = {
  flatten: param("boolean", "Send namespace__name in place of namespaces. It needs maxNameLength."),
  maxNameLength: param("number", "Make every wire name valid, distinct and at most this long."),
  startsPlainly: param("boolean", "Make every wire name start with a letter or _. It needs maxNameLength."),
  namesByServer: param("boolean", "Name an MCP tool server__tool on the wire, with no prefix. It needs flatten."),
  maxDescriptionLength: param("number", "Cut each description in the request to this many characters."),
  maxTools: param("number", "The most tools in a request, with the caller's own."),
  reservedNames: param("string[]", "Wire names that the provider keeps for its own tools."),
  delivery: param("string", "Where the list goes: in tools, or in an input item.", { enum: ["tools", "input"] }),
  fold: param("boolean", 'Gather the plain tools into one namespace, "functions".'),
  itemId: param("boolean", "Give the input item an id."),
  deferredDefinitions: param("boolean", "Send the definitions of searchable tools too, marked as deferred."),
  nativeSearch: param("boolean", "Send the search tool as the API's own kind, not as a function."),
  searchDefines: param(
    "boolean",
    "A search that answers with text gives whole definitions. In a session it loads nothing.",
  ),
  customTools: param("boolean", "Send custom tools as such, not as functions of one string."),
  maxListed: param("number", "Loaded tools get listed, so a search returns no more than fit under this count."),
  reservedTools: param("number", "The part of the limit on tools that is reserved for the caller's own tools."),
  leavesWebSearch: param(
    "boolean",
    "If the plan offers no web search, the rules judge the caller's own. Otherwise it is removed.",
  ),
  webSearchAlone: param("boolean", "Web search cannot be sent together with the caller's own functions."),
  maxResultBytes: param("number", "A session cuts the text of a result to this size."),
  maxMediaBytes: param("number", "A session leaves out the images, audio and files that take a result over this size."),
  resourceServers: param("string[]", "Globs of the MCP servers that also offer the tool resources/read.", {
    globs: true,
  }),
  promptServers: param("string[]", "Globs of the MCP servers that also offer the tool prompts/get.", { globs: true }),
  samplingServers: param("string[]", "Globs of the MCP servers that may ask the client's model for a completion.", {
    globs: true,
  }),
  rootsServers: param("string[]", "Globs of the MCP servers that always get the client's roots.", { globs: true }),
  scriptTool: param("string", "The id of the built-in tool whose calls a session runs in its sandbox."),
  resumeTool: param("string", "The id of the tool that resumes a script. A script yields only if that tool is listed."),
  yieldMs: param("number", "A script yields after this long."),
  declarationLabel: param("string", "The line before a tool's TypeScript declaration."),
  blankNamespace: param("string", "The description of a namespace that has none. NAME in it is the namespace."),
};
export type Encoding = ValuesOf<typeof ENCODING>;

/** What an event can do to the plan, on behalf of one rule and for one step, server or tool. */
export interface PlanEffects {
  readonly rule: EventRule;
  /** How many servers or tools this application covers. They are batched only if they share the fact that is set. */
  readonly count: number;
  readonly settings: RuleEdit<{ encoding: Encoding; setters: FieldSetters | undefined }>;
  warn(text: string): void;
  /** The tools are admitted at the end of the phase. */
  offerTools(params: OfferParams): void;
  /** The value of the fact that the event sets. */
  fact(): Value;
  /** @returns Whether the fact now has the given value. */
  setFact(value: Value): boolean;
  /** State that all events of this type which set this fact share during one plan, such as a budget's total. */
  memory<T extends object>(make: () => T): T;
}

/** An event that affects more than one tool's state, and so is applied for each tool in turn. */
export interface PlanEvent<P extends EventParameters = EventParameters> extends EventKind<P> {
  readonly on: "plan";
  /** @returns Whether the event took effect. */
  apply(params: ValuesOf<P>, effects: PlanEffects): boolean;
}

const define = <P extends EventParameters>(event: Omit<PlanEvent<P>, "on">): PlanEvent<P> => ({ ...event, on: "plan" });

function offerTools(params: OfferParams, effects: PlanEffects): boolean {
  effects.offerTools(params);
  return true;
}

export const PLAN_EVENTS = {
  warn: define({
    description: "Adds a warning to the plan.",
    scopes: ANYWHERE,
    params: { message: param("string", "The warning. The default is the rule's description.", { template: true }) },
    writes: [],
    merge: "all",
    apply({ message }, effects) {
      effects.warn(message ?? effects.rule.reason.text);
      return true;
    },
  }),

  fail: define({
    description: "Fails the plan.",
    scopes: ANYWHERE,
    params: {
      message: param("string", "The error's message. The default is the rule's description.", { template: true }),
      code: param("string", 'The error\'s code. The default is "policy_failure".', {
        enum: ["policy_failure", "tool_collision", "format_mismatch"],
      }),
      tool: param("string", "For a collision: the id or namespace that collides."),
    },
    writes: [],
    merge: "first",
    apply({ message, code, tool = "" }, { rule: { reason } }) {
      if (code === "tool_collision") throw new ToolCollisionError(tool, reason.rule);
      if (code === "format_mismatch") throw new FormatMismatchError(printable(message ?? reason.text), reason.rule);
      throw new PolicyFailureError(reason.rule, message ?? reason.text);
    },
  }),

  register: define({
    description: "Offers tools that a pack defines. They pass through admission like any other.",
    scopes: ["step"],
    params: REGISTER,
    writes: [],
    merge: "all",
    apply: offerTools,
  }),

  offer: define({
    description: "Offers the step's tools from one source.",
    scopes: ["step"],
    params: OFFER,
    writes: [],
    merge: "all",
    apply: offerTools,
  }),

  configure: define({
    description: "Sets how the request is encoded.",
    scopes: ["step"],
    needsOne: true,
    params: ENCODING,
    writes: [],
    merge: "first",
    apply(fields, { settings }) {
      const taken = settings.takeEach(fields);
      settings.state.encoding = { ...settings.state.encoding, ...taken };
      return taken !== undefined;
    },
  }),

  setFact: define({
    description: "Sets a derived fact.",
    scopes: ANYWHERE,
    params: {
      fact: param("string", "The fact.", { ...FACT_NAME, sets: {} }),
      value: param("any", "The fact's new value.", { required: true }),
    },
    writes: [],
    merge: "first",
    apply: ({ value }, effects) => effects.setFact(value),
  }),

  tally: define({
    description: "Adds to a derived number.",
    scopes: ["step", "server", "tool", "entry"],
    params: {
      into: param("string", "The fact.", { ...FACT_NAME, sets: { type: "number" } }),
      amount: param("number", "How much. The default is 1."),
    },
    writes: [],
    merge: "all",
    apply: ({ amount = 1 }, effects) => effects.setFact((effects.fact() as number) + amount * effects.count),
  }),

  claim: define({
    description: "Claims a key for the tool. The first claim wins, and so does a later one with the same value.",
    scopes: ["offer", "tool"],
    params: {
      into: outcomeFact('A tool fact that becomes "won" or "lost". Each fact has its own set of keys.', [
        "won",
        "lost",
      ]),
      key: param("string", "What is claimed.", { required: true }),
      value: param("string", "Claims with the same value agree."),
    },
    writes: [],
    merge: "first",
    apply({ key, value }, effects) {
      const claims = effects.memory(() => new Map<string, string | undefined>());
      const isFirst = !claims.has(key);
      if (isFirst) claims.set(key, value);
      return effects.setFact(isFirst || (value !== undefined && claims.get(key) === value) ? "won" : "lost");
    },
  }),

  charge: define({
    description: "Charges the tool to a budget. What does not fit costs nothing, so a later, smaller charge may fit.",
    scopes: ["offer", "tool"],
    params: {
      into: outcomeFact('A tool fact that becomes "fits" or "over". Each fact has its own budget.', ["fits", "over"]),
      amount: param("number", "The cost.", { required: true }),
      limit: param("number", "The budget.", { required: true }),
      reserve: param("number[]", "Parts of the budget that are spent already."),
      maxAmount: param("number", "A larger cost never fits."),
      key: param("string", "Tools with the same key are charged once, and share the outcome."),
    },
    writes: [],
    merge: "first",
    apply({ amount, limit, reserve = [], maxAmount = limit, key }, effects) {
      const budget = effects.memory(() => ({ spent: 0, outcomes: new Map<string, boolean>() }));
      let fits = key === undefined ? undefined : budget.outcomes.get(key);
      if (fits === undefined) {
        fits = amount <= maxAmount && budget.spent + amount + sum(reserve) <= limit;
        if (fits) budget.spent += amount;
        if (key !== undefined) budget.outcomes.set(key, fits);
      }
      return effects.setFact(fits ? "fits" : "over");
    },
  }),
};
