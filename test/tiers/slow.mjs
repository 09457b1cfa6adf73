// The slow tier (`npm run test:slow`): the solver, long property runs, the browser and third-party programs.
import config from "../../jest.config.js";

export default { ...config, testMatch: ["**/*.slow.test.ts"] };
