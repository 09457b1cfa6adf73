// The page's single state object. Other modules read `state`, and change it only through `update`.
import type { InspectResponse, PolicyStatus, ShadowReport } from "./responses.js";

/** The part of the state that is saved in the page's URL. */
export interface LinkState {
  /** The title of the selected example step. Empty if the user's own step is selected. */
  readonly example: string;
  readonly ownStep: string;
  readonly toggles: string;
  readonly filter: string;
  /** The surface that the list is filtered by, such as "listed". Empty for all tools. */
  readonly tile: string;
  /** The key of the selected tool. Empty if no tool is selected. */
  readonly tool: string;
}

/** The fields of the "Try a call" form. */
export interface CallForm {
  readonly arguments: string;
  readonly caller: string;
  readonly history: string;
  readonly conversation: string;
  readonly asLoaded: boolean;
}

/** A change to one of the trial toggles. An undefined `value` removes the toggle. */
export interface TrialEdit {
  readonly section: "values" | "deny";
  readonly name: string;
  readonly value: unknown;
}

export interface InspectRequest {
  readonly step: string;
  readonly toggles: string;
  readonly edits: readonly TrialEdit[];
  readonly tool: string | undefined;
  readonly call: object | undefined;
  readonly conversation: string | undefined;
}

/** Why a request to the server failed. */
export interface RequestFailure {
  readonly kind: "noToken" | "wrongToken" | "down";
  readonly text: string;
}

export interface PageState extends LinkState {
  /** The bearer token. It stays in memory, and is never saved in the link or in storage. */
  readonly token: string;
  /** The user's earlier steps. Editing an example replaces the user's step, which is kept here. */
  readonly earlierSteps: readonly string[];
  /** Pending edits to `toggles`. The server applies them to the text, so that its comments are kept. */
  readonly edits: readonly TrialEdit[];
  readonly call: CallForm;
  readonly showsVerdict: boolean;
  readonly policy?: PolicyStatus;
  readonly shadow?: ShadowReport;
  /** The latest response, with its request. The tool list, the details and the verdict all come from this response. */
  readonly shown?: { readonly request: InspectRequest; readonly response: InspectResponse };
  /** True while a request for a plan is in progress. */
  readonly isPlanning: boolean;
  /** True while a poll is taking longer than expected. */
  readonly isPollSlow: boolean;
  readonly pollFailure?: RequestFailure;
  readonly planFailure?: RequestFailure;
}

export const EMPTY_LINK: LinkState = { example: "", ownStep: "", toggles: "", filter: "", tile: "", tool: "" };
export const EMPTY_CALL = {
  call: { arguments: "{}", caller: "model", history: "", conversation: "", asLoaded: true },
  showsVerdict: false,
};

export let state: PageState = {
  ...EMPTY_LINK,
  ...EMPTY_CALL,
  token: "",
  earlierSteps: [],
  edits: [],
  isPlanning: true,
  isPollSlow: false,
};

const listeners: ((before: PageState) => void)[] = [];

export function onUpdate(listener: (before: PageState) => void): void {
  listeners.push(listener);
}

export function update(change: Partial<PageState>): void {
  const before = state;
  state = { ...state, ...change };
  for (const listener of listeners) listener(before);
}

export function selectTool(tool: string): void {
  if (tool !== state.tool) update({ tool, ...EMPTY_CALL });
}

/** Sets the user's own step. The step that it replaces stays available in `earlierSteps`. */
export function setOwnStep(ownStep: string): void {
  const earlierSteps = [...new Set([...state.earlierSteps, state.ownStep])].filter((each) => each && each !== ownStep);
  update({ ownStep, earlierSteps, example: "" });
}

export function editTrial(edit: TrialEdit): void {
  const others = state.edits.filter(({ section, name }) => section !== edit.section || name !== edit.name);
  update({ edits: [...others, edit] });
}
