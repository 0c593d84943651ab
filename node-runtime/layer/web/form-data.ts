import { Blob, type BlobLike, File, isBlobLike } from "./blob";
import { defineInterface, INSPECT, type Inspect, toWellFormed } from "./interface";

export type FormValue = string | BlobLike;
export type FormEntry = [name: string, value: FormValue];

export class FormData {
  #entries: FormEntry[] = [];

  append(name: unknown, value: unknown, filename?: string): void {
    this.#entries.push(makeEntry(name, value, filename));
  }

  set(name: unknown, value: unknown, filename?: string): void {
    const entry = makeEntry(name, value, filename);
    const position = this.#entries.findIndex(([other]) => other === entry[0]);
    this.#remove(entry[0]);
    this.#entries.splice(position === -1 ? this.#entries.length : position, 0, entry);
  }

  delete(name: unknown): void {
    this.#remove(toWellFormed(name));
  }

  get(name: unknown): FormValue | null {
    return this.#valuesOf(name)[0] ?? null;
  }

  getAll(name: unknown): FormValue[] {
    return this.#valuesOf(name);
  }

  has(name: unknown): boolean {
    return this.#valuesOf(name).length > 0;
  }

  forEach(visit: (value: FormValue, name: string, form: this) => void, receiver?: unknown): void {
    for (const [name, value] of this.#walk()) {
      visit.call(receiver, value, name, this);
    }
  }

  entries(): IteratorObject<FormEntry> {
    return this.#walk();
  }

  keys(): Iterator<string> {
    return this.#walk().map(([name]) => name);
  }

  values(): Iterator<FormValue> {
    return this.#walk().map(([, value]) => value);
  }

  [Symbol.iterator](): Iterator<FormEntry> {
    return this.#walk();
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    const fields = this.#entries.map(([name]) => {
      const values = this.#valuesOf(name);
      return [name, values.length === 1 ? values[0] : values];
    });
    return `FormData ${inspect(Object.fromEntries(fields), options)}`;
  }

  #valuesOf(name: unknown): FormValue[] {
    const wanted = toWellFormed(name);
    return this.#entries.filter(([other]) => other === wanted).map(([, value]) => value);
  }

  #remove(name: string): void {
    this.#entries = this.#entries.filter(([other]) => other !== name);
  }

  #walk(): IteratorObject<FormEntry> {
    return this.#entries.values().map(([name, value]): FormEntry => [name, value]);
  }
}

defineInterface(FormData, "FormData");

function makeEntry(name: unknown, value: unknown, filename: string | undefined): FormEntry {
  if (isBlobLike(value)) {
    return [toWellFormed(name), asFile(value, filename)];
  }
  if (filename !== undefined) {
    throw new TypeError("Failed to execute 'append' on 'FormData': parameter 2 is not of type 'Blob'");
  }
  return [toWellFormed(name), toWellFormed(value)];
}

function asFile(blob: BlobLike, filename: string | undefined): BlobLike {
  if (filename === undefined && blob.name !== undefined) {
    return blob;
  }
  const name = filename ?? "blob";
  if (blob instanceof Blob) {
    return new File([blob], name, blob);
  }
  const renamed = {
    [Symbol.toStringTag]: "File",
    name,
    size: blob.size,
    type: blob.type,
    arrayBuffer: blob.arrayBuffer?.bind(blob),
    stream: blob.stream?.bind(blob),
  };
  return renamed;
}
