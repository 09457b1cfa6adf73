import { getOrInsert } from "../../../util/caches";
import type { DefinedTool } from "../../../core/engine";
import { firstState, isAlive, type Surface } from "../../../core/policy/events/tool-events";
import type { Rule, ToolDefinition } from "../../../core/policy/model";
import type { Caller, Source } from "../../../core/step/types";
import { always, either, flatMapCases, whenever, type Cases } from "../logic/cases";
import { and, FALSE, or, truth, type Bool } from "../logic/formula";
import { term, type Term } from "../texts/terms";
import type { Json, Text } from "../values/json";
import { has, type List } from "../values/lists";
import type { Unknowns } from "../values/unknowns";
import { Edits, type Params } from "./edits";
import type { SuppliedTool } from "./inputs";
import { SPELLINGS, type Name, type Spelling } from "./naming";
import { State } from "./state";

/** What a rule is asked about: the step, a server, a tool, or a call to one. */
export interface Target {
  /** Under two policies, it is the same for the same tool. */
  readonly id: string;
  readonly exists: Bool;
  /** Of a server, and of an MCP tool. */
  readonly supplier?: SuppliedTool;
  readonly tool?: Tool;
  readonly call?: { readonly caller: Caller; readonly arguments: Json; readonly history: Json };
}

/** A `register` or `offer` event, whose tools come in at the end of its phase. */
export interface Batch {
  readonly rule: Rule;
  readonly params: Params;
  readonly fires: Bool;
}

/** A tool as its source gives it, under the names that its batch gives it. */
export interface Origin {
  readonly id: string;
  readonly exists: Bool;
  readonly source: Source;
  readonly key: Text;
  readonly rawName: Term;
  readonly definition: Json;
  readonly parameters: List;
  readonly names: Cases<Name>;
  readonly isNamespaced: Bool;
  /** It is on the server that fronts apps. */
  readonly isOfApp: Bool;
  readonly supplied?: SuppliedTool;
  readonly defined?: ToolDefinition & { readonly alone: DefinedTool };
}

/** One offered tool on its way through the phases. */
export class Tool implements Target {
  readonly id: string;
  readonly exists: Bool;
  readonly supplier: SuppliedTool | undefined;
  readonly tool = this;
  readonly state: State;
  readonly edits: Edits;
  isTaken: Bool = FALSE;
  readonly #spellings = new Map<Spelling, Text>();

  constructor(
    readonly origin: Origin,
    readonly batch: Batch,
    unknowns: Unknowns,
  ) {
    this.id = origin.id;
    this.exists = and(origin.exists, batch.fires);
    this.supplier = origin.source === "mcp" ? origin.supplied : undefined;
    this.state = new State(firstState(origin.source, "direct"));
    this.edits = new Edits(origin.id, unknowns);
  }

  spelt(spelling: Spelling): Text {
    return getOrInsert(this.#spellings, spelling, () => flatMapCases(this.origin.names, SPELLINGS[spelling]));
  }

  has(status: "offered" | "registered" | "denied"): Bool {
    return and(
      this.exists,
      whenever(this.state.get("status"), (each) => each === status),
    );
  }

  get isAlive(): Bool {
    return and(this.exists, this.#isStillIn);
  }

  get #isStillIn(): Bool {
    return whenever(this.state.get("status"), (status) => isAlive({ status }));
  }

  flag(field: Surface | "pinned" | "isLoaded"): Bool {
    return whenever(this.state.get(field), Boolean);
  }

  /** As the finished plan has it. */
  isOn(surface: Surface): Bool {
    return and(
      this.has("registered"),
      this.flag(surface),
      truth(surface === "listed" || this.origin.source !== "hosted"),
    );
  }

  get isReachable(): Bool {
    return or(this.isOn("listed"), this.isOn("searchable"), this.isOn("nested"));
  }

  hasParameter(name: string): Bool {
    return or(has(this.origin.parameters, term(name)), this.edits.adds(name));
  }

  /** Leaves it out for a cause that the core finds. */
  refuse(when: Bool): void {
    this.state.set("status", either(and(when, this.#isStillIn), always("dropped"), this.state.get("status")));
  }
}
