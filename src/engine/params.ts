import type { JsonObject } from "../common/json";
import type { Section, Surface } from "../policy/events";
import type { Value } from "../policy/model";
import type { Edits, Shape } from "../specs/tool-spec";
import type { Exposure } from "../step/types";
import type { NamingRules } from "./mcp-naming";

export interface Patch extends Edits {
  readonly allowedDomains?: readonly string[];
  readonly externalAccess?: boolean;
  readonly indexedAccess?: boolean;
  readonly location?: JsonObject;
  readonly contextSize?: "low" | "medium" | "high";
  readonly contentTypes?: readonly ("text" | "image")[];
}

export interface Encoding {
  readonly flatten?: boolean;
  readonly maxNameLength?: number;
  readonly reservedNames?: readonly string[];
  readonly delivery?: "tools" | "input";
  readonly fold?: boolean;
  readonly itemId?: boolean;
  readonly deferredDefinitions?: boolean;
  readonly nativeSearch?: boolean;
  readonly customTools?: boolean;
  readonly maxListed?: number;
  readonly declarationLabel?: string;
  readonly blankNamespace?: string;
}

/** Each event's parameters, once checked and with facts filled in. The table of events documents them. */
export interface Params {
  deny: object;
  drop: { warn?: boolean };
  setExposure: { exposure: Exposure; final?: boolean };
  pin: object;
  patch: Patch;
  warn: { message?: string };
  fail: { message?: string; code?: string; tool?: string };
  register: { tools: readonly string[]; exposure?: Exposure; first?: boolean; evicts?: readonly string[] };
  offer: {
    source: "mcp" | "extension" | "dynamic";
    sort?: boolean;
    searchSource?: string;
    connectorServer?: string;
  } & Partial<NamingRules>;
  shape: Shape;
  setSurface: { surface: Surface; on?: boolean; last?: boolean };
  append: { text?: string; section?: Section; maxBytes?: number };
  configure: Encoding;
  setFact: { value: Value };
  tally: { amount?: number };
  claim: { key: string; value?: string };
  charge: { amount: number; limit: number; reserve?: readonly number[]; maxAmount?: number; key?: string };
}
