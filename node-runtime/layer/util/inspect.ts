// Node's own `inspect` and `format`, from a library. It is large, so format.ts loads it only for what needs it.

export { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
