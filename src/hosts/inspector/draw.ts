// Draws the whole page from the state.
import type { Change, Plan } from "./answers.js";
import { detailsOf, parametersOf, verdictOf } from "./details.js";
import { byId, bytes, el, number, part, setValue, textPart, type Child } from "./dom.js";
import { examplesFor, stepOf } from "./examples.js";
import { fitsLink } from "./link.js";
import { shadowReport, staleText, togglesInForce } from "./policy.js";
import type { State } from "./state.js";
import { changeMark, markRows, tiles, toolSections } from "./tools.js";

export const TRIAL_VALUES = ["toolMode", "webSearch"];

const show = (id: string, isShown: unknown): void => void (byId(id).hidden = !isShown);

function drawStatus(state: State, before: State): void {
  const { policy, shown, isPlanning, isPollLate, token } = state;
  const trouble = state.trouble ?? state.planTrouble;
  const isBusy = isPollLate || (isPlanning && !state.trouble);
  const revision = shown?.answer.revision ?? policy?.revision;
  part("policy", [policy, revision], () => [
    ...(policy?.layers ?? []).map(({ name }) => el("span", "layer", name)),
    el("code", "", revision),
  ]);
  textPart("busy", isBusy ? "Waiting for the server…" : "");
  textPart("stale", policy && staleText(policy));
  byId("columns").ariaBusy = String(isBusy);
  byId("columns").classList.toggle("outdated", trouble !== undefined);

  const isDown = trouble?.kind === "down";
  show("down", isDown);
  textPart("down-text", isDown ? `${trouble.text}${shown ? " What is shown may be out of date." : ""}` : "");
  const isLocked = trouble && !isDown;
  show("sign-in", isLocked || token !== "");
  textPart("token-text", isLocked ? trouble.text : "");
  byId("token").ariaInvalid = String(trouble?.kind === "wrongToken");
  if (isLocked && state.trouble !== before.trouble) byId("token").focus();
}

function changeItems(changes: readonly Change[]): Child[] {
  const items = changes.map((change) =>
    el("li", "", `${change.tool ?? "The plan"} `, changeMark(change), el("span", "rule", change.rule)),
  );
  return items.length > 0 ? items : [el("li", "empty", "These toggles change nothing for this step.")];
}

function drawInputs(state: State): void {
  const { policy, shadow, shown, example, ownStep, earlierSteps, toggles, edits } = state;
  const hasOwn = ownStep !== "" || example === "";
  part("example", [policy, hasOwn, earlierSteps], () => [
    hasOwn && new Option("Your own step", ""),
    ...earlierSteps.map((_, at) => new Option(`Your earlier step ${at + 1}`, String(at))),
    ...[...(policy ? examplesFor(policy).keys() : [])].map((title) => new Option(title)),
  ]);
  setValue("example", example);
  setValue("step", stepOf(state));
  part("too-long", [example, ownStep], () => [
    example === "" && !fitsLink(state) && "This step is too long for a link.",
  ]);

  const answer = toggles.trim() === "" ? undefined : shown?.answer;
  setValue("toggles", toggles);
  for (const name of TRIAL_VALUES) {
    const { value } = edits.find((edit) => edit.name === name) ?? { value: answer?.trial?.value?.values?.[name] };
    setValue(name, typeof value === "string" ? value : "");
  }
  part("changes", [answer], () => (answer?.changes ? changeItems(answer.changes) : []));

  const applied = shown?.answer.plan?.scoped;
  part("in-force", [policy, applied], () => (policy ? togglesInForce(policy, applied) : []));
  part("shadow", [shadow, policy?.hasShadow], () => (shadow && policy?.hasShadow ? shadowReport(shadow) : []));
}

function warningsOf({ denyMatches, warnings }: Plan): string[] {
  const idle = denyMatches.filter(({ tools }) => tools.length === 0);
  return [
    ...idle.map(({ glob }) => `The deny "${glob}" matches no tool in this step.`),
    ...warnings.map(({ message }) => message),
  ];
}

function drawPlan(state: State): void {
  const { plan, changes = [], problem } = state.shown?.answer ?? {};
  textPart("error", problem);
  show("results", plan);
  setValue("filter", state.filter);
  part("tools", [plan, state.filter, state.tile], () => (plan ? toolSections(plan, changes, state) : []));
  if (!plan) return;
  const { listed, offered } = plan.cost;
  part("tiles", [plan, state.tile], () => tiles(plan, state.tile));
  part("cost", [plan], () => [
    el("b", "", bytes(listed.bytes)),
    ` listed, of ${bytes(offered.bytes)} offered · about ${number(listed.tokens)} tokens a request`,
  ]);
  textPart("applied", plan.scoped.length > 0 ? `Scoped toggles that applied: ${plan.scoped.join(", ")}` : "");
  part("warnings", [plan], () => warningsOf(plan).map((message) => el("li", "", message)));
  markRows(state.tool);
}

function drawDetails({ tool, shown, call, isCalling }: State): void {
  const isOpen = tool !== "" && shown?.answer.plan !== undefined;
  const details = shown?.question.tool === tool ? shown.answer.details : undefined;
  byId("columns").classList.toggle("picked", isOpen);
  show("no-tool", !isOpen);
  show("tool", isOpen);
  textPart("tool-title", tool);
  part("why", [details], () => (details ? detailsOf(details) : []));

  show(
    "call",
    details?.matches.some(({ offered }) => offered),
  );
  show(
    "loaded-field",
    details?.matches.some(({ searchable }) => searchable),
  );
  for (const key of ["arguments", "caller", "history"] as const) setValue(key, call[key]);
  byId<HTMLInputElement>("loaded").checked = call.asLoaded;
  part("parameters", [details], () => (details ? parametersOf(details) : []));
  part("verdict", [details, isCalling], () => (isCalling && details?.call ? verdictOf(details.call, details) : []));
}

export function draw(state: State, before: State): void {
  drawStatus(state, before);
  drawInputs(state);
  drawPlan(state);
  drawDetails(state);
  // On a narrow page the details take room from the list.
  if (state.tool !== before.tool) document.querySelector("#tools :focus")?.scrollIntoView({ block: "nearest" });
  if (state.tool !== before.tool) byId("details").scrollTop = 0;
  if (state.shown?.question.call && !before.shown?.question.call) byId("verdict").scrollIntoView({ block: "nearest" });
}
