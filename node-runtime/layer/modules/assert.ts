const assert: typeof import("node:assert") = require("assert/build/assert.js");

export default assert;
