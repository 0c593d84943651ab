// The way to the runtime's functions in Rust.

declare const loadNative: (area: string) => unknown;

/** The functions of one area, which src/native/table.rs names. */
export function native<Functions>(area: string): Functions {
  return loadNative(area) as Functions;
}
