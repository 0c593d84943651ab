// Nearly every ES module server asks for its own URL, and that should not load all of `URL`.

export function urlOfPath(path: string): string {
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`;
}

export function pathOfUrl(pathOrUrl: string | URL): string {
  const text = String(pathOrUrl);
  return text.startsWith("file://") ? decodeURIComponent(text.slice("file://".length)) : text;
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/")) || "/";
}
