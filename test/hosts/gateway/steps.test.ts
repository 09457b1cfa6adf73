// Reloading the files of --step and --callers.
import { rmSync } from "node:fs";
import { watchSteps } from "../../../src/hosts/gateway/steps";
import { file, write } from "../../support/files";
import { callersFile, hashOf } from "../../support/gateway";

const [ANN, GUS] = ["ann", "gus"].map(hashOf);

function watching() {
  const step = file({ attributes: { site: "eu" } }, "step.json");
  const callers = file(callersFile({ ann: { attributes: { role: "admin" } }, gus: {} }), "callers.json");
  const steps = watchSteps(step, callers);
  const save = (path: string, content: unknown) => {
    if (content === undefined) rmSync(path);
    else write(path, content);
    steps.reload();
    return Object.fromEntries(steps.current.callers!);
  };
  return { step, callers, steps, save };
}

test.each(["{ broken", "", undefined, { atributes: {} }])("a caller is removed while the step file is %j", (bad) => {
  const { step, callers, steps, save } = watching();
  save(step, bad);
  expect(save(callers, callersFile({ gus: {} }))).toEqual({ [GUS]: { attributes: { site: "eu" } } });
  expect(steps.lastError).toContain("step.json");
});

test.each(["{ broken", "", undefined, {}])(
  "while the callers file is %j, the callers stay and the step reloads",
  (bad) => {
    const { step, callers, steps, save } = watching();
    save(callers, bad);
    expect(save(step, { attributes: { site: "us" } })).toEqual({
      [ANN]: { attributes: { site: "us", role: "admin" } },
      [GUS]: { attributes: { site: "us" } },
    });
    expect(steps.lastError).toContain("callers.json");
    expect([save(callers, { callers: {} }), steps.lastError]).toEqual([{}, null]);
  },
);

test("a callers file with an invalid entry still removes a caller, and changes nothing else", () => {
  const { callers, save } = watching();
  const edited = callersFile({ ann: { atributes: {} }, eve: {} });
  expect(save(callers, edited)).toEqual({ [ANN]: { attributes: { site: "eu", role: "admin" } } });
});

test.each([
  '{ "callers": { "sesame": {} } }',
  '{ "sesame": {}, "callers": {} }',
  '{ "callers": "sesame" }',
  '{ "callers": 7355608 }',
  `{ "callers": { "${ANN}": "sesame" } }`,
  `{ "callers": { "${ANN}": { "sesame": 1 } } }`,
  `{ "callers": { "${ANN}": { "provider": { "api": "sesame" } } } }`,
  '{ "callers": { sesame } }',
  '{ "attributes": { "key": "sesame" "more": 1 } }',
])("the errors of %s give a position, and quote nothing", (content) => {
  const { step, callers, steps, save } = watching();
  for (const path of [step, callers]) save(path, content);
  expect(steps.lastError).toMatch(/step\.json:1:\d+[^]*callers\.json:1:\d+/);
  expect(steps.lastError).not.toMatch(/sesame|7355608/);
  expect.assertions(3);
  try {
    watchSteps(undefined, callers);
  } catch (error) {
    expect(JSON.stringify(error)).not.toMatch(/sesame|7355608/);
  }
});
