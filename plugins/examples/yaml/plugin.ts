// Converts between YAML and JSON. Integers of any size stay exact.

import { tool, ToolError } from "toolbay";
import { parseAllDocuments, stringify } from "yaml";
import { z } from "zod";

/** JSON is YAML too, so one parser reads both. */
function parse(text: string): unknown[] {
  return [...parseAllDocuments(text, { intAsBigInt: true, merge: true })].map((document) => {
    if (document.errors.length) throw new ToolError(document.errors.map((error) => error.message).join("\n"));
    return document.toJS();
  });
}

function json(value: unknown): string {
  const mark = crypto.randomUUID();
  const exact = (_: string, part: unknown) => {
    if (typeof part === "number" && !Number.isFinite(part)) throw new ToolError(`JSON has no ${part}`);
    return typeof part === "bigint" ? mark + part : part;
  };
  return JSON.stringify(value, exact, 2).replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}

tool(
  {
    name: "to_json",
    description: "Convert YAML to JSON, one value for each document, or say where the YAML is wrong.",
    input: z.object({ yaml: z.string() }),
    readOnly: true,
    openWorld: false,
  },
  ({ yaml }) => parse(yaml).map(json).join("\n"),
);

tool(
  {
    name: "from_json",
    description: "Convert JSON text to YAML.",
    input: z.object({ json: z.string() }),
    readOnly: true,
    openWorld: false,
  },
  // Readers of YAML 1.1 would take a bare `no` for false.
  (input) => stringify(parse(input.json)[0], { compat: "yaml-1.1" }),
);
