// `Intl.Locale`, which takes a language tag apart.

import { unsupported } from "../unsupported";
import { english, type Options, parseTag } from "./locales";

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

  maximize(): Locale {
    const [script, region] = english("places").likely[this.language] ?? [];
    // Chinese is the one common language whose script and region each imply the other.
    const isTraditional =
      this.script === "Hant" || (this.language === "zh" && ["TW", "HK", "MO"].includes(this.region ?? ""));
    const likely = isTraditional ? { script: "Hant", region: "TW" } : { script, region };
    return new Locale(this, { script: this.script ?? likely.script, region: this.region ?? likely.region });
  }

  get weekInfo(): object {
    const { weeks } = english("places");
    // ZZ stands for a region that is not known.
    return { ...(weeks[this.maximize().region ?? ""] ?? weeks.ZZ) };
  }

  minimize(): never {
    throw unsupported("shorten a language tag (Intl.Locale's minimize)");
  }

  toString(): string {
    const keywords = Object.entries({ ca: this.calendar, hc: this.hourCycle, nu: this.numberingSystem });
    const settings = keywords.filter(([, value]) => value).flat();
    return [this.baseName, ...(settings.length > 0 ? ["u", ...settings] : [])].join("-");
  }
}
