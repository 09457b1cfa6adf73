// An MCP server on stdio with the tools, resources, prompts and questions that the conformance suite asks for by name.
// It speaks only the revisions before 2026-07-28, or with --modern only that revision. Each question is written as an
// `input_required` result, which the SDK turns into a request of its own for an older client.
import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  Server,
} from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const STRING = { type: "string" };
const IMAGE = { type: "image", mimeType: "image/png", data: "AAAA" };
const text = (value) => ({ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) });
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "A note." } });
const result = (...content) => ({ content });
const prompt = (...blocks) => ({ messages: blocks.map((content) => ({ role: "user", content })) });
const invalid = (message) => new ProtocolError(ProtocolErrorCode.InvalidParams, message);

const form = (message, properties) => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const sampling = (words) => ({
  method: "sampling/createMessage",
  params: { ...prompt(text(words)), maxTokens: 100 },
});
const ROOTS = { method: "roots/list", params: {} };
const NAME_FORM = form("Who are you?", { name: STRING });
const CONFIRM_FORM = form("Go on?", { ok: { type: "boolean" } });

/** Asks the questions until all have an answer, and then gives the answers to `finish`. */
function ask(request, inputRequests, { state, finish = (answers) => result(text(answers)) } = {}) {
  const answers = request.inputResponses ?? {};
  if (!Object.keys(inputRequests).every((key) => answers[key]))
    return { resultType: "input_required", inputRequests, ...(state && { requestState: state }) };
  if (request.requestState() !== state) throw invalid("This is not the state that was sent.");
  return finish(answers);
}

function askTwice(request) {
  const second = () => ask(request, { step2: form("Which colour?", { color: STRING }) }, { state: "second" });
  if (request.requestState() === "second") return second();
  return ask(request, { step1: NAME_FORM }, { state: "first", finish: second });
}

function askWhatIsDeclared(request) {
  const declared = request.envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? {};
  return ask(request, {
    ...(declared.elicitation && { user_name: NAME_FORM }),
    ...(declared.sampling && { greeting: sampling("Say hello.") }),
  });
}

async function inThreeSteps(step) {
  for (const turn of [0, 1, 2]) await Promise.all([step(turn), sleep(20)]);
  return result(text("Done."));
}

function reportProgress({ _meta, notify }, turn) {
  const params = { progressToken: _meta?.progressToken, progress: turn * 50, total: 100 };
  return params.progressToken !== undefined && notify({ method: "notifications/progress", params });
}

const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const FIELDS_WITH_DEFAULTS = {
  name: { type: "string", default: "John Doe" },
  age: { type: "integer", default: 30 },
  score: { type: "number", default: 95.5 },
  status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
  verified: { type: "boolean", default: true },
};
const CHOICE_FIELDS = {
  untitledSingle: { type: "string", enum: ["option1", "option2", "option3"] },
  titledSingle: { type: "string", oneOf: titled("value1", "value2", "value3") },
  legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
  untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2", "option3"] } },
  titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
};

/** Each handler gets the request, its arguments and the server. */
const TOOLS = {
  test_simple_text: () => result(text("Plain.")),
  test_image_content: () => result(IMAGE),
  test_audio_content: () => result({ type: "audio", mimeType: "audio/wav", data: "AAAA" }),
  test_embedded_resource: () => result(embedded("test://note")),
  test_multiple_content_types: () => result(text("Three kinds."), IMAGE, embedded("test://note")),
  test_resource_link: () => result({ type: "resource_link", uri: "test://static-text", name: "static-text" }),
  test_error_handling: () => ({ ...result(text("It broke.")), isError: true }),
  test_tool_with_logging: (request) => inThreeSteps((turn) => request.log("info", `line ${turn}`)),
  test_logging_tool: (request) => inThreeSteps((turn) => request.log("info", `line ${turn}`)),
  test_tool_with_progress: (request) => inThreeSteps((turn) => reportProgress(request, turn)),
  test_reconnection: () => inThreeSteps(() => undefined),
  test_header: (_, args) => result(text(args)),
  json_schema_2020_12_tool: (_, args) => result(text(args)),
  test_sampling: (request, args) => ask(request, { reply: sampling(args.prompt ?? "Say hello.") }),
  test_elicitation: (request, args) =>
    ask(request, { user: form(args.message ?? "Who are you?", { username: STRING, email: STRING }) }),
  test_elicitation_sep1034_defaults: (request) => ask(request, { user: form("Check these.", FIELDS_WITH_DEFAULTS) }),
  test_elicitation_sep1330_enums: (request) => ask(request, { user: form("Choose.", CHOICE_FIELDS) }),
  test_streaming_elicitation: (request) => ask(request, { user_name: NAME_FORM }),
  test_missing_capability: (request) => ask(request, { greeting: sampling("Say hello.") }),
  test_input_required_result_elicitation: (request) => ask(request, { user_name: NAME_FORM }),
  test_input_required_result_sampling: (request) => ask(request, { capital_question: sampling("Name a capital.") }),
  test_input_required_result_list_roots: (request) => ask(request, { client_roots: ROOTS }),
  test_input_required_result_request_state: (request) =>
    ask(request, { confirm: CONFIRM_FORM }, { state: "asked", finish: () => result(text("state-ok")) }),
  test_input_required_result_tampered_state: (request) => ask(request, { confirm: CONFIRM_FORM }, { state: "asked" }),
  test_input_required_result_multiple_inputs: (request) =>
    ask(request, { user_name: NAME_FORM, greeting: sampling("Say hello."), client_roots: ROOTS }, { state: "asked" }),
  test_input_required_result_multi_round: askTwice,
  test_input_required_result_capabilities: askWhatIsDeclared,
  test_trigger_tool_change: (_, __, server) => addTo(TOOLS, TOOLS.test_simple_text, server.sendToolListChanged()),
  test_trigger_prompt_change: (_, __, server) =>
    addTo(PROMPTS, PROMPTS.test_simple_prompt, server.sendPromptListChanged()),
  test_trigger_resource_change: (_, __, server) =>
    addTo(RESOURCES, RESOURCES["test://static-text"], server.sendResourceListChanged(), "test://"),
  test_trigger_resource_update: async (_, { uri = "test://watched-resource" }, server) => {
    await server.sendResourceUpdated({ uri });
    return result(text("Updated."));
  },
};

