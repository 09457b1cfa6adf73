// What is in force: the toggles, what has failed to load, and the shadow's report.
import type { Policy, Scoped, ShadowReport, Switches } from "./answers.js";
import { el, number, type Child } from "./dom.js";

const MOST_ROWS = 50;

function some<T>(items: readonly T[], itemOf: (item: T) => Child[]): HTMLElement {
  const more = items.length > MOST_ROWS && el("li", "empty", `and ${number(items.length - MOST_ROWS)} more`);
  return el("ul", "lines", ...items.slice(0, MOST_ROWS).map((item) => el("li", "", ...itemOf(item))), more);
}

function linesOf(toggles: Switches): string[] {
  return [
    ...(["features", "values", "rules"] as const).flatMap((kind) =>
      Object.entries(toggles[kind] ?? {}).map(([name, value]) => `${kind}.${name} = ${JSON.stringify(value)}`),
    ),
    ...(["deny", "ask"] as const).flatMap((list) =>
      (toggles[list] ?? []).map((glob) => `${list} ${JSON.stringify(glob)}`),
    ),
  ];
}

function scopeText({ where = {}, percent, by, until, reason }: Scoped): string {
  const parts = [
    ...Object.entries(where).map(
      ([path, inside]) => `${path} is ${inside.map((each) => JSON.stringify(each)).join(" or ")}`,
    ),
    by !== undefined && `${percent}% by ${by}`,
    until !== undefined && `until ${until}`,
    reason,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param applied The names of the scoped entries that applied to the step, if it has a plan. */
export function togglesInForce({ toggles, runOut }: Policy, applied: readonly string[] | undefined): Child[] {
  const [lines, { scoped = [] }] = [linesOf(toggles), toggles];
  if (lines.length + scoped.length === 0) return [el("p", "empty", "None is set.")];
  const isApplied = ({ name }: Scoped): boolean => applied?.includes(name) ?? false;
  const stateOf = (entry: Scoped): Child => {
    if (isApplied(entry)) return el("span", "badge listed", "applies");
    return runOut.includes(entry.name)
      ? el("span", "badge", "run out")
      : applied && el("span", "badge", "not this step");
  };
  return [
    some(lines, (line) => [line]),
    some([...scoped.filter(isApplied), ...scoped.filter((entry) => !isApplied(entry))], (entry) => [
      el(
        "div",
        "scoped",
        el("b", "", entry.name),
        " ",
        stateOf(entry),
        el("p", "", scopeText(entry)),
        some(linesOf(entry), (line) => [line]),
      ),
    ]),
  ];
}

export function staleText({ lastError, catalogsError, warnings }: Policy): string {
  const parts = [
    lastError && `A reload failed, and the last good policy is in force. ${lastError.message}`,
    catalogsError && `A catalog failed to load, and its last good version is in use. ${catalogsError}`,
    ...warnings.map(({ file, message }) => `${file}: ${message}`),
  ];
  return parts.filter(Boolean).join("\n");
}

export function shadowReport(report: ShadowReport): Child[] {
  const { shadowRevision, plans, differing, errors, skipped, changes, otherChanges, failures, lastError } = report;
  const counts = `${number(differing)} of ${number(plans)} real plans differ. ${number(errors)} failed`;
  return [
    el("h2", "", "Shadow ", el("small", "", shadowRevision ?? "")),
    lastError !== null && el("p", "notice", `Its last good version is in use. ${lastError.message}`),
    el("p", "", `${counts}${skipped > 0 ? `, and ${number(skipped)} were skipped` : ""}.`),
    some(failures, ({ code, rule, count }) => [
      el("span", "change narrowed", code),
      ` ${rule ?? ""} ×${number(count)}`,
    ]),
    some([...changes, ...otherChanges], ({ tool, change, rule, count }) => [
      `${tool} `,
      el("span", `change ${change}`, change),
      el("span", "rule", `${rule} ×${number(count)}`),
    ]),
  ];
}
