import { PolicyStore } from "../../runtime/planner/load/policy-store";
import { markdownTable } from "../../tooling/author/markdown";
import { referenceOf, tablesOf, type ReferenceTable } from "../../tooling/author/reference";
import { printable, quote } from "../../util/text";
import { EXIT, note, print, printJson, type ExitCode } from "../output";
import { authorStack, type PolicyOptions } from "../stack";

export interface FactsOptions extends PolicyOptions {
  readonly format: "text" | "markdown" | "json";
}

/** The rows are too wide for a terminal table, so each prints as a name with its details, and its meaning below. */
function asText({ title, header, rows }: ReferenceTable): string {
  const lines = rows.flatMap(([name, ...rest]) => {
    const details = rest
      .slice(0, -1)
      .flatMap((cell, index) => (cell ? [`${header[index + 1]!.toLowerCase()} ${cell}`] : []));
    return [`  ${name}   ${details.join("; ")}`.trimEnd(), ...(rest.at(-1) ? [`      ${rest.at(-1)}`] : [])];
  });
  return [title.toUpperCase(), ...lines].map(printable).join("\n");
}

export function facts(filter: string | undefined, options: FactsOptions): ExitCode {
  const { policy, toggles } = new PolicyStore(authorStack([], options), options.toggles ?? []).snapshot;
  const reference = referenceOf(policy);
  const values = reference.values.map((value) =>
    Object.hasOwn(toggles.values, value.name)
      ? { ...value, description: `${value.description} A toggle sets it to ${quote(toggles.values[value.name])}.` }
      : value,
  );
  if (options.format === "json") {
    printJson({ ...reference, values });
    return EXIT.ok;
  }
  const matchesFilter = ([name]: readonly string[]): boolean =>
    name!.toLowerCase().includes(filter?.toLowerCase() ?? "");
  const tables = tablesOf({ ...reference, values })
    .map((table) => ({ ...table, rows: table.rows.filter(matchesFilter) }))
    .filter(({ rows }) => rows.length > 0);
  if (tables.length === 0) note(`No name contains ${quote(filter)}.`);
  else
    print(
      tables
        .map((table) =>
          options.format === "markdown" ? `## ${table.title}\n\n${markdownTable(table)}` : asText(table),
        )
        .join("\n\n"),
    );
  return tables.length === 0 ? EXIT.finding : EXIT.ok;
}
