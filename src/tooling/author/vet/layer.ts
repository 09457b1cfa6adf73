// Reads and writes the layer that `vet` generates: a rule file that denies every MCP tool that is new or has changed
// since it was vetted. The file is the only record of what was vetted.
import get from "lodash/get";
import isEqual from "lodash/isEqual";
import { formatProblem } from "../../../core/policy/documents";
import type { PreparedCatalog } from "../../../core/step/catalog";
import { allParts, fingerprintOf, instructionsHash } from "../../../core/tools/fingerprint";
import type { JsonDocument } from "../../../util/document";
import { InvalidPolicyError, SpecplanError } from "../../../util/errors";
import { isArray, isStringArray, type JsonObject } from "../../../util/json";
import { compareUtf8, quote } from "../../../util/text";

export interface VettedServer {
  /** The hash of the server's instructions. */
  readonly instructions: string;
  /** The fingerprint of each tool. */
  readonly tools: readonly string[];
  /** False if the fingerprints leave out `_meta`, icons and other fields that only a client reads. */
  readonly coversAllFields: boolean;
}

export type VettedServers = ReadonlyMap<string, VettedServer>;

export function vettedServerOf({ instructions, records, accessRecords }: PreparedCatalog): VettedServer {
  const tools = new Set(
    [...records, ...accessRecords].map(({ name, definition }) => fingerprintOf(name, definition, allParts)),
  );
  return { instructions: instructionsHash(instructions), tools: [...tools].sort(compareUtf8), coversAllFields: true };
}

const FULL_FINGERPRINT = "tool.fullFingerprint";
const fingerprintFactOf = ({ coversAllFields }: VettedServer): string =>
  coversAllFields ? FULL_FINGERPRINT : "tool.fingerprint";

const compare = (fact: string, operator: string, value: unknown): JsonObject => ({ fact, operator, value });
const deny = (name: string, description: string, ...all: JsonObject[]): JsonObject => ({
  name: `vetted/${name}`,
  description,
  conditions: { all },
  event: { type: "deny" },
});

function layerOf(servers: VettedServers): JsonObject {
  const names = [...servers.keys()].sort(compareUtf8);
  const serverRule = (name: string): JsonObject =>
    deny(
      `server/${name}`,
      "It is new, or it or its server's instructions have changed, since the server was vetted.",
      compare("tool.server", "equal", name),
      // A server that is down is planned with synthetic tools, which have no fingerprint.
      compare(fingerprintFactOf(servers.get(name)!), "notEqual", ""),
      {
        any: [
          compare("tool.serverFingerprint", "notEqual", servers.get(name)!.instructions),
          compare(fingerprintFactOf(servers.get(name)!), "notIn", servers.get(name)!.tools),
        ],
      },
    );
  return {
    formatVersion: 1,
    description:
      "Written by specplan vet. A line has a tool's name, and hashes of its description (d), input schema (i), output schema (o), annotations (a), _meta (m), icons (c) and other fields (x).",
    phase: "admission",
    rules: [
      deny(
        "new-server",
        "Its server has not been vetted.",
        compare("tool.source", "equal", "mcp"),
        compare("tool.server", "notIn", names),
      ),
      ...names.map(serverRule),
    ],
  };
}

export const layerText = (servers: VettedServers): string => `${JSON.stringify(layerOf(servers), null, 2)}\n`;

/** @throws SpecplanError if the file was edited by hand in a way that rewriting it would lose. */
export function readLayer(document: JsonDocument): VettedServers {
  const versionProblem = formatProblem(document.value);
  if (versionProblem) throw new InvalidPolicyError([document.diagnose(versionProblem)]);
  const rules: unknown = get(document.value, "rules");
  const servers = new Map<string, VettedServer>();
  for (const rule of isArray(rules) ? rules : []) {
    const [name, instructions, tools] = ["[0]", "[2].any[0]", "[2].any[1]"].map((path): unknown =>
      get(rule, `conditions.all${path}.value`),
    );
    const coversAllFields = get(rule, "conditions.all[1].fact") === FULL_FINGERPRINT;
    if (typeof name === "string" && typeof instructions === "string" && isStringArray(tools))
      servers.set(name, { instructions, tools, coversAllFields });
  }
  const withoutDescriptions = (layer: unknown): unknown =>
    JSON.parse(JSON.stringify(layer, (key, value: unknown) => (key === "description" ? undefined : value)));
  if (isEqual(withoutDescriptions(document.value), withoutDescriptions(layerOf(servers)))) return servers;
  throw new SpecplanError(
    "invalid_call",
    `${quote(document.file)} is not a layer as vet writes it, so it was left as it is. Keep your own rules in another file.`,
  );
}
