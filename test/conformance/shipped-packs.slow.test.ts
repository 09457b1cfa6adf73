import { check } from "../../src/tooling/author/check";
import { PACKS } from "../support/plans";

test.each([...PACKS, "portable-gateway", "coding-agent"])("%s passes check with no warning", async (pack) => {
  expect((await check([pack])).diagnostics).toEqual([]);
});
