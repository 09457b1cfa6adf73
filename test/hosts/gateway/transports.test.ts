import { WAYS } from "../../support/gateway";
import { isQuick, transportCases } from "./transport-cases";

describe.each(WAYS.filter(isQuick))("$transport, $era", (way) => transportCases(way));
