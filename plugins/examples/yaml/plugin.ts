// Converts between YAML and JSON. Numbers of any size stay exact.

import { tool, ToolError } from "toolbay";
import { parseAllDocuments, stringify, visit, type Scalar, type ScalarTag } from "yaml";
import { z } from "zod";

/** A decimal as JSON writes it, since a `number` may have too few digits for it. */
class Decimal {
  constructor(readonly text: string) {}
}

const decimalTag: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: (value) => value instanceof Decimal,
  resolve: (text) => new Decimal(text),
  stringify: ({ value }) => (value as Decimal).text,
};

/** Leaves alone a decimal that is so short that a `number` holds it. */
function keepDigits(place: unknown, scalar: Scalar): void {
  if (typeof scalar.value !== "number") return;
  const source = (scalar.source ?? "").replaceAll("_", "");
  const parts = /^(?:\+|(-))?0*(\d*)\.?(\d*)(?:e([-+]?)(\d+))?$/i.exec(source);
  if (!parts) return;
  const [, sign = "", whole, fraction, powerSign, power = ""] = parts;
  if (whole.length + fraction.length <= 15 && power.length <= 2) return;
  const text = `${sign}${whole || "0"}.${fraction || "0"}${power && `e${powerSign || "+"}${power}`}`;
  scalar.value = place === "key" ? text : new Decimal(text);
}

/** JSON is YAML too, so one parser reads both. */
function parse(text: string): unknown[] {
  return [...parseAllDocuments(text, { intAsBigInt: true, merge: true })].map((document) => {
    if (document.errors.length) throw new ToolError(document.errors.map((error) => error.message).join("\n"));
    visit(document, { Scalar: keepDigits });
    return document.toJS();
  });
}

function json(value: unknown): string {
  const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };
  const exact = (_: string, part: unknown) => {
    if (typeof part === "number" && !Number.isFinite(part)) throw new ToolError(`JSON has no ${part}`);
    if (part instanceof Decimal) return rawJSON(part.text);
    return typeof part === "bigint" ? rawJSON(String(part)) : part;
  };
  return JSON.stringify(value, exact, 2);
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
  (input) => stringify(parse(input.json)[0], { compat: "yaml-1.1", customTags: [decimalTag] }),
);
