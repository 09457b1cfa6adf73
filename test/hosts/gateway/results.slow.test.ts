import { CONNECTIONS } from "../../support/gateway";
import { resultCases } from "./result-cases";
import { isQuick } from "./transport-cases";

describe.each(CONNECTIONS.filter((way) => !isQuick(way)))("$transport, $era", (way) => resultCases(way));
