import { WAYS } from "../../support/gateway";
import { isQuick, transportCases } from "./transport-cases";

describe.each(WAYS.filter((way) => !isQuick(way)))("$transport, $era", (way) => transportCases(way));
