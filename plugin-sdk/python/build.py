"""The steps of a build that need Python. `toolbay build` runs them in the project's folder.

    build.py sources CACHE          Installs the dependencies, archives them and the project, and prints the key of the
                                    runtime that they need.
    build.py runtime CACHE FOLDER   Makes that runtime in a folder, with an archive of the standard library.

CACHE is a folder for what projects have in common.
"""

import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("this project needs Python 3.11 or later")

from build_tools import dependencies, project, runtime


def main(step: str, cache: str, folder: str = "") -> None:
    installed = dependencies.install(project.declared_dependencies(), Path(cache))
    if step == "sources":
        project.write_sources(installed)
        print(runtime.key(installed.extensions))
    else:
        runtime.build(installed.extensions, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
