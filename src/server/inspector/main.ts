import { api, ApiError, type Change, type Match, type Plan, type Policy } from "./api.js";
import { detailsOf } from "./details.js";
import { button, byId, bytes, el, fill } from "./dom.js";
import { examplesFor } from "./examples.js";
import { describeChange, SURFACES, surfacesOf, toolSections } from "./tools.js";

interface Trial {
  values?: Record<string, unknown>;
  deny?: string[];
}

const stepField = byId<HTMLTextAreaElement>("step");
const togglesField = byId<HTMLTextAreaElement>("toggles");
const exampleField = byId<HTMLSelectElement>("example");
const filterField = byId<HTMLInputElement>("filter");
const tokenField = byId<HTMLInputElement>("token");
const VALUE_FIELDS = ["toolMode", "webSearch"].map((id) => byId<HTMLSelectElement>(id));

let examples = new Map<string, object>();
let sources = new Map<string, unknown>();
let shown: { request: object; plan: Plan; changes: Change[] } | undefined;
let surface: string | undefined;
let selected: string | undefined;
/** Counts requests, so that a slow answer never replaces a later one. */
let latest = 0;

function parse(field: HTMLTextAreaElement): object {
  try {
    return JSON.parse(field.value.trim() || "{}") as object;
  } catch (error) {
    throw new Error(`The ${field.id} field is not valid JSON: ${(error as Error).message}`, { cause: error });
  }
}

/** Runs an action, and shows what goes wrong in place of the results. */
function attempt(action: () => Promise<void> | void): void {
  Promise.resolve()
    .then(action)
    .catch((error: Error) => {
      if (error instanceof ApiError && error.status === 401) byId("sign-in").hidden = false;
      fill(byId("error"), [error.message]);
      byId("results").hidden = byId("details").hidden = true;
    });
}

function renderTools(): void {
  if (!shown) return;
  const { plan, changes } = shown;
  const tile = (name: string): HTMLElement => {
    const count = plan.entries.filter((entry) => surfacesOf(entry).includes(name)).length;
    const pick = (): void => {
      surface = surface === name ? undefined : name;
      renderTools();
    };
    const element = button(`tile ${name}`, pick, el("b", "", String(count)), name);
    element.setAttribute("aria-pressed", String(surface === name));
    return element;
  };
  const { listed, offered } = plan.cost;
  fill(byId("tiles"), SURFACES.map(tile));
  fill(byId("cost"), [
    el("b", "", bytes(listed.bytes)),
    ` listed, of ${bytes(offered.bytes)} offered · about ${listed.tokens.toLocaleString("en-US")} tokens a request`,
  ]);
  const onSelect = ({ key }: { key: string }): void => {
    selected = key;
    renderTools();
    byId("tools").querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
    attempt(renderDetails);
  };
  fill(byId("tools"), toolSections(plan, { text: filterField.value, surface, selected, changes, onSelect }));
}

async function renderDetails(): Promise<void> {
  const [tool, request] = [selected, shown?.request];
  if (tool === undefined) return;
  const { explanation } = await api<{ explanation: { matches: Match[] } }>("v1/preview", tokenField.value, {
    ...request,
    tool,
  });
  if (tool !== selected || request !== shown?.request) return;
  const deny = (): void => editTrial((trial) => ({ ...trial, deny: [...(trial.deny ?? []), tool] }));
  const matches = explanation.matches.filter(({ key }) => key === tool);
  fill(
    byId("details"),
    matches.length > 0
      ? matches.flatMap((match) => detailsOf(match, sources, deny))
      : [el("p", "empty", "Pick a tool to see why it is where it is.")],
  );
}

async function loadPolicy(): Promise<void> {
  const policy = await api<Policy>("v1/policy", tokenField.value);
  const { rules } = await api<{ rules: { name: string; source: unknown }[] }>("v1/rules", tokenField.value);
  sources = new Map(rules.map(({ name, source }) => [name, source]));
  fill(byId("policy"), [
    ...policy.layers.map(({ name }) => el("span", "layer", name)),
    el("code", "", policy.revision),
  ]);
  fill(byId("stale"), [
    policy.lastError !== null && `A reload failed, and the last good policy is in force. ${policy.lastError.message}`,
  ]);
  if (examples.size > 0) return;
  examples = examplesFor(policy);
  fill(
    exampleField,
    [...examples.keys()].map((title) => new Option(title)),
  );
  if (stepField.value === "") stepField.value = JSON.stringify(examples.get(exampleField.value), null, 2);
}

async function replan(): Promise<void> {
  const turn = ++latest;
  await loadPolicy();
  const request = { step: parse(stepField), toggles: parse(togglesField) as Trial };
  const { plan, changes } = await api<{ plan: Plan; changes: Change[] }>("v1/preview", tokenField.value, request);
  if (turn !== latest) return;
  shown = { request, plan, changes };
  for (const field of VALUE_FIELDS) field.value = (request.toggles.values?.[field.id] as string | undefined) ?? "";
  const isTrying = Object.keys(request.toggles).length > 0;
  const items = changes.map((change) =>
    el("li", "", `${change.tool} `, el("span", `change ${change.direction}`, describeChange(change))),
  );
  fill(
    byId("changes"),
    isTrying ? (items.length > 0 ? items : [el("li", "", "These toggles change nothing for this step.")]) : [],
  );
  const idle = plan.denyMatches
    .filter(({ tools }) => tools.length === 0)
    .map(({ glob }) => `The deny "${glob}" matches no tool in this step.`);
  fill(
    byId("warnings"),
    [...idle, ...plan.warnings.map(({ message }) => message)].map((message) => el("li", "", message)),
  );
  fill(byId("error"), []);
  byId("results").hidden = byId("details").hidden = false;
  renderTools();
  await renderDetails();
}

function editTrial(edit: (trial: Trial) => Trial): void {
  attempt(() => {
    togglesField.value = JSON.stringify(edit(parse(togglesField)), null, 2);
    return replan();
  });
}

let typing: number | undefined;
for (const field of [stepField, togglesField, tokenField]) {
  field.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => attempt(replan), 300);
  });
}
for (const field of VALUE_FIELDS) {
  field.addEventListener("change", () =>
    editTrial((trial) => ({ ...trial, values: { ...trial.values, [field.id]: field.value || undefined } })),
  );
}
exampleField.addEventListener("change", () => {
  stepField.value = JSON.stringify(examples.get(exampleField.value), null, 2);
  attempt(replan);
});
filterField.addEventListener("input", renderTools);
byId("reset").addEventListener("click", () => {
  togglesField.value = "";
  attempt(replan);
});
attempt(replan);
