import { EXPOSURES } from "../step/types";
import type { Scope, ValueType } from "./model";

export interface Parameter {
  /** `any` takes the type of the fact that the event sets. */
  readonly type: ValueType | "number[]" | "any";
  readonly description: string;
  readonly enum?: readonly string[];
  readonly required?: true;
  /** It cannot come from a fact. */
  readonly literal?: true;
  /** `{{fact}}` in it is filled in. */
  readonly template?: true;
  /** It names the derived fact that the event sets. That fact has this type, and allows these values. */
  readonly sets?: { readonly type?: ValueType; readonly enum?: readonly string[]; readonly perTool?: true };
}

export interface EventKind {
  readonly description: string;
  /** The scopes in which a phase may allow it. */
  readonly scopes: readonly Scope[];
  readonly params: Readonly<Record<string, Parameter>>;
  /** It needs at least one parameter. */
  readonly needsOne?: true;
}

const param = (type: Parameter["type"], description: string, more: Partial<Parameter> = {}): Parameter => ({
  type,
  description,
  ...more,
});
const target = (description: string, sets: Parameter["sets"]): Parameter =>
  param("string", description, { required: true, literal: true, sets });
const choice = (description: string, allowed: readonly string[], more: Partial<Parameter> = {}): Parameter =>
  param("string", description, { enum: allowed, ...more });

const ANYWHERE: Scope[] = ["step", "server", "raw", "offer", "tool", "entry"];

export const SURFACES = ["listed", "searchable", "nested", "declared"] as const;
export type Surface = (typeof SURFACES)[number];

export const SECTIONS = ["signature", "declarations", "mcpTypes", "sources"] as const;
export type Section = (typeof SECTIONS)[number];

