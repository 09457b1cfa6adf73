// The secrets of a server list stay out of messages.
import { inspect } from "node:util";
import attempt from "lodash/attempt";
import { readServerList } from "../../../src/runtime/mcp";
import { credentialMasker, secretMasker } from "../../../src/runtime/mcp/config/secrets";
import { settingsOf } from "../../../src/runtime/mcp/config/settings";
import { file } from "../../support/files";

const url = "https://crm.example.com/mcp";
const command = "server";

test.each([
  [{ url, headers: { Authorization: "Bearer hunter2" } }, "hunter2"],
  [{ url, headers: { Authorization: `Basic ${btoa("me:hunter2")}` } }, "hunter2"],
  [{ url, headers: { Cookie: "theme=dark; sid=0123-4567" } }, "0123-4567"],
  [{ url, headers: { "X-Tenant": "t-0123456" } }, "t-0123456"],
  [{ url: `${url}?api_key=a%2Fb%2Bc` }, "a%2Fb%2Bc"],
  [{ url: `${url}/0123456789abcdef/sse` }, "0123456789abcdef"],
  [{ command, env: { DB_PASSWORD: 'pa"ss' } }, 'pa\\"ss'],
  [{ command, env: { DATABASE: "postgres://me:hunter2@db/app" } }, "hunter2"],
  [{ command, args: ["--api-key", "hunter2"] }, "hunter2"],
  [{ command, args: ["--header", "Authorization: Bearer hunter2"] }, "hunter2"],
])("the secret in %j is masked", (config, secret) => {
  expect(secretMasker(settingsOf(config).target)(`Bad ${secret}.`)).toBe("Bad [redacted].");
});

test.each([
  ["a form", "k=a%2Fb%2Bc+d%211234", "k=[redacted]"],
  ["a path", "/a/b%2Bc%20d!1234", "/[redacted]"],
  ["JSON with escaped slashes", "a\\/b+c d!1234", "[redacted]"],
  ...["", "m:", "me:", "you:"].map((user) => [`base64 after "${user}"`, btoa(`${user}a/b+c d!1234`), "[redacted]"]),
])("a secret in %s is masked", (_, text, masked) => {
  const { target } = settingsOf({ command, env: { API_KEY: "a/b+c d!1234" } });
  expect(secretMasker(target)(text)).toContain(masked);
});

test.each([
  [{ API_KEY: "hunter2" }, "hunter2", true],
  [{ GITHUB_PAT: "x_0a1b2c3d4e5f6g7h8i" }, "x_0a1b2c3d4e5f6g7h8i", true],
  [{ DATABASE: "postgres://me:hunter2@db/app" }, "hunter2", true],
  [{ DB_PASSWORD: "postgres" }, "postgres", false],
  [{ BUCKET: "reports-2024" }, "reports-2024", false],
  [{ SORT_KEY: "created_at" }, "created_at", false],
  [{ MAX_TOKENS: "100000" }, "100000", false],
  [{ AUTH_MODE: "client_credentials" }, "client_credentials", false],
  [{ AUTH_URL: "https://login.example.com" }, "https://login.example.com", false],
  [{ GIT_AUTHOR_EMAIL: "me@example.com" }, "me@example.com", false],
])("with %j, whether %s is a credential is %s", (env, text, isCredential) => {
  const mask = credentialMasker(settingsOf({ command, env }).target);
  expect(mask?.(text) ?? text).toBe(isCredential ? "[redacted]" : text);
});

test("ordinary settings are not masked, and a call's own credential is", () => {
  const { target } = settingsOf({ command, args: ["/srv/docs"], env: { MODE: "production", ROOT: "/srv/docs", N: 1 } });
  const mask = secretMasker(target, { authorization: "Bearer hunter2" });
  expect(mask("production /srv/docs 1 hunter2")).toBe("production /srv/docs 1 [redacted]");
});

test.each([
  { url: "crm.example.com/?key=hunter2" },
  { url: "https://me:hunter2@crm.example.com" },
  { url, headers: { "Authorization: Bearer hunter2": "" } },
  { url, headers: { Authorization: "hunter2\nx" } },
  { url, headers: "Authorization: hunter2" },
  { url, bearer_token_env_var: "hunter2" },
  { command, env: ["KEY=hunter2"] },
  { command, env: { KEY: "hunter2\0" } },
  { command, env_vars: [{ name: "KEY", source: "hunter2" }] },
])("the error for the entry %j quotes no value", (config) => {
  const error = attempt(() => settingsOf(config as any));
  expect(error).toHaveProperty("message");
  expect(inspect(error)).not.toContain("hunter2");
});

test.each([
  ["list.json", '{ "mcpServers": {\n  "s": { "env": { "KEY": "hunter2" "LOG": "1" } } } }'],
  ["list.toml", '[mcp_servers.s]\nenv = { KEY = "hunter2" LOG = "1" }'],
])("a syntax error in %s gives its place, and not its line", (name, text) => {
  const error = attempt(() => readServerList(file(text, name)));
  expect(inspect(error, { depth: null })).toMatch(/^(?!.*hunter2).*list\.\w+:2:/s);
});

test.each([
  "A=1\n  \nB=two words\n",
  "A=1\n\t# A comment.\nB=two words # Another.",
  "\uFEFFA=1\r\n\r\nB='two words'\r\n",
  'export A = 1\nnot a variable\n  B="two words"\n',
])("the env file %j gives both variables", (text) => {
  const { target } = settingsOf({ command, envFile: file(text, "vars.env") });
  expect(target).toHaveProperty("env", { A: "1", B: "two words" });
});
