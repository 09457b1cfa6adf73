// Finds import cycles, including cycles of types alone. eslint.config.mjs says which folder may import which.
module.exports = {
  forbidden: [{ name: "no-circular", severity: "error", from: {}, to: { circular: true } }],
  options: { includeOnly: "^src/", tsPreCompilationDeps: true },
};
