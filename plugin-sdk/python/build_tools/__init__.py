"""The parts of `build.py`. They run on the author's machine, in the project's folder."""
