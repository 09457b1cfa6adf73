// The tool list, and the tiles above it, which count the tools on each surface and filter the list.
import { button, formatBytes, el, fill, formatNumber, type DomChild } from "./dom.js";
import type { TrialChange, Entry, InspectedPlan } from "./responses.js";
import { selectTool, update, type PageState } from "./state.js";

const SURFACES = ["listed", "searchable", "nested", "unreachable", "refused"];

export function surfacesOf(entry: Entry): string[] {
  const surfaces = [
    entry.listed && "listed",
    entry.searchable && "searchable",
    entry.nestedAs !== null && "nested",
  ].filter((surface) => surface !== false);
  return surfaces.length > 0 ? surfaces : [entry.registered ? "unreachable" : "refused"];
}

/** A tool that is on several surfaces is counted only in the tile of its first surface. */
const tileOf = (entry: Entry): string => surfacesOf(entry)[0]!;

export const wireNameOf = ({ wireNamespace, wireName }: Entry): string =>
  wireNamespace === null ? wireName : `${wireNamespace}.${wireName}`;

export function badges(entry: Entry, isOffered = true): HTMLElement {
  if (!isOffered) return el("span", "badges", el("span", "badge", "not offered"));
  const label = (surface: string): string =>
    surface === "refused" && entry.denied ? "denied" : entry.exposure === "hidden" ? "hidden" : surface;
  return el("span", "badges", ...surfacesOf(entry).map((surface) => el("span", `badge ${surface}`, label(surface))));
}

export function changeMark({ direction, gained, lost, note }: TrialChange): HTMLElement {
  const parts = [...gained.map((surface) => `+${surface}`), ...lost.map((surface) => `−${surface}`), note];
  return el("span", `change ${direction}`, parts.join(" ").trim());
}

export function tiles({ entries }: InspectedPlan, selected: string): DomChild[] {
  const tile = (name: string, label: string, members: readonly Entry[]): HTMLElement => {
    const alsoNested = members.filter((entry) => entry.nestedAs !== null && name !== "nested" && name !== "").length;
    const element = button(
      name === "" ? "total" : `tile ${name}`,
      `tile ${name}`,
      () => update({ tile: name === selected ? "" : name }),
      el("b", "", formatNumber(members.length)),
      label,
    );
    element.setAttribute("aria-pressed", String(name === selected));
    if (alsoNested > 0)
      element.append(el("small", "", alsoNested === members.length ? "all nested too" : "some nested too"));
    return element;
  };
  const entriesIn = (name: string): Entry[] => entries.filter((entry) => tileOf(entry) === name);
  return [
    ...SURFACES.map((name) => tile(name, name === "nested" ? "nested only" : name, entriesIn(name))),
    tile("", "in total", entries),
  ];
}

/** Searches once for each segment between stars, with no backtracking, so that no glob can be slow. */
function globMatcher(glob: string): (name: string) => boolean {
  const segments = `^${glob.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", ".")}$`.split("*");
  const patterns = segments.map((segment) => new RegExp(segment, "gs"));
  return (name) => {
    let from = 0;
    return patterns.every((pattern) => {
      pattern.lastIndex = from;
      const isFound = pattern.test(name);
      from = pattern.lastIndex;
      return isFound;
    });
  };
}

function filterFor(typed: string): (entry: Entry) => boolean {
  const text = typed.trim().toLowerCase();
  const matchesGlob = /[*?]/.test(text) ? globMatcher(text) : () => false;
  return (entry) => {
    const { key, id, rawName, wireName, wireNamespace, nestedAs, description, reason } = entry;
    const joined = wireNamespace === null ? [] : [wireNameOf(entry), `${wireNamespace}__${wireName}`];
    const names = [key, id, rawName, wireName, nestedAs ?? "", ...joined].map((name) => name.toLowerCase());
    return (
      names.some(matchesGlob) ||
      [...names, description, reason.rule].some((field) => field.toLowerCase().includes(text))
    );
  };
}

