// Prints the data of `Intl` as JSON, by the name that each piece has in the layer. build.mjs runs it.
//
// ICU would add megabytes to the component, and the libraries that do its work in JavaScript take seconds to start in
// QuickJS. So the Node that builds the runtime is asked how each locale writes each combination of options.

import { type LocaleData, LOCALES } from "../layer/intl/data";
import { recordDates } from "./dates";
import { recordEnglish } from "./english";
import { recordNumbers, recordWords } from "./numbers";

if (Intl.DateTimeFormat.supportedLocalesOf(LOCALES).length < LOCALES.length) {
  throw new Error("The runtime must be built with a Node that has the full ICU, as the official builds do.");
}

const folders: Record<string, object> = { english: recordEnglish() };
for (const locale of LOCALES) {
  folders[locale] = {
    dates: recordDates(locale),
    numbers: recordNumbers(locale),
    words: recordWords(locale),
  } satisfies LocaleData;
}

const files: Record<string, unknown> = {};
for (const [folder, areas] of Object.entries(folders)) {
  for (const [area, data] of Object.entries(areas)) {
    files[`intl/recorded/${folder}/${area}`] = data;
  }
}
process.stdout.write(JSON.stringify(files));
