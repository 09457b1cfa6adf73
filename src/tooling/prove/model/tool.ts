import type { DefinedTool } from "../../../core/engine";
import { initialToolState, isAlive, type Surface } from "../../../core/policy/events/tool-events";
import type { Rule, ToolDefinition } from "../../../core/policy/model";
import type { Caller, Source } from "../../../core/step/types";
import { getOrInsert } from "../../../util/caches";
import { always, either, flatMapCases, whenever, type Cases } from "../logic/cases";
import { and, FALSE, or, bool, type Bool } from "../logic/formula";
import { term, type StringTerm } from "../strings/terms";
import type { SymbolicJson, SymbolicString } from "../values/json";
import { has, type SymbolicList } from "../values/lists";
import type { VariablePool } from "../values/variables";
import { SymbolicEdits, type SymbolicParams } from "./edits";
import type { SuppliedTool } from "./inputs";
import { NAME_FORMS, type SymbolicName, type NameForm } from "./naming";
import { SymbolicToolState } from "./state";

/** What a rule is evaluated for: the step, a server, a tool or a call. */
export interface SymbolicTarget {
  /** The same tool has the same id under both policies of a diff. */
  readonly id: string;
  readonly exists: Bool;
  /** Set for a server and for an MCP tool: the symbolic input that it comes from. */
  readonly suppliedMcp?: SuppliedTool;
  readonly tool?: SymbolicTool;
  readonly call?: {
    readonly caller: Caller;
    readonly arguments: SymbolicJson;
    readonly keys: SymbolicList;
    readonly calledTools: SymbolicJson;
    /** The labels that are certain. */
    readonly labels: SymbolicJson;
    /** Set where a locked rule judges the call by the action that its own stack gives. */
    readonly lock?: Rule;
    /** Set in the result phase. */
    readonly result?: SymbolicJson;
  };
  /** The same call, as if each label in doubt were certain. */
  readonly withAllLabels?: SymbolicTarget;
}

/** One `register` or `offer` event. Its tools are registered at the end of the phase. */
export interface SymbolicBatch {
  readonly rule: Rule;
  readonly params: SymbolicParams;
  readonly fires: Bool;
}

/** A tool as its source supplies it, with the names that its batch gives it. */
export interface SymbolicOrigin {
  readonly id: string;
  readonly exists: Bool;
  readonly source: Source;
  readonly key: SymbolicString;
  readonly rawName: StringTerm;
  readonly definition: SymbolicJson;
  readonly parameters: SymbolicList;
  readonly names: Cases<SymbolicName>;
  readonly isNamespaced: Bool;
  /** The tool is on the server that fronts apps. */
  readonly isOfApp: Bool;
  readonly supplied?: SuppliedTool;
  readonly defined?: ToolDefinition & { readonly alone: DefinedTool };
}

/** One tracked tool, with its state as it goes through the phases. */
export class SymbolicTool implements SymbolicTarget {
  readonly id: string;
  readonly exists: Bool;
  readonly suppliedMcp: SuppliedTool | undefined;
  readonly tool = this;
  readonly state: SymbolicToolState;
  readonly edits: SymbolicEdits;
  /** The rules with `setAction`, in order. Only a tool that stays in the plan is called, so `holds` is enough. */
  readonly actionSetters: { readonly rule: Rule; readonly holds: Bool }[] = [];
  isTaken: Bool = FALSE;
  readonly #nameForms = new Map<NameForm, SymbolicString>();

  constructor(
    readonly origin: SymbolicOrigin,
    readonly batch: SymbolicBatch,
    variables: VariablePool,
  ) {
    this.id = origin.id;
    this.exists = and(origin.exists, batch.fires);
    this.suppliedMcp = origin.source === "mcp" ? origin.supplied : undefined;
    this.state = new SymbolicToolState(initialToolState(origin.source, "direct"));
    this.edits = new SymbolicEdits(origin.id, variables);
  }

  nameAs(form: NameForm): SymbolicString {
    return getOrInsert(this.#nameForms, form, () => flatMapCases(this.origin.names, NAME_FORMS[form]));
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

  /** Whether the finished plan has the tool on this surface. */
  isOn(surface: Surface): Bool {
    return and(
      this.has("registered"),
      this.flag(surface),
      bool(surface === "listed" || this.origin.source !== "hosted"),
    );
  }

  get isReachable(): Bool {
    return or(this.isOn("listed"), this.isOn("searchable"), this.isOn("nested"));
  }

  hasParameter(name: string): Bool {
    return or(has(this.origin.parameters, term(name)), this.edits.adds(name));
  }

  /** Drops the tool under this condition, for a reason that comes from the engine and not from a rule. */
  refuse(when: Bool): void {
    this.state.set("status", either(and(when, this.#isStillIn), always("dropped"), this.state.get("status")));
  }
}
