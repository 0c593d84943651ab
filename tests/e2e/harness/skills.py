"""Makes skills, and runs the conformance suite's scenarios for them.

    python -m harness.skills FOLDER CACHE PLUGIN

serves the plugin and runs each scenario, with the results in `FOLDER/results`.
"""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

from .bay import Bay
from .conformance import SUITE
from .packaged import attachment

SCENARIOS = ["sep-2640-skills-directory", "sep-2640-skills-enumeration", "sep-2640-skills-manifest"]


def main_file(name: str, body: str = "Do it.", more: str = "") -> str:
    return f"---\nname: {name}\ndescription: Helps with {name}.\n{more}---\n{body}\n"


def attached_skills(files: dict[str, str | bytes]) -> bytes:
    """The section that someone without an SDK would add to a component."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as writer:
        for path, contents in files.items():
            data = contents.encode() if isinstance(contents, str) else contents
            member = tarfile.TarInfo(f"./{path}")
            member.size = len(data)
            writer.addfile(member, io.BytesIO(data))
    return attachment("skills", archive.getvalue())


def write_files(folder: Path, files: dict[str, str | bytes]) -> None:
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def run_scenarios(folder: Path, cache: Path, plugin: str) -> None:
    bay = Bay(folder, cache)
    try:
        url = bay.listen(plugin)
        for scenario in SCENARIOS:
            options = ["--url", f"{url}/mcp", "--scenario", scenario, "--output-dir", "results"]
            subprocess.run([*SUITE, "server", *options], cwd=folder, check=True)
    finally:
        bay.close()


if __name__ == "__main__":
    run_scenarios(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