const INPUT_SCHEMAS = {
  test_header: { type: "object", properties: { region: { ...STRING, "x-mcp-header": "Region" } } },
  json_schema_2020_12_tool: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { type: "object", properties: { street: STRING, city: STRING } } },
    properties: { name: STRING, address: { $ref: "#/$defs/address" } },
    additionalProperties: false,
  },
};

const PROMPTS = {
  test_simple_prompt: () => prompt(text("Plain.")),
  test_prompt_with_arguments: (_, { arg1, arg2 }) => prompt(text(`arg1='${arg1}', arg2='${arg2}'`)),
  test_prompt_with_embedded_resource: (_, { resourceUri }) => prompt(embedded(resourceUri), text("Read the note.")),
  test_prompt_with_image: () => prompt(IMAGE, text("Describe the image.")),
  test_input_required_result_prompt: (request) =>
    ask(request, { user_context: form("About what?", { context: STRING }) }, { finish: (all) => prompt(text(all)) }),
};
const PROMPT_ARGUMENTS = {
  test_prompt_with_arguments: ["arg1", "arg2"],
  test_prompt_with_embedded_resource: ["resourceUri"],
};

const RESOURCES = {
  "test://static-text": { mimeType: "text/plain", text: "Some text." },
  "test://static-binary": { mimeType: "image/png", blob: "AAAA" },
  "test://watched-resource": { mimeType: "text/plain", text: "This may change." },
};
const TEMPLATE = { uriTemplate: "test://template/{id}/data", name: "data", description: "The data of one id." };

/** The client asks for the list only after it has the notification, so the new entry is there by then. */
async function addTo(table, entry, notified, prefix = "") {
  table[`${prefix}added_${Object.keys(table).length}`] = entry;
  await notified;
  return result(text("Added."));
}

function readResource(uri) {
  const id = /^test:\/\/template\/(\w+)\/data$/.exec(uri)?.[1];
  const content = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : RESOURCES[uri];
  if (!content) throw new ResourceNotFoundError(uri);
  return { contents: [{ uri, ...content }] };
}

const described = (name) => ({ name, description: `Does ${name}.` });
const toolOf = (name) => ({ ...described(name), inputSchema: INPUT_SCHEMAS[name] ?? { type: "object" } });
const promptOf = (name) => ({
  ...described(name),
  arguments: PROMPT_ARGUMENTS[name]?.map((argument) => ({ name: argument, required: true })),
});
const resourceOf = ([uri, { mimeType }]) => ({ ...described(new URL(uri).host), uri, mimeType });

function createServer() {
  const [tools, prompts] = [{ listChanged: true }, { listChanged: true }];
  const capabilities = {
    tools,
    prompts,
    resources: { listChanged: true, subscribe: true },
    completions: {},
    logging: {},
  };
  const server = new Server({ name: "conformance", version: "1" }, { capabilities, instructions: "Call any tool." });
  const runFrom =
    (table) =>
    ({ name, arguments: args = {} }, request) => {
      if (!table[name]) throw invalid(`There is no ${name}.`);
      return table[name](request, args, server);
    };
  const handlers = {
    "tools/list": () => ({ tools: Object.keys(TOOLS).map(toolOf) }),
    "tools/call": runFrom(TOOLS),
    "prompts/list": () => ({ prompts: Object.keys(PROMPTS).map(promptOf) }),
    "prompts/get": runFrom(PROMPTS),
    "resources/list": () => ({ resources: Object.entries(RESOURCES).map(resourceOf) }),
    "resources/templates/list": () => ({ resourceTemplates: [TEMPLATE] }),
    "resources/read": ({ uri }) => readResource(uri),
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "completion/complete": ({ argument }) => ({ completion: { values: [`${argument.value}1`, `${argument.value}2`] } }),
  };
  for (const [method, handle] of Object.entries(handlers))
    server.setRequestHandler(method, ({ params }, { mcpReq }) => handle(params, mcpReq));
  return server;
}

if (process.argv.includes("--modern")) serveStdio(createServer, { legacy: "reject" });
else await createServer().connect(new StdioServerTransport());
