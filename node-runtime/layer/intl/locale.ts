// `Intl.Locale`, which takes a language tag apart.

import { unsupported } from "../unsupported";
import { type Options, parseTag } from "./locales";

export class Locale {
  readonly language: string;
  readonly script?: string;
  readonly region?: string;
  readonly baseName: string;
  readonly calendar?: string;
  readonly hourCycle?: string;
  readonly numberingSystem?: string;

  constructor(tag: unknown, options: Options = {}) {
    const given = parseTag(tag);
    const subtags = [
      options.language ?? given.language,
      options.script ?? given.script,
      options.region ?? given.region,
    ];
    const { language, script, region, baseName } = parseTag(subtags.filter(Boolean).join("-"));
    this.language = language;
    this.script = script;
    this.region = region;
    this.baseName = baseName;
    this.calendar = (options.calendar as string | undefined) ?? given.keywords.ca;
    this.hourCycle = (options.hourCycle as string | undefined) ?? given.keywords.hc;
    this.numberingSystem = (options.numberingSystem as string | undefined) ?? given.keywords.nu;
  }

  maximize(): never {
    throw unsupported("tell a language's likely script and region (Intl.Locale's maximize)");
  }

  minimize(): never {
    throw unsupported("tell a language's likely script and region (Intl.Locale's minimize)");
  }

  toString(): string {
    const keywords = Object.entries({ ca: this.calendar, hc: this.hourCycle, nu: this.numberingSystem });
    const settings = keywords.filter(([, value]) => value).flat();
    return [this.baseName, ...(settings.length > 0 ? ["u", ...settings] : [])].join("-");
  }
}
