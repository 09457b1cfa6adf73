// Stacks the layers' declarations by name. Nothing is compiled yet: each declaration is still the JSON of its file.
import isEqual from "lodash/isEqual";
import { LimitExceededError } from "../../util/errors";
import { isObject, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { publicNames } from "./internal-names";
import { toolId, type Layer, type SourceLocation } from "./model";
import { fileAndLine, within, type DiagnosticReport } from "./report";
import { VALUE_PREFIX } from "./terms";
import { valueProblem, type TypeDeclaration } from "./values";

/** A declaration as its file has it, with its position. */
export interface RawDeclaration<T = JsonObject> {
  readonly body: T;
  readonly place: SourceLocation;
}

/** The kinds of declaration that a file gives as an object, by name. */
type KeyedKind = "fact" | "condition" | "tool";
/** The kinds of declaration that a file gives as a list, each item with a `name`. */
type ListedKind = "rule" | "invariant";

/** A layer's change to an earlier declaration. Locks and invariants are checked against these changes. */
export interface LayerChange {
  readonly kind: KeyedKind | ListedKind | "phase";
  readonly name: string;
  readonly verb: string;
  readonly place: SourceLocation;
  /** The declaration that was replaced or removed. */
  readonly before: RawDeclaration;
}

export const describeLayerChange = ({ verb, kind, name }: LayerChange): string => `${verb} the ${kind} ${quote(name)}`;

/** One name that a file declares, whether or not a later layer replaces the declaration. */
export interface NamedDeclaration extends RawDeclaration {
  readonly kind: "fact" | "value" | "condition" | "phase" | ListedKind;
  readonly name: string;
}

export interface MergedLayers {
  /** Values are here too, as `values.NAME`. */
  readonly fact: Map<string, RawDeclaration>;
  readonly condition: Map<string, RawDeclaration>;
  readonly tool: Map<string, RawDeclaration>;
  /** A rule with no phase of its own has its file's phase filled in. */
  readonly rule: Map<string, RawDeclaration>;
  readonly invariant: Map<string, RawDeclaration>;
  readonly phases: RawDeclaration[];
  readonly changes: LayerChange[];
  /** In the order of the layers. Tools are left out, since any layer may redefine a tool. */
  readonly declarations: NamedDeclaration[];
}

interface FileBody {
  phase?: string;
  disable?: string[];
  phases?: JsonObject[];
  rules?: JsonObject[];
  invariants?: JsonObject[];
  facts?: Record<string, JsonObject>;
  values?: JsonObject;
  conditions?: Record<string, JsonObject>;
  tools?: Record<string, JsonObject>;
}

class Merger {
  readonly merged: MergedLayers = {
    fact: new Map(),
    condition: new Map(),
    tool: new Map(),
    rule: new Map(),
    invariant: new Map(),
    phases: [],
    changes: [],
    declarations: [],
  };
  readonly #disabled = new Set<string>();

  constructor(private readonly report: DiagnosticReport) {}

  addLayer(layer: Layer): void {
    const files = layer.documents.map((document) => ({
      body: document.value as FileBody,
      place: { layer, document, path: [] },
    }));
    for (const file of files) this.#addFile(file);
    // A value may be set in one of a pack's files and declared in a later one.
    for (const { body, place } of files) {
      for (const [name, value] of Object.entries(body.values ?? {})) {
        if (!isObject(value)) this.#setValue(name, value, within(place, "values", name));
      }
    }
  }

  #addFile({ body, place }: RawDeclaration<FileBody>): void {
    const each = (
      key: "facts" | "values" | "conditions" | "tools",
      add: (name: string, written: RawDeclaration) => void,
    ): void => {
      for (const [name, item] of Object.entries(body[key] ?? {})) {
        if (isObject(item)) add(name, { body: item, place: within(place, key, name) });
      }
    };
    for (const kind of ["fact", "value", "condition"] as const)
      each(`${kind}s`, (name, written) => this.merged.declarations.push({ ...written, kind, name }));
    body.disable?.forEach((name, index) => this.#disable(name, within(place, "disable", index)));
    body.phases?.forEach((phase, index) => this.#addPhase({ body: phase, place: within(place, "phases", index) }));
    each("facts", (name, fact) => this.#declare("fact", name, fact));
    each("values", (name, value) => this.#declare("fact", VALUE_PREFIX + name, value));
    each("conditions", (name, condition) => this.#declare("condition", name, condition));
    each("tools", (name, tool) => this.#declare("tool", toolId(name), tool));
    body.rules?.forEach((rule, index) =>
      this.#addListed("rule", {
        body: { phase: body.phase, ...rule },
        place: within(place, "rules", index),
      }),
    );
    body.invariants?.forEach((invariant, index) =>
      this.#addListed("invariant", { body: invariant, place: within(place, "invariants", index) }),
    );
  }

  #declare(kind: KeyedKind, name: string, written: RawDeclaration): void {
    const before = this.merged[kind].get(name);
    if (before?.place.layer === written.place.layer && !isEqual(before.body, written.body)) {
      const message = `The ${kind} ${quote(name)} is declared differently at ${fileAndLine(before.place)}.`;
      return this.report.errorAtKey(written.place, "duplicate_declaration", message);
    }
    if (before) this.merged.changes.push({ kind, name, verb: "redeclares", place: written.place, before });
    this.merged[kind].set(name, written);
  }

  #setValue(name: string, value: unknown, place: SourceLocation): void {
    const before = this.merged.fact.get(VALUE_PREFIX + name);
    if (!before) {
      const known = [...this.merged.fact.keys()]
        .filter((fact) => fact.startsWith(VALUE_PREFIX))
        .map((fact) => fact.slice(VALUE_PREFIX.length));
      const message = `Unknown value ${quote(name)}. To declare one, give it a "type" and a "default".`;
      return this.report.errorAtKey(place, "unknown_value", message, suggest(name, known));
    }
    const problem =
      before.body.type === undefined ? undefined : valueProblem(value, before.body as unknown as TypeDeclaration);
    if (problem) return this.report.add(place, problem);
    this.merged.changes.push({ kind: "fact", name: VALUE_PREFIX + name, verb: "sets", place, before });
    this.merged.fact.set(VALUE_PREFIX + name, {
      body: { ...before.body, default: value },
      place: before.place,
    });
  }

  #addListed(kind: ListedKind, written: RawDeclaration): void {
    const all = this.merged[kind];
    const name = (written.body.name as string | undefined) ?? fileAndLine(written.place);
    const before = all.get(name);
    const place = within(written.place, "name");
    this.merged.declarations.push({ ...written, kind, name });
    if (before?.place.layer === place.layer) {
      this.report.error(
        place,
        "duplicate_rule",
        `The ${kind} ${quote(name)} is already defined at ${fileAndLine(before.place)}.`,
      );
      all.set(`${name} (${all.size})`, written);
      return;
    }
    if (before) this.merged.changes.push({ kind, name, verb: "replaces", place, before });
    all.delete(name);
    all.set(name, written);
    if (all.size > LIMITS.rules) throw new LimitExceededError("The policy", LIMITS.rules, `${kind}s`);
  }

  #disable(name: string, place: SourceLocation): void {
    const { merged } = this;
    const kind = merged.invariant.has(name) && !merged.rule.has(name) ? "invariant" : "rule";
    const before = merged[kind].get(name);
    if (before?.body.fixed) return this.report.error(place, "locked", `No layer can switch ${quote(name)} off.`);
    if (before) merged.changes.push({ kind, name, verb: "disables", place, before });
    else if (!this.#disabled.has(name)) return this.report.unknown(place, "rule", name, publicNames(merged.rule));
    merged[kind].delete(name);
    this.#disabled.add(name);
  }

  #addPhase(written: RawDeclaration): void {
    const { phases, changes } = this.merged;
    const { name, after, before } = written.body as Record<string, string | undefined>;
    if (name === undefined) return;
    this.merged.declarations.push({ ...written, kind: "phase", name });
    const indexOf = (wanted: string): number => phases.findIndex((phase) => phase.body.name === wanted);
    let position = indexOf(name);
    if (position < 0) position = phases.length;
    else
      changes.push({
        kind: "phase",
        name,
        verb: "redeclares",
        place: written.place,
        before: phases.splice(position, 1)[0]!,
      });

    const anchor = after ?? before;
    if (after !== undefined && before !== undefined) {
      this.report.error(written.place, "invalid_phase", 'Give "after" or "before", not both.');
    } else if (anchor !== undefined && indexOf(anchor) < 0) {
      const known = publicNames(new Map(phases.map((phase) => [phase.body.name as string, phase])));
      this.report.unknown(within(written.place, after === undefined ? "before" : "after"), "phase", anchor, known);
    } else if (anchor !== undefined) {
      position = indexOf(anchor) + (after === undefined ? 0 : 1);
    }
    phases.splice(position, 0, written);
  }
}

/** Stacks the layers from left to right. */
export function mergeLayers(layers: readonly Layer[], report: DiagnosticReport): MergedLayers {
  const merger = new Merger(report);
  for (const layer of layers) merger.addLayer(layer);
  return merger.merged;
}
