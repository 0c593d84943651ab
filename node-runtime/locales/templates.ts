// Turns what ICU has formatted back into templates.

import type { Part, PluralTemplates, Template } from "../layer/intl/data";

const PARTS_OF_NUMBER = ["integer", "group", "decimal", "fraction"];

export function templateOf(parts: Part[]): Template {
  const template: Template = [];
  for (const { type, value } of parts) {
    if (!PARTS_OF_NUMBER.includes(type)) {
      template.push({ type, value });
    } else if (template.at(-1)?.type !== "number") {
      template.push({ type: "number", value: "" });
    }
  }
  return template;
}

/** Between them, these are in every plural category of the recorded languages that a small number can be in. */
export const SAMPLES = [1, 2, 5, 1.5];

export function pluralTemplates(
  locale: string,
  format: (number: number) => Part[],
  samples = SAMPLES,
): PluralTemplates {
  const rules = new Intl.PluralRules(locale);
  const templates: PluralTemplates = {};
  for (const sample of samples) {
    templates[rules.select(sample)] = templateOf(format(sample));
  }
  const other = templates.other ?? Object.values(templates)[0];
  const differing = Object.entries(templates).filter(
    ([, template]) => JSON.stringify(template) !== JSON.stringify(other),
  );
  return { ...Object.fromEntries(differing), other };
}

export function valueIn(parts: Part[], type: string): string {
  return parts.find((part) => part.type === type)?.value ?? "";
}

/** Every way to give each name one of its values. */
export function combinations<Value>(choices: Record<string, readonly Value[]>): Record<string, Value>[] {
  let all: Record<string, Value>[] = [{}];
  for (const [name, values] of Object.entries(choices)) {
    all = all.flatMap((earlier) => values.map((value) => ({ ...earlier, [name]: value })));
  }
  return all;
}

export const WIDTHS = ["long", "short", "narrow"] as const;
