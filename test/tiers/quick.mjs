// The quick tier (`npm test`): every test file not named `*.slow.test.ts`. It needs no program but Node.
import config from "../../jest.config.js";

export default { ...config, testMatch: ["**/*.test.ts", "!**/*.slow.test.ts"], globalSetup: undefined };