/** All that a rule can do. Checks, schemas and the reference are made from this table. */
export const EVENTS = {
  deny: {
    description: "Refuses the tool for good. Its id stays reserved, so that nothing stands in for it.",
    scopes: ["offer"],
    params: {},
  },
  drop: {
    description: "Leaves the tool out, as if it had not been offered.",
    scopes: ["raw", "offer", "tool"],
    params: { warn: param("boolean", "Also put the reason among the plan's warnings.") },
  },
  setExposure: {
    description:
      "Sets the tool's exposure. A provider cannot defer or nest its own tool, so a hosted one is hidden or else listed.",
    scopes: ["offer", "tool"],
    params: {
      exposure: choice("The new exposure.", EXPOSURES, { required: true }),
      final: param("boolean", "No later rule can change it."),
    },
  },
  pin: {
    description: "Lists the tool, whatever would defer it or keep it inside Code Mode. A hidden tool stays hidden.",
    scopes: ["tool"],
    params: {},
  },
  patch: {
    description: "Changes what the model is told about the tool.",
    scopes: ["offer", "tool"],
    needsOne: true,
    params: {
      description: param("string", "Replaces the description."),
      parameters: param("object", "Adds or replaces parameters: a JSON Schema under each name.", { literal: true }),
      omitParameters: param("string[]", "Removes parameters. The lists of several rules add up."),
      grammar: param("string", "Replaces a custom tool's Lark grammar."),
      allowedDomains: param("string[]", "Hosted search: the only domains that it may use."),
      externalAccess: param("boolean", "Hosted search: it may fetch live pages."),
      indexedAccess: param("boolean", "Hosted search: it keeps to indexed pages."),
      location: param("object", "Hosted search: the user's country, region, city and timezone."),
      contextSize: choice("Hosted search: how much of each result the model reads.", ["low", "medium", "high"]),
      contentTypes: param("string[]", "Hosted search: the kinds of result.", { enum: ["text", "image"] }),
    },
  },
  warn: {
    description: "Adds a warning to the plan.",
    scopes: ANYWHERE,
    params: { message: param("string", "The warning. The default is the rule's description.", { template: true }) },
  },
  fail: {
    description: "Fails the plan.",
    scopes: ANYWHERE,
    params: {
      message: param("string", "The error's message. The default is the rule's description.", { template: true }),
      code: choice('The error\'s code. The default is "policy_failure".', [
        "policy_failure",
        "tool_collision",
        "format_mismatch",
      ]),
      tool: param("string", "For a collision: the id or namespace at fault."),
    },
  },
  register: {
    description: "Offers tools that a pack defines. They pass through admission like any other.",
    scopes: ["step"],
    params: {
      tools: param("string[]", "Their ids, or the names of plain tools, in order.", { required: true, literal: true }),
      exposure: choice('Their exposure. The default is "direct".', EXPOSURES),
      first: param("boolean", "Put them ahead of the tools that were registered without this."),
      evicts: param("string[]", "Globs of the ids that they evict once admitted, in order."),
      into: param("string", "A fact that becomes true if one of them is registered.", {
        literal: true,
        sets: { type: "boolean" },
      }),
    },
  },
  offer: {
    description: "Offers the step's tools from one source.",
    scopes: ["step"],
    params: {
      source: choice("The source.", ["mcp", "extension", "dynamic"], { required: true, literal: true }),
      sort: param("boolean", "Order them by id, not as the step gave them. MCP tools are always sorted."),
      searchSource: param("string", "What search calls this source. MCP tools go by their server or app."),
      prefix: param("string", "MCP: what each namespace starts with."),
      unprefixed: param("string[]", "MCP: globs of the servers that get no prefix."),
      maxLength: param("number", "MCP: the longest namespace and name together, with a separator."),
      connectorServer: param("string", "MCP: the server whose tools belong to apps, named in their _meta."),
    },
  },
  shape: {
    description: "Says how the tool's schema and texts are converted.",
    scopes: ["offer"],
    needsOne: true,
    params: {
      schema: choice(
        "Send the schema as it is, reduce it to types and structure, or repair only what providers reject.",
        ["verbatim", "reduced", "repaired"],
      ),
      rootProperties: param("boolean", 'Give a root with no "properties" an empty one.'),
      dropKeywords: param("string[]", "Reduced: more keywords to leave out."),
      schemaBytes: param("number", "Reduced: a larger schema is stripped until it fits."),
      inlineRefs: param("boolean", 'Repaired: write references out, for a provider that rejects "$defs".'),
      fileParameters: param("string[]", "Parameters that become file paths."),
      toolBytes: param("number", "A larger tool gets a schema that takes any arguments."),
      note: param("string", "A sentence to follow the description.", { template: true }),
      descriptionBytes: param("number", "The description is cut to this."),
      namespaceDescription: param("string", "Stands in for a blank namespace description.", { template: true }),
      namespaceDescriptionBytes: param("number", "The namespace's description is cut to this."),
      typeBytes: param("number", 'A longer TypeScript type becomes "unknown".'),
      argumentTypeBytes: param("number[]", "The largest of these raises that limit for the arguments."),
      expandRefs: param("boolean", "Types follow references."),
      faithfulTypes: param("boolean", "Types keep constraints as comments, and the members beside a union."),
    },
  },
  setSurface: {
    description: "Puts the tool on a surface, or keeps it off.",
    scopes: ["tool"],
    params: {
      surface: choice(
        "In the request; found by search; callable from code; declared in the code tool's description.",
        SURFACES,
        { required: true, literal: true },
      ),
      on: param("boolean", "False keeps it off. The default is true."),
      last: param("boolean", "Listed: it goes after the other tools, in the order of loadedTools."),
    },
  },
  append: {
    description: "Adds a paragraph to the description that the model sees.",
    scopes: ["tool"],
    needsOne: true,
    params: {
      text: param("string", "The text. With a section it is the heading, and is left out if the section is empty.", {
        template: true,
      }),
      section: choice(
        "The tool's own declaration; those of all declared tools; the MCP result types; the list of search sources.",
        SECTIONS,
      ),
      maxBytes: param("number", "Sources: the size of the list. Names get room before descriptions."),
    },
  },
  configure: {
    description: "Sets how the request is encoded.",
    scopes: ["step"],
    needsOne: true,
    params: {
      flatten: param("boolean", "Send namespace__name in place of namespaces. It needs maxNameLength."),
      maxNameLength: param("number", "Make every wire name valid, distinct and at most this long."),
      reservedNames: param("string[]", "Wire names that the provider keeps for its own tools."),
      delivery: choice("Where the list goes: in tools, or in an input item.", ["tools", "input"]),
      fold: param("boolean", 'Gather the plain tools into one namespace, "functions".'),
      itemId: param("boolean", "Give the input item an id."),
      deferredDefinitions: param("boolean", "Send the definitions of searchable tools too, marked as deferred."),
      nativeSearch: param("boolean", "Send the search tool as the API's own kind, not as a function."),
      customTools: param("boolean", "Send custom tools as such, not as functions of one string."),
      maxListed: param("number", "Loaded tools get listed, so a search returns no more than fit under this count."),
      declarationLabel: param("string", "The line before a tool's TypeScript declaration."),
      blankNamespace: param("string", "The description of a namespace that has none. NAME in it is the namespace."),
    },
  },
  setFact: {
    description: "Sets a derived fact.",
    scopes: ANYWHERE,
    params: { fact: target("The fact.", {}), value: param("any", "Its value.", { required: true }) },
  },
  tally: {
    description: "Adds to a derived number.",
    scopes: ["step", "server", "tool", "entry"],
    params: { into: target("The fact.", { type: "number" }), amount: param("number", "How much. The default is 1.") },
  },
  claim: {
    description: "Claims a key for the tool. The first claim wins, and so does a later one with the same value.",
    scopes: ["offer", "tool"],
    params: {
      into: target('A tool fact that becomes "won" or "lost". Each fact has its own set of keys.', {
        type: "string",
        enum: ["won", "lost"],
        perTool: true,
      }),
      key: param("string", "What is claimed.", { required: true }),
      value: param("string", "Claims with the same value agree."),
    },
  },
  charge: {
    description: "Charges the tool to a budget. What does not fit costs nothing, so a later, smaller charge may fit.",
    scopes: ["offer", "tool"],
    params: {
      into: target('A tool fact that becomes "fits" or "over". Each fact has its own budget.', {
        type: "string",
        enum: ["fits", "over"],
        perTool: true,
      }),
      amount: param("number", "The cost.", { required: true }),
      limit: param("number", "The budget.", { required: true }),
      reserve: param("number[]", "Parts of the budget that are spent already."),
      maxAmount: param("number", "A larger cost never fits."),
      key: param("string", "Tools with the same key are charged once, and share the outcome."),
    },
  },
} as const satisfies Record<string, EventKind>;

export type EventType = keyof typeof EVENTS;
export const EVENT_TYPES = Object.keys(EVENTS) as EventType[];
