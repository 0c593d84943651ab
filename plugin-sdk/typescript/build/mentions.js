// Finds the words in the code that stand for parts of Node which the runtime loads only at their first use.

const WORDS = [
  ...["fetch", "Request", "Response", "Headers", "FormData", "Blob", "URL", "URLSearchParams"],
  ...["AbortController", "AbortSignal", "EventTarget", "ReadableStream", "TransformStream", "TextDecoderStream"],
  ...["Buffer", "TextEncoder", "TextDecoder", "structuredClone", "console", "crypto", "subtle", "promises"],
  ...["Intl", "localeCompare", "toLocaleString", "toLocaleDateString", "toLocaleTimeString"],
];
const PATTERN = new RegExp(`\\b(${WORDS.join("|")})\\b`, "g");
/** Zod and the SDK mention much that few plugins reach. */
const PASSED_OVER = /(^|\/)(node_modules\/zod|\.toolbay)\//;
/** Zod checks a URL with the first, and the SDK's `files` uses the others. */
const ALWAYS = ["URL", "TextEncoder", "TextDecoder"];

/** `sources` has the text of each file in the bundle, by its path. */
export function mentionsIn(sources) {
  const found = new Set(ALWAYS);
  for (const [path, text] of sources) {
    if (PASSED_OVER.test(path)) continue;
    for (const word of text.match(PATTERN) ?? []) found.add(word);
  }
  return [...found].sort();
}
