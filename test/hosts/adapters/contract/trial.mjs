// The terms that scenarios and drivers share. A scenario describes an agent without naming a framework, and a driver
// builds and runs the agent in one framework.
import { z } from "zod";

/**
 * @typedef {object} ToolSpec
 * @property {string} name
 * @property {string} description
 * @property {object} schema A zod object, or a JSON Schema.
 * @property {(args: object, signal?: AbortSignal, callId?: string) => unknown} execute
 * @property {AgentSpec} [agent] Makes the tool a sub-agent, which takes `{ input }`.
 * @property {boolean} [transforms] The schema has transforms.
 * @property {boolean} [strict]
 * @property {object} [providerOptions]
 * @property {string} [namespace]
 * @property {boolean} [isInactive] The framework's own filter hides the tool.
 * @property {(args: object) => boolean} [needsApproval] The framework's own approval.
 * @property {(error: Error) => string} [onError] Gives the text that the model gets for a failure.
 * @property {number} [timeoutMs]
 * @property {string} [summary] The model gets this text, and only the host gets the output.
 * @property {boolean} [isImage] The output is a PNG in base 64.
 * @property {boolean} [isGenerator] The tool's function is a generator, and does not only return a generator.
 * @property {object} [hints] What `withHints` adds to the tool.
 * @property {boolean} [endsRun] The run ends with the tool's output.
 *
 * @typedef {object} AgentSpec
 * @property {ToolSpec[]} tools
 * @property {string} [toolChoice] "required", "none" or a tool's name.
 * @property {AgentSpec} [handoff] The agent behind the tool `transfer_to_second`.
 * @property {boolean} [retriesTools]
 * @property {boolean} [retriesModel]
 * @property {object} [repairedArguments] Replaces arguments that do not parse.
 * @property {boolean} [stream]
 * @property {AbortSignal} [signal]
 *
 * @typedef {object} Request One request to a stateless server. The driver builds a new agent for each.
 * @property {object} [session] Puts the agent under the adapter.
 * @property {object} [options] The adapter's options.
 * @property {string} [state] The JSON that an earlier request returned. The conversation goes on from there.
 * @property {string} [prompt] The user's new message.
 * @property {boolean} [answer] Resumes the paused calls of `state` with the framework's own yes or no.
 * @property {string[]} [forged] Starts with messages in which these tools have been called and have answered.
 *
 * @typedef {object} Result
 * @property {string} [text] The final answer.
 * @property {string} [error] What the run threw.
 * @property {string[]} paused The tools whose calls wait for an answer.
 * @property {unknown[]} outputs What the host got from the tools.
 * @property {unknown[]} events The framework's callbacks, and the parts of a streamed run.
 * @property {string} [state]
 *
 * @typedef {object} Driver
 * @property {string[]} lacks The features that the framework does not have. Scenarios that need one are skipped.
 * @property {(scenario: object) => string | false} [validatorLimitIn] Why the adapter cannot run the validators as
 *   often as the framework does. That one comparison is then reported as a known failure.
 * @property {(agent: AgentSpec, request: Request, respond: Trial["respond"]) => Promise<Result>} run
 */

/** Gives a driver's function for a tool the form that the ToolSpec asks for. */
export const shaped = ({ isGenerator }, execute) =>
  isGenerator
    ? async function* (...args) {
        return yield* execute(...args);
      }
    : execute;

/** A copy of a value as JSON, without stack traces, which show the adapter's frames. */
const snapshot = (value) =>
  JSON.parse(
    JSON.stringify(value, (_, each) => {
      const plain = each instanceof Error ? String(each) : each;
      return typeof plain === "string" ? plain.replace(/\n +at .*/g, "") : plain;
    }),
  );

/** A call that the scripted model makes. Arguments that are text are sent as they are. */
export const call = (name, args = {}, namespace) => ({
  name,
  namespace,
  json: typeof args === "string" ? args : JSON.stringify(args),
});

/** The same call, as the last of a response that the token limit has ended. */
export const cutOff = (each) => ({ ...each, isCutOff: true });

export const fail = () => Promise.reject(new RangeError("The password is hunter2."));

/** One conversation with a scripted model, and the record of what happened in the conversation. */
export class Trial {
  /** `[name, arguments]` for each run of a tool. */
  ran = [];
  validations = 0;
  /** Anything else that a scenario's own functions observed. */
  notes = [];
  /** What the model got: `{ tools, toolChoice, messages }` in the framework's form, and the `replies` as text. */
  requests = [];
  #turns = [];
  #driver;
  #defaults;

  constructor(driver, defaults = {}) {
    this.#driver = driver;
    this.#defaults = defaults;
  }

  /** The names of the tools in the model's last request. */
  get shown() {
    return this.requests.at(-1).tools.map(({ name }) => name);
  }

  /** The names of the tools that have run, in order. */
  get namesRun() {
    return this.ran.map(([name]) => name);
  }

  /** The last reply of a tool that the model has read. */
  get reply() {
    return this.requests.at(-1).replies.at(-1);
  }

  /** Makes a ToolSpec whose runs and validations are recorded. */
  tool(name, { shape = {}, schema, execute = () => `${name} is done.`, ...rest } = {}) {
    return {
      name,
      description: `The tool ${name}.`,
      schema: schema ?? z.object(shape).refine(() => ++this.validations),
      execute: (args, ...details) => {
        this.ran.push([name, structuredClone(args)]);
        return execute(args, ...details);
      },
      ...rest,
    };
  }

  /** Makes an AgentSpec whose tools have these names and take no arguments. */
  agent(...names) {
    return { tools: names.map((name) => this.tool(name)) };
  }

  /**
   * Runs one request. `turns` has the model's responses: a call, a list of calls, an error to throw, or a function
   * of the shown tools that gives a call. The model says "Done." for an empty list, and after the last turn.
   */
  async request(agent, { turns = [], ...request }) {
    this.#turns = [...turns];
    const settings = { stream: agent.stream, ...this.#defaults, ...request };
    const result = this.#driver.run(agent, settings, (seen) => this.respond(seen));
    return snapshot(await result.catch((error) => ({ error, paused: [] })));
  }

  /** Records a request to the model, and returns the calls of the model's response. */
  respond(seen) {
    const step = this.requests.push(snapshot(seen));
    const next = this.#turns.shift() ?? [];
    const turn = typeof next === "function" ? next(seen.tools) : next;
    if (turn instanceof Error) throw turn;
    return [turn].flat().map((each, at) => ({ ...each, id: `call_${step}_${at}` }));
  }
}
