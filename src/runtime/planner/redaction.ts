// Loads the code for redaction when a rule first needs it, so that other policies do not pay for it at start-up.
import { lazyModule } from "../../util/io/bundling";

/* eslint-disable @typescript-eslint/no-require-imports */
export const redactorModule = lazyModule<typeof import("../../core/redaction/redactor")>(() =>
  require("../../core/redaction/redactor"),
);
export const relaxSchemaModule = lazyModule<typeof import("../../core/redaction/relax-schema")>(() =>
  require("../../core/redaction/relax-schema"),
);
/* eslint-enable @typescript-eslint/no-require-imports */
