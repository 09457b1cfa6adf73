// Restricts a script to a list of samples, on which every comparison has been evaluated. Left to itself, Z3 would choose
// outcomes for hundreds of comparisons that no script has all at once.
import { all, any, not, or, xor, type Bool } from "../logic/formula";
import { EQUAL, equal, StringAtom } from "./relations";
import { sampleScriptsFor } from "./scripts";
import { term, type StringTerm } from "./terms";

/**
 * Makes the claim that the script is one of the samples, and the `restriction`, which adds that the script's
 * comparisons come out as they do for that sample.
 *
 * @param variables All the variables of a query.
 */
export function restrictToSamples(
  script: StringTerm,
  variables: readonly Bool[],
): Record<"isSample" | "restriction", Bool> {
  const atoms = variables.flatMap((claim) =>
    claim.meaning instanceof StringAtom ? { claim, atom: claim.meaning } : [],
  );
  const compared = atoms.filter(({ atom }) => atom.left.key === script.key && atom.right.text !== undefined);
  const constants = [...new Set(compared.flatMap(({ atom }) => sampleScriptsFor(atom)))].map((text) => ({
    claim: equal(script, term(text)),
    text,
  }));
  // An equation such as `script = "rm -r " + path` is a sample too, and stands for its usual text.
  const forms = atoms.flatMap(({ claim, atom: { relation, left, right } }) => {
    const other = left.key === script.key ? right : right.key === script.key ? left : undefined;
    const isForm = relation === EQUAL && other !== undefined && other.text === undefined && !other.soleVariable;
    return isForm ? { claim, text: other.read(({ preferred }) => preferred) } : [];
  });
  const samples = [...constants, ...forms];
  const holding = compared.map((): Bool[] => []);
  for (const { claim, text } of samples)
    compared.forEach(({ atom }, at) => atom.relation.holds(text, atom.right.text!) && holding[at]!.push(claim));
  const isSample = any(samples.map(({ claim }) => claim));
  const restriction = all([
    isSample,
    ...forms.map(({ claim }) => or(not(claim), not(any(constants.map((each) => each.claim))))),
    ...compared.map(({ claim }, at) => not(xor(claim, any(holding[at]!)))),
  ]);
  return { isSample, restriction };
}
