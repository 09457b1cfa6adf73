import { CONNECTIONS } from "../../support/gateway";
import { isQuick, transportCases } from "./transport-cases";

describe.each(CONNECTIONS.filter(isQuick))("$transport, $era", (way) => transportCases(way));
