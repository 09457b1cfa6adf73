// Checks the declared phases and their order.
import { quote } from "../../util/text";
import { EVENTS, type EventType } from "./events";
import type { FactTable } from "./facts";
import type { RawDeclaration } from "./merge";
import type { PhaseDeclaration } from "./model";
import { within, type DiagnosticReport } from "./report";
import { Level, runsPerCall, type PhaseScope } from "./terms";

interface PhaseBody {
  name: string;
  description?: string;
  scope?: PhaseScope;
  events?: EventType[];
  order?: string[];
}

/** The highest level of fact that a phase of each scope can read. */
const LEVELS: Record<PhaseScope, Level> = {
  step: Level.step,
  server: Level.server,
  raw: Level.raw,
  offer: Level.named,
  tool: Level.shaped,
  entry: Level.shaped,
  call: Level.call,
  result: Level.result,
};

/** Whether the phase is part of every registration, and so runs again for each batch of tools. */
export function isRegistration({ scope }: { readonly scope?: PhaseScope }): boolean {
  return scope === "raw" || scope === "offer";
}

export function compilePhases(
  declared: readonly RawDeclaration[],
  facts: FactTable,
  report: DiagnosticReport,
): PhaseDeclaration[] {
  // Calls are made on the finished plan, wherever a layer puts its own phases.
  const written = declared.toSorted((a, b) => Number(runsPerCall(a.body.scope)) - Number(runsPerCall(b.body.scope)));
  const bodies = written.map(({ body }) => body as unknown as PhaseBody);
  const firstOffer = bodies.findIndex(({ scope }) => scope === "offer");
  const lastShaping = bodies.findLastIndex(({ events }) => events?.includes("shape"));

  return bodies.map(({ name, description = "", scope = "step", events = [], order = [] }, index) => {
    const { place } = written[index]!;
    const invalid = (message: string): undefined => report.error(place, "invalid_phase", message);
    events.forEach((event, at) => {
      const scopes: readonly PhaseScope[] = EVENTS[event].scopes;
      if (!scopes.includes(scope))
        report.error(
          within(place, "events", at),
          "invalid_phase",
          `${quote(event)} needs a phase whose scope is ${scopes.join(" or ")}.`,
        );
    });
    if (scope === "raw" && firstOffer >= 0 && index > firstOffer)
      invalid(`A "raw" phase runs before naming, so it goes before ${quote(bodies[firstOffer]!.name)}.`);
    const laterStage = bodies.findLast((other, at) => at > index && isRegistration(other));
    if (laterStage && (events.includes("register") || events.includes("offer"))) {
      const blamed = written[bodies.indexOf(laterStage)]!.place;
      const message = `${quote(name)} registers tools, so it must come after ${quote(laterStage.name)}, which examines them.`;
      report.error(blamed.layer.index > place.layer.index ? blamed : place, "invalid_phase", message);
    }
    if (events.includes("configure") && firstOffer >= 0 && index > firstOffer)
      invalid(`Names depend on "configure", so its phase goes before ${quote(bodies[firstOffer]!.name)}.`);
    if (order.length > 0 && scope !== "tool") invalid('Only a "tool" phase takes an order.');

    const level = scope === "offer" && index > lastShaping ? Level.shaped : LEVELS[scope];
    const keys = order.flatMap((key, at) => {
      const fact = facts.find(key.replace(/^-/, ""), within(place, "order", at));
      return fact ? [{ fact, descending: key.startsWith("-") }] : [];
    });
    return { name, description, scope, events, level, index, order: keys, place };
  });
}
