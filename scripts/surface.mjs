// The names that users' programs and files may depend on, read from the build.
import { readFileSync } from "node:fs";
import ts from "typescript";
import { referenceOf } from "../dist/tooling/author/reference.js";
import { createProgram } from "../dist/cli/program.js";
import { shippedPacks } from "../dist/runtime/planner/load/shipped.js";
import { loadPolicy } from "../dist/runtime/planner/load/load.js";
import { OPENAPI } from "../dist/hosts/service/openapi.js";

/** Each export, and the members that this package declares for those that are classes or interfaces. */
function exportsOf(file) {
  const program = ts.createProgram([file], { types: [], lib: ["lib.es2023.d.ts"] });
  const checker = program.getTypeChecker();
  const isOwn = ({ name, declarations = [] }) =>
    /^[a-z]/i.test(name) && declarations.some((node) => !program.isSourceFileDefaultLibrary(node.getSourceFile()));
  return checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).flatMap((symbol) => {
    const members = checker.getDeclaredTypeOfSymbol(symbol).getProperties().filter(isOwn);
    return [symbol.name, ...members.map(({ name }) => `${symbol.name}.${name}`)];
  });
}

function flagsOf(command) {
  const flags = command.options.flatMap(({ long, argChoices = [] }) => [
    long,
    ...argChoices.map((choice) => `${long} ${choice}`),
  ]);
  return [command.name(), ...flags.map((flag) => `${command.name()} ${flag}`)];
}

function namesIn(policy) {
  const { facts, values, phases, conditions } = referenceOf(policy);
  return [
    ...[...policy.rules.keys()].map((name) => `rule ${name}`),
    ...conditions.map((name) => `condition ${name}`),
    ...facts.map(({ name }) => `fact ${name}`),
    ...values.map(({ name }) => `value ${name}`),
    ...phases.map(({ name }) => `phase ${name}`),
  ];
}

export function currentSurface() {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  const { events, operators } = referenceOf(loadPolicy(["base"]));
  return {
    subpaths: Object.keys(exports),
    ...Object.fromEntries(
      Object.entries(exports).flatMap(([path, { types }]) =>
        types ? [[`specplan${path.slice(1)}`, exportsOf(types)]] : [],
      ),
    ),
    flags: createProgram().commands.flatMap(flagsOf),
    routes: Object.entries(OPENAPI.paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    ),
    events: Object.entries(events).flatMap(([type, { params }]) => [
      type,
      ...Object.keys(params).map((key) => `${type}.${key}`),
    ]),
    operators: Object.keys(operators),
    ...Object.fromEntries(shippedPacks().map((pack) => [`pack ${pack}`, namesIn(loadPolicy([pack]))])),
  };
}