const shortName = ({ server, rawName, id }: Entry): string => (server ? rawName : id.replace(/^functions\./, ""));

function section(title: string, headingExtras: DomChild[], rows: readonly DomChild[]): DomChild {
  return rows.length > 0 && fill(el("section", "source"), [el("h3", "", title, ...headingExtras), ...rows]);
}

/** Returns one section for each source of tools, with the tools that pass the filters. */
export function toolSections(
  { entries, absent, cost }: InspectedPlan,
  changes: readonly TrialChange[],
  { filter, tile }: PageState,
): DomChild[] {
  const largest = cost.entryBytes.reduce((max, size) => Math.max(max, size), 1);
  const changeOf = new Map(changes.map((change) => [change.tool, change]));
  const passes = filterFor(filter);

  const row = (kind: string, name: string, entry: Entry, ...columns: DomChild[]): HTMLElement => {
    const change = changeOf.get(entry.key);
    const title = el("span", "name", shortName(entry), change && changeMark(change));
    const element = button(`row ${kind}`, name, () => selectTool(entry.key), title, ...columns);
    element.dataset.key = entry.key;
    return element;
  };
  const rows = new Map<string, HTMLElement[]>(cost.bySource.map(({ source, server }) => [`${source} ${server}`, []]));
  entries.forEach((entry, index) => {
    if ((tile !== "" && tileOf(entry) !== tile) || !passes(entry)) return;
    const [size, bar] = [cost.entryBytes[index]!, el("span", entry.listed ? "bar in-request" : "bar")];
    bar.style.width = `${Math.max(2, (100 * size) / largest)}%`;
    const columns = [
      badges(entry),
      el("span", "rule", entry.reason.rule),
      el("span", "size", el("span", "track", bar), formatBytes(size)),
    ];
    rows
      .get(`${entry.source} ${entry.server}`)
      ?.push(row(`tool ${tileOf(entry)}`, `${entry.source} ${entry.key}`, entry, ...columns));
  });

  const sections = [
    ...cost.bySource.map(({ source, server, listed, offered }) => {
      const totals = `${listed.tools} of ${offered.tools} listed · ${formatBytes(listed.bytes)} of ${formatBytes(offered.bytes)}`;
      const headingExtras = [server !== "" && el("span", "kind", "MCP"), el("span", "totals", totals)];
      return section(server || source, headingExtras, rows.get(`${source} ${server}`)!);
    }),
    section(
      "Not offered",
      [el("span", "totals", "defined by a pack, and not included in the counts")],
      (tile === "" ? absent.filter(passes) : []).map((entry) =>
        row("absent", `absent ${entry.key}`, entry, badges(entry, false), el("span", "rule", entry.reason.rule)),
      ),
    ),
  ];
  return sections.some(Boolean) ? sections : [el("p", "empty", "No tool matches.")];
}

const currentRows = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>("#tools .row")];

/**
 * Marks the selected row, and makes the list a single Tab stop (a roving tabindex). The stop is the focused row, or
 * else the selected row, or else the first. Returns that row.
 */
export function markRows(tool: string): HTMLElement | undefined {
  const rows = currentRows();
  const selected = rows.find(({ dataset }) => dataset.key === tool);
  const tabStop = rows.find((row) => row === document.activeElement) ?? selected ?? rows[0];
  for (const row of rows) {
    const [pressed, index] = [String(row.dataset.key === tool), row === tabStop ? "0" : "-1"];
    if (row.ariaPressed !== pressed) row.ariaPressed = pressed;
    if (row.getAttribute("tabindex") !== index) row.setAttribute("tabindex", index);
  }
  return tabStop;
}

export function moveInList(event: KeyboardEvent): void {
  const rows = currentRows();
  const at = rows.indexOf(event.target as HTMLElement);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: Infinity }[
    event.key
  ];
  if (to === undefined) return;
  event.preventDefault();
  rows[Math.max(0, Math.min(to, rows.length - 1))]?.focus();
}
