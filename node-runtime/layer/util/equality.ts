export { strictCircularDeepEqual as isDeepStrictEqual } from "fast-equals";
