// Matches every test file, so `npx jest PATH` runs a file of either tier. The configs in test/tiers/ narrow it to one.

/** @type {import("jest").Config} */
module.exports = {
  rootDir: __dirname,
  testEnvironment: "node",
  roots: ["<rootDir>/test", "<rootDir>/src"],
  testMatch: ["**/*.test.ts"],
  globalSetup: "<rootDir>/test/support/programs.mjs",
  // A dynamic import names the compiled file ("./x.js"), but the tests run the source ("./x.ts").
  moduleNameMapper: { "^(\\./(?:commands/[\\w-]+|prove))\\.js$": "$1" },
  // Jest's default leaves one core free, which on two cores means a single worker.
  maxWorkers: "100%",
  // Reading a global is slow inside Jest's sandbox. These are passed to each module as local variables instead.
  sandboxInjectedGlobals: ["Array", "JSON", "Map", "Math", "Number", "Object", "Promise", "Set", "String", "Symbol"],
  testTimeout: 120_000,
  // Types are checked by `tsc`, on the source alone; jest only strips them.
  transform: {
    "\\.ts$": [
      "ts-jest",
      {
        tsconfig: { module: "commonjs", target: "ES2023", rootDir: ".", isolatedModules: true, esModuleInterop: true },
      },
    ],
  },
};
