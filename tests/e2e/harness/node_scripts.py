"""The scripts in node_scripts, which the script server of node.py runs."""

from .bay import ROOT

SCRIPTS = ROOT / "tests" / "e2e" / "node_scripts"
CLIENT_PACKAGES = ROOT / "tests" / "clients" / "node_modules"


def scripts_in(area):
    return sorted(path.stem for path in (SCRIPTS / area).glob("*.cjs"))


def script(area, name):
    """Each file exports one async function, which is given `print`."""
    source = (SCRIPTS / area / f"{name}.cjs").read_text()
    return f"const module = {{}};\n{source}\nawait module.exports(print);"
