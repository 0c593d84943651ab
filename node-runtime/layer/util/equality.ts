// The comparison of `assert.deepStrictEqual`, which its library does not export by itself.

export const { isDeepStrictEqual }: typeof import("node:util") = require("assert/build/internal/util/comparisons.js");
