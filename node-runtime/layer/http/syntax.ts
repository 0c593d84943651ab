// What HTTP allows in a method, and in a header's name and value.

const TOKEN = /^[\^_`a-zA-Z\-0-9!#$%&'*+.|~]+$/;
const NOT_IN_A_VALUE = /[^\t\x20-\x7e\x80-\xff]/;

export function isToken(text: string): boolean {
  return TOKEN.test(text);
}

export function isHeaderValue(text: string): boolean {
  return !NOT_IN_A_VALUE.test(text);
}

/** Whether a request with this method says `Content-Length: 0` when it has no body. */
export function expectsBody(method: string): boolean {
  return ["POST", "PUT", "PATCH", "QUERY", "PROPFIND", "PROPPATCH"].includes(method);
}

/** Takes names and values in turn, as Node lists raw headers. */
export function pairsOf(list: string[]): [name: string, value: string][] {
  const pairs: [string, string][] = [];
  for (let index = 0; index < list.length; index += 2) {
    pairs.push([list[index], list[index + 1]]);
  }
  return pairs;
}
