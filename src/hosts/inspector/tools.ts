// The tiles and the list of tools.
import type { Change, Entry, Plan } from "./answers.js";
import { button, bytes, el, fill, number, type Child } from "./dom.js";
import { select, update, type State } from "./state.js";

const SURFACES = ["listed", "searchable", "nested", "unreachable", "refused"];

export function surfacesOf(entry: Entry): string[] {
  const found = [
    entry.listed && "listed",
    entry.searchable && "searchable",
    entry.nestedAs !== null && "nested",
  ].filter((surface) => surface !== false);
  return found.length > 0 ? found : [entry.registered ? "unreachable" : "refused"];
}

/** A tool on several surfaces counts once, under the first. */
const tileOf = (entry: Entry): string => surfacesOf(entry)[0]!;

export const wireNameOf = ({ wireNamespace, wireName }: Entry): string =>
  wireNamespace === null ? wireName : `${wireNamespace}.${wireName}`;

export function badges(entry: Entry, isOffered = true): HTMLElement {
  if (!isOffered) return el("span", "badges", el("span", "badge", "not offered"));
  const label = (surface: string): string =>
    surface === "refused" && entry.denied ? "denied" : entry.exposure === "hidden" ? "hidden" : surface;
  return el("span", "badges", ...surfacesOf(entry).map((surface) => el("span", `badge ${surface}`, label(surface))));
}

export function changeMark({ direction, gained, lost, note }: Change): HTMLElement {
  const parts = [...gained.map((surface) => `+${surface}`), ...lost.map((surface) => `−${surface}`), note];
  return el("span", `change ${direction}`, parts.join(" ").trim());
}

export function tiles({ entries }: Plan, picked: string): Child[] {
  const tile = (name: string, label: string, members: readonly Entry[]): HTMLElement => {
    const also = members.filter((entry) => entry.nestedAs !== null && name !== "nested" && name !== "").length;
    const element = button(
      name === "" ? "total" : `tile ${name}`,
      `tile ${name}`,
      () => update({ tile: name === picked ? "" : name }),
      el("b", "", number(members.length)),
      label,
    );
    element.setAttribute("aria-pressed", String(name === picked));
    if (also > 0) element.append(el("small", "", also === members.length ? "all nested too" : "some nested too"));
    return element;
  };
  const under = (name: string): Entry[] => entries.filter((entry) => tileOf(entry) === name);
  return [
    ...SURFACES.map((name) => tile(name, name === "nested" ? "nested only" : name, under(name))),
    tile("", "in total", entries),
  ];
}

/** Each run between two stars is looked for once, so no pattern takes long. */
function globTest(glob: string): (name: string) => boolean {
  const runs = `^${glob.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", ".")}$`.split("*");
  const patterns = runs.map((run) => new RegExp(run, "gs"));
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
  const isGlobbed = /[*?]/.test(text) ? globTest(text) : () => false;
  return (entry) => {
    const { key, id, rawName, wireName, wireNamespace, nestedAs, description, reason } = entry;
    const joined = wireNamespace === null ? [] : [wireNameOf(entry), `${wireNamespace}__${wireName}`];
    const names = [key, id, rawName, wireName, nestedAs ?? "", ...joined].map((name) => name.toLowerCase());
    return (
      names.some(isGlobbed) || [...names, description, reason.rule].some((field) => field.toLowerCase().includes(text))
    );
  };
}

const shortName = ({ server, rawName, id }: Entry): string => (server ? rawName : id.replace(/^functions\./, ""));

function section(title: string, more: Child[], rows: readonly Child[]): Child {
  return rows.length > 0 && fill(el("section", "source"), [el("h3", "", title, ...more), ...rows]);
}

/** One section for each source, with the tools that pass the filters. */
export function toolSections(
  { entries, absent, cost }: Plan,
  changes: readonly Change[],
  { filter, tile }: State,
): Child[] {
  const largest = cost.entryBytes.reduce((most, size) => Math.max(most, size), 1);
  const changeOf = new Map(changes.map((change) => [change.tool, change]));
  const passes = filterFor(filter);

  const row = (kind: string, name: string, entry: Entry, ...cells: Child[]): HTMLElement => {
    const change = changeOf.get(entry.key);
    const title = el("span", "name", shortName(entry), change && changeMark(change));
    const element = button(`row ${kind}`, name, () => select(entry.key), title, ...cells);
    element.dataset.key = entry.key;
    return element;
  };
  const rows = new Map<string, HTMLElement[]>(cost.bySource.map(({ source, server }) => [`${source} ${server}`, []]));
  entries.forEach((entry, index) => {
    if ((tile !== "" && tileOf(entry) !== tile) || !passes(entry)) return;
    const [size, bar] = [cost.entryBytes[index]!, el("span", entry.listed ? "bar paid" : "bar")];
    bar.style.width = `${Math.max(2, (100 * size) / largest)}%`;
    const cells = [
      badges(entry),
      el("span", "rule", entry.reason.rule),
      el("span", "size", el("span", "track", bar), bytes(size)),
    ];
    rows
      .get(`${entry.source} ${entry.server}`)
      ?.push(row(`tool ${tileOf(entry)}`, `${entry.source} ${entry.key}`, entry, ...cells));
  });

  const sections = [
    ...cost.bySource.map(({ source, server, listed, offered }) => {
      const totals = `${listed.tools} of ${offered.tools} listed · ${bytes(listed.bytes)} of ${bytes(offered.bytes)}`;
      const more = [server !== "" && el("span", "kind", "MCP"), el("span", "totals", totals)];
      return section(server || source, more, rows.get(`${source} ${server}`)!);
    }),
    section(
      "Not offered",
      [el("span", "totals", "a pack defines these; they are not counted")],
      (tile === "" ? absent.filter(passes) : []).map((entry) =>
        row("absent", `absent ${entry.key}`, entry, badges(entry, false), el("span", "rule", entry.reason.rule)),
      ),
    ),
  ];
  return sections.some(Boolean) ? sections : [el("p", "empty", "No tool matches.")];
}

const rowsNow = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>("#tools .row")];

/** The list is one stop for the Tab key: the row that has the focus, or else the one that is picked, or the first. */
export function markRows(tool: string): HTMLElement | undefined {
  const rows = rowsNow();
  const picked = rows.find(({ dataset }) => dataset.key === tool);
  const stop = rows.find((row) => row === document.activeElement) ?? picked ?? rows[0];
  for (const row of rows) {
    const [pressed, index] = [String(row.dataset.key === tool), row === stop ? "0" : "-1"];
    if (row.ariaPressed !== pressed) row.ariaPressed = pressed;
    if (row.getAttribute("tabindex") !== index) row.setAttribute("tabindex", index);
  }
  return stop;
}

export function moveInList(event: KeyboardEvent): void {
  const rows = rowsNow();
  const at = rows.indexOf(event.target as HTMLElement);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: Infinity }[
    event.key
  ];
  if (to === undefined) return;
  event.preventDefault();
  rows[Math.max(0, Math.min(to, rows.length - 1))]?.focus();
}
