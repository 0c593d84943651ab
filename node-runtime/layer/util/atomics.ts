// QuickJS has no `Atomics` without threads. With one thread, every operation is atomic.

import { now } from "../process/clock";

type Operation = (numbers: Int32Array, index: number, value: number) => number;

/** Makes an operation that stores what `combine` gives, and returns the old value. */
function update(combine: (old: number, value: number) => number): Operation {
  return (numbers, index, value) => {
    const old = numbers[index];
    numbers[index] = combine(old, value);
    return old;
  };
}

/** Packages use it to sleep. Nothing else runs meanwhile, so nothing can wake it early. */
function wait(numbers: Int32Array, index: number, expected: number, milliseconds = Infinity): string {
  if (numbers[index] !== expected) {
    return "not-equal";
  }
  if (milliseconds === Infinity) {
    throw new TypeError("Atomics.wait would never end, since there is no other thread");
  }
  const end = now() + milliseconds;
  while (now() < end);
  return "timed-out";
}

export const Atomics = {
  load: (numbers: Int32Array, index: number) => numbers[index],
  store: (numbers: Int32Array, index: number, value: number) => (numbers[index] = value),
  exchange: update((_, value) => value),
  add: update((old, value) => old + value),
  sub: update((old, value) => old - value),
  and: update((old, value) => old & value),
  or: update((old, value) => old | value),
  xor: update((old, value) => old ^ value),
  compareExchange: (numbers: Int32Array, index: number, expected: number, value: number) =>
    update((old) => (old === expected ? value : old))(numbers, index, value),
  notify: () => 0,
  wait,
};
