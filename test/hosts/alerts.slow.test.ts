import { deny, denyCall, ask, is, layer } from "../support/plans";
import { run, serve } from "../support/processes";

(process.env.PROMTOOL ? describe : describe.skip)("promtool", () => {
  const promtool = async (args: string, input?: string) =>
    (await run(process.env.PROMTOOL!, args.split(" "), { input })).code;

  test("accepts the service's metrics", async () => {
    const rules = [
      deny("acme/gone", is("tool.key", "s/drop")),
      denyCall("acme/no", is("tool.key", "s/put")),
      ask("acme/sure", is("tool.key", "s/pay")),
    ];
    const service = await serve(["--rules", "portable", "--rules", layer(rules)]);
    expect(await promtool("check metrics", (await service.ask("/metrics")).text)).toBe(0);
  });

  test("accepts the example alerts, and each alert fires when it should", async () => {
    expect(await promtool("check rules examples/alerts.yaml")).toBe(0);
    expect(await promtool("test rules examples/alerts.test.yaml")).toBe(0);
  });
});
