import { Mutex } from "async-mutex";
import once from "lodash/once";
// eslint-disable-next-line @typescript-eslint/ban-ts-comment -- The import is an error only without the package.
// @ts-ignore Without the optional package these types are `any`, so that a checkout still builds.
import type { init, Z3_ast, Z3_context, Z3_solver, Z3Core } from "z3-solver";
import { LONGEST_DELAY_MS } from "../../../util/io/abort";
import { fold, type Bool, type Formula } from "./formula";
import { requireSolver } from "./z3-package";

const load = once(async (): Promise<Z3Core> => {
  const { Z3: api } = await (requireSolver() as { init: typeof init }).init();
  api.global_param_set("model.compact", "false");
  api.global_param_set("smt.relevancy", "0");
  return api;
});

/** Z3 can run only one job at a time in a process. */
const mutex = new Mutex();

export class SolverTimeout extends Error {}

/** Formats a number as Z3 reads it: in full, with no exponent. */
const DECIMAL = new Intl.NumberFormat("en-US", { useGrouping: false, maximumSignificantDigits: 21 });

/** A Z3 context. It is given Booleans and numbers only, since strings/ solves the constraints on strings. */
export class Z3 {
  readonly #context: Z3_context;
  readonly #solver: Z3_solver;
  readonly #terms = new Map<Formula, Z3_ast>();
  readonly #asserted = new Set<Bool>();

  private constructor(private readonly api: Z3Core) {
    const config = api.mk_config();
    this.#context = api.mk_context(config);
    api.del_config(config);
    this.#solver = api.mk_simple_solver(this.#context);
    api.solver_inc_ref(this.#context, this.#solver);
  }

  /** Runs a job with a new context, and frees the context afterwards. Jobs run one after another. */
  static use<T>(job: (z3: Z3) => Promise<T>): Promise<T> {
    return mutex.runExclusive(async () => {
      const z3 = new Z3(await load());
      try {
        return await job(z3);
      } finally {
        z3.api.solver_dec_ref(z3.#context, z3.#solver);
        z3.api.del_context(z3.#context);
      }
    });
  }

  reset(): void {
    this.api.solver_reset(this.#context, this.#solver);
    this.#terms.clear();
    this.#asserted.clear();
  }

  /** Adds a formula that holds in every later query. */
  assert(claim: Bool): void {
    if (this.#asserted.has(claim)) return;
    this.#asserted.add(claim);
    this.api.solver_assert(this.#context, this.#solver, this.#term(claim));
  }

  /**
   * Checks whether the assumptions can all hold.
   *
   * @returns The value of each variable, or else an unsatisfiable core: some assumptions that cannot all hold.
   * @throws SolverTimeout
   */
  async check(
    assumptions: readonly Bool[],
    variables: readonly Formula[],
    ms: number,
  ): Promise<{ values: number[] } | { unsatCore: Bool[] }> {
    const [{ api }, context, solver] = [this, this.#context, this.#solver];
    const terms = assumptions.map((claim) => this.#term(claim));
    const asked = variables.map((each) => this.#term(each));
    api.update_param_value(context, "timeout", `${Math.ceil(Math.min(ms, LONGEST_DELAY_MS))}`);
    const answer: number = await api.solver_check_assumptions(context, solver, terms);
    const code: number = api.get_error_code(context);
    if (code !== 0) throw new Error(`Z3 failed: ${api.get_error_msg(context, code)}`);
    if (answer === 0) throw new SolverTimeout();
    if (answer < 0) {
      const core = api.solver_get_unsat_core(context, solver);
      const size = api.ast_vector_size(context, core);
      const found = new Set(Array.from({ length: size }, (_, at) => api.ast_vector_get(context, core, at)));
      return { unsatCore: assumptions.filter((_, at) => found.has(terms[at]!)) };
    }
    const model = api.solver_get_model(context, solver);
    api.model_inc_ref(context, model);
    const values = asked.map((term, at) => {
      const value = api.model_get_const_interp(context, model, api.get_app_decl(context, api.to_app(context, term)));
      if (!value) return 0;
      if (variables[at]!.sort === "boolean") return Number(Number(api.get_bool_value(context, value)) > 0);
      return Number(api.get_numeral_decimal_string(context, value, 340).replace("?", ""));
    });
    api.model_dec_ref(context, model);
    return { values };
  }

  #term(root: Formula): Z3_ast {
    return fold(root, this.#terms, (formula) => this.#translate(formula));
  }

  /**
   * Gives each subformula a named constant (Tseitin encoding), so that no term is deep and any can be an assumption.
   */
  #translate({ operation, sort, parts, value }: Formula): Z3_ast {
    const [{ api }, context] = [this, this.#context];
    const terms = parts.map((part) => this.#terms.get(part)!);
    const [a, b, c] = terms as [Z3_ast, Z3_ast, Z3_ast];
    const type =
      sort === "boolean"
        ? api.mk_bool_sort(context)
        : sort === "real"
          ? api.mk_real_sort(context)
          : api.mk_int_sort(context);
    const name = (): Z3_ast => api.mk_const(context, api.mk_int_symbol(context, this.#terms.size), type);
    const named = (term: Z3_ast): Z3_ast => {
      const itsName = name();
      api.solver_assert(context, this.#solver, api.mk_eq(context, itsName, term));
      return itsName;
    };
    switch (operation) {
      case "constant":
        if (sort === "boolean") return named(value ? api.mk_true(context) : api.mk_false(context));
        return api.mk_numeral(context, DECIMAL.format(value), type);
      case "variable":
        if (sort === "natural")
          api.solver_assert(context, this.#solver, api.mk_ge(context, name(), api.mk_int(context, 0, type)));
        return name();
      case "not":
        return api.mk_not(context, a);
      case "and":
        return named(api.mk_and(context, terms));
      case "less":
        return named(api.mk_lt(context, a, b));
      case "sum":
        return named(api.mk_add(context, terms));
      case "if":
        return named(api.mk_ite(context, a, b, c));
    }
  }
}
