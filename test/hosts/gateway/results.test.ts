import { CONNECTIONS } from "../../support/gateway";
import { resultCases } from "./result-cases";
import { isQuick } from "./transport-cases";

describe.each(CONNECTIONS.filter(isQuick))("$transport, $era", (way) => resultCases(way));
