"""Prints a table of how each server did, and exits with 1 if any did worse than its pin says."""

import argparse
import sys
from pathlib import Path

from .downloads import download
from .pins import BUILD, Pin, read_pins
from .runner import run_trial
from .trial import Verdict


def describe(pin: Pin, verdict: Verdict) -> str:
    if verdict.faults:
        return f"**failed**: see {pin.folder / 'faults.txt'}"
    if verdict.refusal:
        return f"cannot run: {verdict.refusal}"
    if verdict.known_differences:
        return f"the same, apart from {', '.join(verdict.known_differences)}"
    return "the same"


def print_table(pins: list[Pin], binary: Path) -> list[Verdict]:
    print("| server | tools | succeed under Node | the same under Toolbay | |\n| --- | --- | --- | --- | --- |")
    verdicts = []
    for pin in pins:
        verdict = run_trial(pin, binary)
        verdicts.append(verdict)
        cells = [pin.name, verdict.tools, verdict.succeeded_on_node, verdict.same_tools, describe(pin, verdict)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    tools = sum(verdict.tools for verdict in verdicts)
    succeeded = sum(verdict.succeeded_on_node for verdict in verdicts)
    same = sum(verdict.same_tools for verdict in verdicts)
    working = sum(not verdict.faults and not verdict.refusal for verdict in verdicts)
    print(f"| all | {tools} | {succeeded} | {same} | {working} of {len(verdicts)} work |")
    return verdicts


def main() -> int:
    pins = read_pins()
    parser = argparse.ArgumentParser(prog="compat", description="Compares npm servers under Node and under Toolbay.")
    parser.add_argument("names", nargs="*", help="servers or groups to run; the default is all")
    parser.add_argument("--toolbay", type=Path, default=BUILD / "release/toolbay", help="the program to try")
    parser.add_argument("--download", action="store_true", help="install the servers, and run nothing")
    options = parser.parse_args()
    known = {*pins, *(pin.group for pin in pins.values())}
    for name in options.names:
        if name not in known:
            parser.error(f"no server or group is named {name}; they are {', '.join(sorted(known))}")
    chosen = [pin for pin in pins.values() if not options.names or {pin.name, pin.group} & set(options.names)]
    if options.download:
        for pin in chosen:
            download(pin)
        return 0
    verdicts = print_table(chosen, options.toolbay.resolve())
    return 1 if any(verdict.faults for verdict in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
