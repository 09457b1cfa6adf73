/** @type {import("jest").Config} */
module.exports = {
  testEnvironment: "node",
  roots: ["<rootDir>/test", "<rootDir>/src"],
  testMatch: ["**/*.test.ts"],
  globalSetup: "<rootDir>/test/support/programs.mjs",
  moduleNameMapper: { "^\\./prove\\.js$": "./prove" },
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
