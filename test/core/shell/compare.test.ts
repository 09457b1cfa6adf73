import { runs } from "../../../src/core/shell/compare";

test("finds a wrapped command", () => expect(runs("sudo rm -fr x", "rm -r").outcome).toBe(true));
