// The inspector's entry point. Each user action only updates the state. Listeners then render the page, update the link
// and send requests.
import { byId } from "./dom.js";
import { readLink, writeLink } from "./link.js";
import { render, TRIAL_VALUES } from "./render.js";
import { editTrial, EMPTY_CALL, onUpdate, selectTool, setOwnStep, state, update } from "./state.js";
import { pollPolicy, replan, retry, signIn } from "./sync.js";
import { markRows, moveInList } from "./tools.js";

function onInput(id: string, handle: (value: string, field: HTMLInputElement) => void): void {
  const field = byId<HTMLInputElement>(id);
  field.addEventListener("input", () => handle(field.value, field));
}

function onSubmit(id: string, handle: () => void): void {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

function closeDetails(): void {
  markRows(state.tool)?.focus();
  selectTool("");
}

onInput("token", signIn);
onSubmit("sign-in", retry);
onInput("example", (picked) =>
  /^\d+$/.test(picked) ? setOwnStep(state.earlierSteps[Number(picked)]!) : update({ example: picked }),
);
onInput("step", (ownStep) => (state.example === "" ? update({ ownStep }) : setOwnStep(ownStep)));
onInput("toggles", (toggles) => update({ toggles, edits: [] }));
for (const name of TRIAL_VALUES)
  onInput(name, (value) => editTrial({ section: "values", name, value: value || undefined }));
onInput("filter", (filter) => update({ filter }));
for (const key of ["arguments", "caller", "history", "conversation"])
  onInput(key, (value) => update({ call: { ...state.call, [key]: value } }));
onInput("loaded", (_, { checked }) => update({ call: { ...state.call, asLoaded: checked } }));
onSubmit("call", () => update({ showsVerdict: true }));

byId("reset").addEventListener("click", () => update({ toggles: "", edits: [] }));
byId("retry").addEventListener("click", retry);
byId("close").addEventListener("click", closeDetails);
byId("skip").addEventListener("click", () => byId("filter").focus());
byId("tools").addEventListener("keydown", moveInList);
byId("tools").addEventListener("focusin", () => markRows(state.tool));
byId("filter").addEventListener("keydown", (event) => event.key === "ArrowDown" && moveInList(event));
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && state.tool !== "" && (target as Element).closest("#details, #tools")) closeDetails();
});
addEventListener("hashchange", () => update({ ...readLink(), ...EMPTY_CALL, edits: [] }));

onUpdate((before) => render(state, before));
onUpdate((before) => writeLink(state, before));
onUpdate(replan);
update(readLink());
void pollPolicy();
