// Runs the official MCP conformance suite, which needs Node 22 or later.
import { folder } from "../../support/files";
import { httpGateway } from "../../support/gateway";
import { onSdk } from "../../support/mcp";
import { run } from "../../support/processes";

const SUITE = require.resolve("@modelcontextprotocol/conformance/dist/index.js");
const conformance = (...args: string[]) => run(process.execPath, [SUITE, ...args], { cwd: folder() });

const WANTED =
  /server-initialize|ping|logging-[\w-]+|tools-[\w-]+|dns-rebinding-protection|server-sse-multiple-streams/;
/** In these scenarios the server sends requests to the client, which the gateway does not forward. */
const LEFT_OUT = ["tools-call-sampling", "tools-call-elicitation"];

(parseInt(process.versions.node) >= 22 ? test : test.skip)(
  "the gateway passes the scenarios of @modelcontextprotocol/conformance",
  async () => {
    const { url } = await httpGateway({ servers: { s: onSdk() } });
    const { stdout } = await conformance("list", "--server");
    const wanted = stdout.match(new RegExp(`(?<=- )(${WANTED.source})`, "g"))!;
    const scenarios = wanted.filter((name) => !LEFT_OUT.includes(name));
    expect(scenarios).toHaveLength(14);
    for (const scenario of scenarios) {
      const { code, stdout } = await conformance("server", "--url", url, "--scenario", scenario);
      expect({ scenario, code, stdout }).toEqual({
        scenario,
        code: 0,
        stdout: expect.stringMatching(/Passed: [1-9].*, 0 failed/),
      });
    }
  },
  180_000,
);
