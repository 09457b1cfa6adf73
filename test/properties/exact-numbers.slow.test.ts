// Runs the same properties with the full number of runs. See RUNS in arbitraries.ts.
import "./exact-numbers.test";
