// The page's one state. All else reads it, and changes it through `update`.
import type { Inspection, Policy, ShadowReport } from "./answers.js";

/** What a link holds. */
export interface Link {
  /** The title of the example that is the step. It is empty where the step is the user's own. */
  readonly example: string;
  readonly ownStep: string;
  readonly toggles: string;
  readonly filter: string;
  readonly tile: string;
  /** A key. */
  readonly tool: string;
}

export interface Call {
  readonly arguments: string;
  readonly caller: string;
  readonly history: string;
  readonly asLoaded: boolean;
}

/** An undefined `value` removes it. */
export interface Edit {
  readonly section: "values" | "deny";
  readonly name: string;
  readonly value: unknown;
}

export interface Question {
  readonly step: string;
  readonly toggles: string;
  readonly edits: readonly Edit[];
  readonly tool: string | undefined;
  readonly call: object | undefined;
}

/** Why the server gives no answers. */
export interface Trouble {
  readonly kind: "noToken" | "wrongToken" | "down";
  readonly text: string;
}

export interface State extends Link {
  /** It is never stored. */
  readonly token: string;
  /** Own steps that an edited example has replaced. */
  readonly earlierSteps: readonly string[];
  /** The server makes these in the trial's text, which keeps its comments. */
  readonly edits: readonly Edit[];
  readonly call: Call;
  readonly isCalling: boolean;
  readonly policy?: Policy;
  readonly shadow?: ShadowReport;
  /** The newest answer. The list, the details and the verdict all come from it. */
  readonly shown?: { readonly question: Question; readonly answer: Inspection };
  /** What the page waits for. */
  readonly isPlanning: boolean;
  readonly isPollLate: boolean;
  /** Of the last poll, and of the last plan. */
  readonly trouble?: Trouble;
  readonly planTrouble?: Trouble;
}

export const NO_LINK: Link = { example: "", ownStep: "", toggles: "", filter: "", tile: "", tool: "" };
export const NO_CALL = { call: { arguments: "{}", caller: "model", history: "", asLoaded: true }, isCalling: false };

export let state: State = {
  ...NO_LINK,
  ...NO_CALL,
  token: "",
  earlierSteps: [],
  edits: [],
  isPlanning: true,
  isPollLate: false,
};

const listeners: ((before: State) => void)[] = [];

export function onUpdate(listener: (before: State) => void): void {
  listeners.push(listener);
}

export function update(change: Partial<State>): void {
  const before = state;
  state = { ...state, ...change };
  for (const listener of listeners) listener(before);
}

export function select(tool: string): void {
  if (tool !== state.tool) update({ tool, ...NO_CALL });
}

/** The step that it replaces can be picked again. */
export function setOwnStep(ownStep: string): void {
  const earlierSteps = [...new Set([...state.earlierSteps, state.ownStep])].filter((each) => each && each !== ownStep);
  update({ ownStep, earlierSteps, example: "" });
}

export function editTrial(edit: Edit): void {
  const others = state.edits.filter(({ section, name }) => section !== edit.section || name !== edit.name);
  update({ edits: [...others, edit] });
}
