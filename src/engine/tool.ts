import type { Status } from "../policy/core-facts";
import { Level, type Fact } from "../policy/model";
import type { ToolSpec } from "../specs/tool-spec";
import type { WireName } from "../specs/wire-names";
import { SOURCES, type Exposure } from "../step/types";
import type { Action, Reason } from "./actions";
import type { Identity, Offer } from "./offers";
import type { Params, Patch } from "./params";
import type { ShapeChain } from "./shape-chain";

/** What rules change. A phase works on a copy, so the trace keeps the values that each decision was made on. */
export class ToolState {
  status: Status = "offered";
  exposedIn = "";
  final = false;
  pinned = false;
  taken = false;
  listed = false;
  searchable = false;
  nested = false;
  declared = false;
  last = false;
  patch: Patch | undefined = undefined;

  constructor(public exposure: Exposure) {}

  /** Written out, since this runs for each tool in each phase and a spread is several times slower. */
  copy(): ToolState {
    const next = new ToolState(this.exposure);
    next.status = this.status;
    next.exposedIn = this.exposedIn;
    next.final = this.final;
    next.pinned = this.pinned;
    next.taken = this.taken;
    next.listed = this.listed;
    next.searchable = this.searchable;
    next.nested = this.nested;
    next.declared = this.declared;
    next.last = this.last;
    next.patch = this.patch;
    return next;
  }
}

/** What one phase did to a tool. They form a list from the latest phase back. */
export interface Visit {
  readonly actions: readonly Action[];
  readonly before: Readonly<ToolState>;
  readonly previous: Visit | undefined;
}

/** The event that brought a tool in. */
export interface Entrance {
  readonly action: Action;
  readonly params: Partial<Params["register"] & Params["offer"]>;
}

/** What tool facts are read from. A server phase judges a subject that has only its server. */
export interface Subject {
  readonly index: number;
  readonly server: string;
  /** From 1. Tools with no server have 0. */
  readonly serverIndex: number;
  /** Subjects of one group agree on every fact that `isOfGroup`. */
  readonly group: number;
}

export function isOfGroup({ level, name }: Fact): boolean {
  return level <= Level.server || name === "tool.source" || name === "tool.generated";
}

const NO_PATCHES: Tool["patches"] = [];

/** One offered tool on its way through one plan. */
export class Tool implements Subject {
  readonly server: string;
  readonly group: number;
  /** Set once names are given out. No rule can read them earlier. */
  identity!: Identity;
  wire!: WireName;
  state: ToolState;
  reason: Reason;
  /** Set where the core, and no rule's event, settled its fate. */
  outcome: string | undefined = undefined;
  visit: Visit | undefined = undefined;
  shape: ShapeChain | undefined = undefined;
  /** Set once its schema is converted. */
  spec: ToolSpec | undefined = undefined;
  /** Each with the index of its phase. */
  patches: readonly { readonly turn: number; readonly patch: Patch }[] = NO_PATCHES;
  appended: readonly Params["append"][] | undefined = undefined;
  loadedOrder = 0;

  constructor(
    readonly offer: Offer,
    readonly entrance: Entrance,
    readonly index: number,
    readonly serverIndex: number,
  ) {
    this.server = offer.server;
    this.reason = entrance.action.reason;
    this.state = new ToolState(entrance.params.exposure ?? offer.exposure);
    this.group = serverIndex > 0 ? serverIndex : -1 - 2 * SOURCES.indexOf(offer.source) - Number(offer.generated);
  }

  /** A tool outside any plan, under its own name. */
  static alone(identity: Identity, action: Action): Tool {
    return Object.assign(new Tool(identity.offer, { action, params: {} }, 0, 0), { identity, wire: identity.wire });
  }

  /** Nothing has refused it. */
  get isAlive(): boolean {
    return this.state.status === "offered" || this.isRegistered;
  }

  get isRegistered(): boolean {
    return this.state.status === "registered";
  }

  /** Every name that an operator may have seen it under. */
  get aliases(): string[] {
    const { offer, wire, identity } = this;
    const { id, name, codeName, identifier } = identity.names;
    const onWire =
      wire.namespace === undefined || wire === identity.wire
        ? [wire.name]
        : [wire.name, `${wire.namespace}.${wire.name}`];
    return [...new Set([offer.key, id, name, offer.rawName, codeName, identifier, ...onWire, ...identity.unhashed])];
  }

  /** Records that these rules held for it, with the state that they saw. */
  beginVisit(actions: readonly Action[]): void {
    this.visit = { actions, before: this.state, previous: this.visit };
    this.state = this.state.copy();
  }

  /** From the first phase on. */
  get visits(): Visit[] {
    const visits: Visit[] = [];
    for (let visit = this.visit; visit; visit = visit.previous) visits.unshift(visit);
    return visits;
  }

  /** The tool as a phase saw it. */
  asOf({ before }: Visit): Tool {
    return Object.create(this, { state: { value: before } }) as Tool;
  }
}
