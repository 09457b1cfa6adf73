import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";
import once from "lodash/once";
import type { Z3_ast, Z3_context, Z3_solver, Z3Core } from "z3-solver";
import { Line } from "../../common/line";
import { fold, type Bool, type Formula } from "./formula";

/** Z3's own function gives 1 if the assumptions can hold, -1 if not, and 0 if its allowance of work has run out. */
type Api = Z3Core & { checkNow(context: Z3_context, solver: Z3_solver, assumptions: readonly Z3_ast[]): number };

// It is required out of a bundler's sight, since it needs its 35 MB of WebAssembly beside it.
const load = once(async (): Promise<Api> => {
  const { init } = createRequire(__filename)("z3-solver") as typeof import("z3-solver");
  const z3 = await init();
  const { ccall } = z3.em as { ccall: (name: string, returns: string, types: string[], values: unknown[]) => number };
  z3.Z3.global_param_set("model.compact", "false");
  z3.Z3.global_param_set("smt.relevancy", "0");
  // The package's own check, and its timeout, each start a thread. After some thousands of those it can deadlock.
  const checkNow: Api["checkNow"] = (context, solver, assumptions) => {
    const bytes = new Uint8Array(new Uint32Array(assumptions as unknown as number[]).buffer);
    const types = ["number", "number", "number", "array"];
    return ccall("Z3_solver_check_assumptions", "number", types, [context, solver, assumptions.length, bytes]);
  };
  return { ...z3.Z3, checkNow };
});

/** In Z3's units of work. Between two allowances, the clock is read and the rest of the process has its turn. */
const FIRST_ALLOWANCE = 500_000;
const LONG_TURN_MS = 500;

/** Jobs take turns, so that each has its time limit to itself. */
const users = new Line();

export class OutOfTime extends Error {}

/** As Z3 reads it: in full, with no exponent. */
const DECIMAL = new Intl.NumberFormat("en-US", { useGrouping: false, maximumSignificantDigits: 21 });

/** Z3, which is told of Booleans and numbers only. */
export class Z3 {
  readonly #context: Z3_context;
  readonly #solver: Z3_solver;
  readonly #terms = new Map<Formula, Z3_ast>();
  readonly #asserted = new Set<Bool>();

  private constructor(private readonly api: Api) {
    const config = api.mk_config();
    this.#context = api.mk_context(config);
    api.del_config(config);
    this.#solver = api.mk_simple_solver(this.#context);
    api.solver_inc_ref(this.#context, this.#solver);
  }

  /** Lends a solver for the length of a job. */
  static lend<T>(job: (z3: Z3) => Promise<T>): Promise<T> {
    return users.join(async () => {
      const z3 = new Z3(await load());
      try {
        return await job(z3);
      } finally {
        z3.api.solver_dec_ref(z3.#context, z3.#solver);
        z3.api.del_context(z3.#context);
      }
    });
  }

  forget(): void {
    this.api.solver_reset(this.#context, this.#solver);
    this.#terms.clear();
    this.#asserted.clear();
  }

  /** Adds what holds in every query. */
  assert(claim: Bool): void {
    if (this.#asserted.has(claim)) return;
    this.#asserted.add(claim);
    this.api.solver_assert(this.#context, this.#solver, this.#term(claim));
  }

  /**
   * @returns The value of each variable, or else assumptions that cannot all hold.
   * @throws OutOfTime
   */
  async check(
    assumptions: readonly Bool[],
    variables: readonly Formula[],
    ms: number,
  ): Promise<{ values: number[] } | { clash: Bool[] }> {
    const [{ api }, context, solver] = [this, this.#context, this.#solver];
    const terms = assumptions.map((claim) => this.#term(claim));
    const asked = variables.map((each) => this.#term(each));
    const answer = await this.#solve(terms, performance.now() + ms);
    if (answer < 0) {
      const core = api.solver_get_unsat_core(context, solver);
      const size = api.ast_vector_size(context, core);
      const found = new Set(Array.from({ length: size }, (_, at) => api.ast_vector_get(context, core, at)));
      return { clash: assumptions.filter((_, at) => found.has(terms[at]!)) };
    }
    const model = api.solver_get_model(context, solver);
    api.model_inc_ref(context, model);
    const values = asked.map((term, at) => {
      const value = api.model_get_const_interp(context, model, api.get_app_decl(context, api.to_app(context, term)));
      if (!value) return 0;
      if (variables[at]!.sort === "truth") return Number(Number(api.get_bool_value(context, value)) > 0);
      return Number(api.get_numeral_decimal_string(context, value, 340).replace("?", ""));
    });
    api.model_dec_ref(context, model);
    return { values };
  }

  async #solve(assumptions: readonly Z3_ast[], deadline: number): Promise<number> {
    const [{ api }, context] = [this, this.#context];
    for (let allowance = FIRST_ALLOWANCE; performance.now() < deadline;) {
      await setImmediate();
      const start = performance.now();
      api.update_param_value(context, "rlimit", `${allowance}`);
      const answer = api.checkNow(context, this.#solver, assumptions);
      const code: number = api.get_error_code(context);
      if (code !== 0) throw new Error(`Z3 failed: ${api.get_error_msg(context, code)}`);
      if (answer !== 0) return answer;
      if (performance.now() - start < LONG_TURN_MS) allowance = Math.min(2 * allowance, 2 ** 31);
    }
    throw new OutOfTime();
  }

  #term(root: Formula): Z3_ast {
    return fold(root, this.#terms, (formula) => this.#translate(formula));
  }

  /** Each part gets a name, so that no term is deep and any claim can be an assumption. */
  #translate({ operation, sort, parts, value }: Formula): Z3_ast {
    const [{ api }, context] = [this, this.#context];
    const terms = parts.map((part) => this.#terms.get(part)!);
    const [a, b, c] = terms as [Z3_ast, Z3_ast, Z3_ast];
    const type =
      sort === "truth"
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
        if (sort === "truth") return named(value ? api.mk_true(context) : api.mk_false(context));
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
