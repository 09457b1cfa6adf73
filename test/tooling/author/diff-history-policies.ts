// Changes to result rules, history facts and labels, for the tests of diff with and without the solver.
const SHOP = { "tool.server": "shop" };
const rule = (name: string, phase: string, when: object, type: string, params?: object) => ({
  name,
  phase,
  when: { ...SHOP, ...when },
  event: { type, params },
});
const rules = (...list: object[]) => ({ rules: list });
const redact = (params: object, when = {}, name = "r") => rule(name, "result", when, "redact", params);
const withhold = (when = {}) => rule("w", "result", when, "withhold");
const label = (when = {}, phase = "result", name = "seen") => rule(`label-${name}`, phase, when, "label", { name });
const reading = (operator: string, name = "seen") => ({ "conversation.labels": { [operator]: name } });
const restricted = rule("d", "call", reading("contains"), "deny");
const permitted = rule("d", "call", reading("doesNotContain"), "deny");
const FAILED = { "result.isError": true };
const fieldsFrom = (...fields: string[]) => ({
  values: { hidden: { type: "string[]", default: fields } },
  rules: [redact({ fields: { fact: "values.hidden" } })],
});
const limit = (more: object, name = "total") => ({
  facts: { [name]: { type: "number", calls: "shop/*", ...more } },
  rules: [rule("d", "call", { [name]: { greaterThan: 5 } }, "deny")],
});
const origins = (notFrom: string[], trusted = ["ann"], calls = "shop/list") => ({
  values: { trusted: { type: "string[]", default: trusted } },
  facts: {
    payees: { type: "string[]", calls, gather: ["result.*.to"] },
    strangers: { type: "string[]", gather: ["arguments.to"], notFrom },
  },
  rules: [rule("d", "call", { strangers: { "someFact:glob": "*" } }, "deny")],
});
const cost = (value: number) => ({
  ...limit({ sum: "values.cost" }),
  values: { cost: { type: "number", default: value } },
});

type Change = [name: string, before: object, after: object];

/** Changes that widen, and evidently narrow nothing. */
export const ONLY_WIDER: Change[] = [
  ["a removed redaction", rules(redact({ kinds: ["email"] })), rules()],
  [
    "a redaction that is switched off",
    rules(redact({ pattern: "a" })),
    rules({ ...redact({ pattern: "a" }), enabled: false }),
  ],
  ["fewer kinds", rules(redact({ kinds: ["email", "card"] })), rules(redact({ kinds: ["card"] }))],
  ["fewer fields in a value", fieldsFrom("ssn", "iban"), fieldsFrom("SSN")],
  ["a redaction on a narrower condition", rules(redact({ fields: ["a"] })), rules(redact({ fields: ["a"] }, FAILED))],
  ["a narrower withhold", rules(withhold()), rules(withhold({ "result.text": { regex: "secret" } }))],
  ["a withhold that becomes a redaction", rules(withhold()), rules(redact({ kinds: ["secret"] }))],
  ["a removed label that restricts", rules(restricted, label()), rules(restricted)],
  ["a narrower label that restricts", rules(restricted, label()), rules(restricted, label(FAILED))],
  ["a restricting label that comes later", rules(restricted, label({}, "call")), rules(restricted, label())],
  ["an added label that permits", rules(permitted), rules(permitted, label())],
  [
    "a removed label that leads to a restricting label",
    rules(restricted, label(reading("contains", "first")), label({}, "call", "first")),
    rules(restricted, label(reading("contains", "first"))),
  ],
];

/** Changes that widen. Only the solver can tell that they narrow nothing. */
export const PROVABLY_WIDER: Change[] = [
  ["a shorter window", limit({ within: "1d" }), limit({ within: "1h" })],
  ["fewer counted tools", limit({}), limit({ calls: "shop/refund" })],
  ["an added origin", origins(["user"]), origins(["user", "values.trusted"])],
  ["a longer list of trusted values", origins(["values.trusted"]), origins(["values.trusted"], ["ann", "bob"])],
];

export const WIDER_AND_NARROWER: Change[] = [
  ["another pattern", rules(redact({ pattern: "a+" })), rules(redact({ pattern: "b+" }))],
  ["an added same", limit({}), limit({ same: ["id"] })],
  ["another sum", limit({ sum: "arguments.a" }), limit({ sum: "arguments.b" })],
  ["another value behind a sum", cost(2), cost(1)],
  ["a removed per", limit({ per: "attributes.user" }), limit({})],
  ["another source of an origin", origins(["payees"]), origins(["payees"], ["ann"], "web/fetch")],
];

const everything = {
  values: origins([]).values,
  facts: { ...origins(["user", "payees"]).facts, ...limit({ sum: "arguments.items.*.price", within: "1h" }).facts },
  rules: [
    ...[origins([]), limit({}), rules(restricted)].map(({ rules: [first] }, at) => ({ ...first, name: `d${at}` })),
    ...[label(FAILED), withhold(FAILED), redact({ kinds: ["card"], pattern: "x" })],
  ],
};

export const EQUAL: Change[] = [
  ["the same policy", everything, everything],
  ["a renamed redaction", rules(redact({ pattern: "a" })), rules(redact({ pattern: "a" }, {}, "other"))],
  [
    "a redaction that is split in two",
    rules(redact({ kinds: ["email", "card"] })),
    rules(redact({ kinds: ["email"] }), redact({ kinds: ["card"] }, {}, "other")),
  ],
  ["a removed redaction under a withhold", rules(withhold(), redact({ pattern: "a" })), rules(withhold())],
  ["a renamed history fact", limit({ same: ["id"] }), limit({ same: ["id"] }, "other")],
  ["a removed label that no rule reads", rules(restricted, label({}, "call", "unread")), rules(restricted)],
];
