// After `toolbay build`, run this with `npm test`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { greet } from "./plugin.ts";

test("it greets", () => {
  assert.equal(greet({ name: "Ada" }), "Hello, Ada.");
});
