import type { Change, Entry, Plan } from "./api.js";
import { button, bytes, el, type Child } from "./dom.js";

export const SURFACES = ["listed", "searchable", "nested", "unreachable", "refused"];

export function surfacesOf(entry: Entry): string[] {
  const found = [
    entry.listed && "listed",
    entry.searchable && "searchable",
    entry.nestedAs !== null && "nested",
  ].filter((surface) => surface !== false);
  return found.length > 0 ? found : [entry.registered ? "unreachable" : "refused"];
}

export function badges(entry: Entry): HTMLElement {
  const label = (surface: string): string =>
    surface === "refused" && entry.denied ? "denied" : entry.exposure === "hidden" ? "hidden" : surface;
  return el("span", "badges", ...surfacesOf(entry).map((surface) => el("span", `badge ${surface}`, label(surface))));
}

export function describeChange({ gained, lost, note }: Change): string {
  return [...gained.map((surface) => `+${surface}`), ...lost.map((surface) => `−${surface}`), note].join(" ").trim();
}

export interface TableOptions {
  text: string;
  surface: string | undefined;
  selected: string | undefined;
  changes: readonly Change[];
  onSelect(entry: Entry): void;
}

/** One section for each source, with the tools that pass the filters. */
export function toolSections({ entries, cost }: Plan, options: TableOptions): Child[] {
  const largest = cost.entryBytes.reduce((most, size) => Math.max(most, size), 1);
  const changes = new Map(options.changes.map((change) => [change.tool, change]));
  const text = options.text.toLowerCase();
  const passes = (entry: Entry): boolean =>
    (!options.surface || surfacesOf(entry).includes(options.surface)) &&
    [entry.key, entry.id, entry.description, entry.reason.rule].some((field) => field.toLowerCase().includes(text));

  const row = (entry: Entry, size: number): HTMLElement => {
    const change = changes.get(entry.key);
    const bar = el("span", entry.listed ? "bar paid" : "bar");
    bar.style.width = `${Math.max(2, (100 * size) / largest)}%`;
    const element = button(
      `tool ${surfacesOf(entry)[0]}`,
      () => options.onSelect(entry),
      el(
        "span",
        "name",
        entry.server ? entry.rawName : entry.id.replace(/^functions\./, ""),
        !!change && el("span", `change ${change.direction}`, describeChange(change)),
      ),
      badges(entry),
      el("span", "rule", entry.reason.rule),
      el("span", "size", el("span", "track", bar), bytes(size)),
    );
    element.setAttribute("aria-pressed", String(entry.key === options.selected));
    return element;
  };

  const sections = cost.bySource.flatMap(({ source, server, listed, offered }) => {
    const rows = entries.flatMap((entry, index) =>
      entry.source === source && entry.server === server && passes(entry) ? [row(entry, cost.entryBytes[index]!)] : [],
    );
    const totals = `${listed.tools} of ${offered.tools} listed · ${bytes(listed.bytes)} of ${bytes(offered.bytes)}`;
    const heading = el(
      "h3",
      "",
      server || source,
      server !== "" && el("span", "kind", "MCP"),
      el("span", "totals", totals),
    );
    return rows.length > 0 ? [el("section", "source", heading, ...rows)] : [];
  });
  return sections.length > 0 ? sections : [el("p", "empty", "No tool matches.")];
}
