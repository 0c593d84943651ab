// What the runtime gives a bundle. `layer/project.ts` in its source is the other side.

export interface Runtime {
  /** The name of the bundle in a stack trace. */
  bundle: string;
  process: {
    argv: string[];
    env: Record<string, string | undefined>;
    on(event: string, listener: (value: unknown) => void): void;
    off(event: string, listener: (value: unknown) => void): void;
  };
  /** The runtime's functions in Rust, by their area. */
  native<Functions>(area: string): Functions;
  /** Loads the parts of Node that code with these words will use. */
  loadAhead(words: string[]): Promise<void>;
  /** Runs code that reads the time of day and keeps nothing that would be wrong in a copy. See `build/patches.js`. */
  withHarmlessClock<T>(work: () => T): T;
  /** The build sets this to the place in the project of each line of the bundle that has one. */
  places: Record<number, string | undefined>;
  /** The build sets this to the words in the code that stand for parts of Node which load at their first use. */
  mentions: string[];
  /** The build sets this to the project's files that its code reads by a relative path, which cannot find them. */
  relativeReads: string[];
}

declare const TOOLBAY_RUNTIME: Runtime;

export const runtime = TOOLBAY_RUNTIME;
