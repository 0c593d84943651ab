import net from "node:net";
import url from "node:url";
import { inspect } from "node:util";
import { check, checkFailure } from "./check.mjs";

const PARTS = ["href", "origin", "protocol", "username", "password", "host", "port", "pathname", "search", "hash"];
const partsOf = (parsed) => PARTS.map((part) => parsed[part]);

for (const [input, base] of [
  ["HTTPS://Us er:p@ss@EXAMPLE.com:443/a/../b c/ü?q=a b&r='\"#f g"],
  ["../x?y", "http://example.com:8080/a/b/c"],
  ["https://bücher.example/\ud800"],
  ["http://[::ffff:1.2.3.4]:81"],
  ["http://0x7f.1/"],
  ["file:///tmp/a b"],
  ["test://static/resource/1"],
  ["mailto:someone@example.com?subject=hi"],
  ["https://example.com/{id}/a|b/%zz?{x}|^`"],
  ["https://example.com?#"],
]) {
  await check(`parse ${JSON.stringify(input)}`, () => partsOf(new URL(input, base)));
}
await checkFailure("relative", () => new URL("/path"));
await check("canParse", () => [URL.canParse("a:"), URL.canParse("a"), URL.parse("a"), URL.parse("a", "b://c/")]);
await check("setters", () => {
  const changed = new URL("http://example.com/a?b=c");
  Object.assign(changed, {
    protocol: "https",
    port: 8443,
    pathname: "x y?",
    hash: "h",
    username: "ü",
    hostname: "b.c",
  });
  changed.port = "not a port";
  return changed;
});
await check("parameters follow their URL", () => {
  const address = new URL("http://example.com/?a=1&b=~");
  const parameters = address.searchParams;
  parameters.append("c d", "é&+*");
  const afterAppend = address.href;
  address.search = "z=9";
  const afterSearch = [...parameters];
  parameters.delete("z");
  return [afterAppend, afterSearch, address.href];
});
await check("parameters", () => {
  const parameters = new URLSearchParams("?b=2&a=%zz+%C3%A9&b=1&&c&=d&e=%ff");
  const before = [[...parameters], parameters.getAll("b"), parameters.has("b", "3"), parameters.size];
  parameters.set("b", undefined);
  parameters.sort();
  return [before, `${parameters}`, [...parameters.keys()], `${new URLSearchParams({ list: [1, 2], none: null })}`];
});
await checkFailure("a bad pair", () => new URLSearchParams([["a"]]));
await check("inspect", () => inspect(new URL("https://example.com/a?b=c")));
await check("legacy", () => {
  const parsed = url.parse("http://u:p@Example.com:80/a b?x=1&x=2#h", true);
  const formatted = url.format({ protocol: "https", host: "a.b", pathname: "c", query: { d: [1, 2] } });
  return [
    JSON.stringify(parsed, [...Object.keys(parsed).sort(), "x"]),
    formatted,
    url.resolve("http://a/b/c", "../d"),
    url.format(new URL("a://b")),
  ];
});
await check("files", () => [url.pathToFileURL("/a b/#?%"), url.fileURLToPath("file:///a%20b")]);
await checkFailure("not a file", () => url.fileURLToPath("http://a/"), ["name", "code"]);
await check("domains", () => [url.domainToASCII("Bücher.de"), url.domainToUnicode("xn--bcher-kva.de")]);
await check("isIP", () =>
  ["1.2.3.4", "1.2.3", "1.2.3.4.", "01.2.3.4", "256.1.1.1", "::", "fe80::1%eth0", "::1.2.3.4", "1::2::3", ""].map(
    net.isIP,
  ),
);
await check("BlockList", () => {
  const list = new net.BlockList();
  list.addSubnet("10.0.0.0", 8);
  list.addRange("1.1.1.1", "1.1.1.9");
  list.addSubnet("fc00::", 7, "ipv6");
  const inVersion4 = ["10.9.9.9", "11.0.0.0", "1.1.1.9", "bad"].map((address) => list.check(address));
  const inVersion6 = ["fd12::1", "fe00::", "::ffff:10.0.0.1"].map((address) => list.check(address, "ipv6"));
  return [list.rules, inVersion4, inVersion6];
});
