import { CONNECTIONS } from "../../support/gateway";
import { isQuick, transportCases } from "./transport-cases";

describe.each(CONNECTIONS.filter((way) => !isQuick(way)))("$transport, $era", (way) => transportCases(way));
