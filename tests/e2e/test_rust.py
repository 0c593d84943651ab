"""What `toolbay build` adds to Cargo's build."""

import pytest
from harness import author

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("rust")]


def test_a_project_that_says_nothing_of_overflow_has_it_checked(bay, built):
    project = built("rust")
    manifest = project / "Cargo.toml"
    original = manifest.read_text()
    assert "overflow-checks = true\n" in original
    try:
        manifest.write_text(original.replace("overflow-checks = true\n", ""))
        author.toolbay(project, "build")
    finally:
        manifest.write_text(original)
    done = bay.run("call", "suite_size", "kib=5000000", "--plugin", project / "suite.wasm", "--storage", status=1)
    assert "overflow" in done.stdout + done.stderr
