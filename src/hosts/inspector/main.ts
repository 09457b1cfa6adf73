// Each thing that a user does changes the state. The page, its link and its requests follow from that.
import { byId } from "./dom.js";
import { draw, TRIAL_VALUES } from "./draw.js";
import { readLink, writeLink } from "./link.js";
import { follow, replan, retry, signIn } from "./server.js";
import { editTrial, NO_CALL, onUpdate, select, setOwnStep, state, update } from "./state.js";
import { markRows, moveInList } from "./tools.js";

function onInput(id: string, take: (value: string, field: HTMLInputElement) => void): void {
  const field = byId<HTMLInputElement>(id);
  field.addEventListener("input", () => take(field.value, field));
}

function onSubmit(id: string, take: () => void): void {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    take();
  });
}

function closeDetails(): void {
  markRows(state.tool)?.focus();
  select("");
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
for (const key of ["arguments", "caller", "history"])
  onInput(key, (value) => update({ call: { ...state.call, [key]: value } }));
onInput("loaded", (_, { checked }) => update({ call: { ...state.call, asLoaded: checked } }));
onSubmit("call", () => update({ isCalling: true }));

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
addEventListener("hashchange", () => update({ ...readLink(), ...NO_CALL, edits: [] }));

onUpdate((before) => draw(state, before));
onUpdate((before) => writeLink(state, before));
onUpdate(replan);
update(readLink());
void follow();
