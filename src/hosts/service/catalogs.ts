import { REVISION_LENGTH } from "../../core/policy/compile";
import type { PreparedCatalog } from "../../core/step/catalog";
import { checkCounts } from "../../core/step/context";
import type { Catalog } from "../../core/step/types";
import { Watched } from "../../runtime/planner/load/watched";
import type { Planner } from "../../runtime/planner/planner";
import { InvalidStepError } from "../../util/errors";
import { digest } from "../../util/hash";
import { isObject } from "../../util/json";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";

/** Returns an invalid catalog unchanged, so that planning reports the error with its path in the step. */
function tryPrepare(catalog: unknown, planner: Planner): unknown {
  try {
    return planner.prepareOnce(catalog as Catalog);
  } catch {
    return catalog;
  }
}

export interface NamedCatalog {
  readonly catalog: PreparedCatalog;
  /** The hash of the catalog file's text. */
  readonly hash: string;
}

/**
 * The catalogs from `--mcp`. A step can refer to one by name instead of including it: `{ "mcp": { "gh": "github" } }`.
 */
export class NamedCatalogs extends Watched<ReadonlyMap<string, NamedCatalog>> {
  get revision(): string {
    return digest(JSON.stringify([...this.current].map(([name, { hash }]) => [name, hash])), REVISION_LENGTH);
  }

  /** Returns the step with each catalog name replaced by its catalog, and each inline catalog prepared. */
  resolveIn(step: unknown, planner: Planner): unknown {
    if (!isObject(step) || !isObject(step.mcp)) return step;
    checkCounts(step);
    const servers = Object.entries(step.mcp).map(([server, given]) => {
      if (typeof given !== "string") return [server, tryPrepare(given, planner)];
      if (this.current.has(given)) return [server, this.current.get(given)!.catalog];
      const message = `This server has no catalog ${quote(given)}.`;
      throw new InvalidStepError([
        { code: "invalid_value", path: ["mcp", server], message, suggestion: suggest(given, this.current.keys()) },
      ]);
    });
    return { ...step, mcp: Object.fromEntries(servers) as object };
  }
}
