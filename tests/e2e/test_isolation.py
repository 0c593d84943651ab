"""What a third party's program can see when the tests run it."""

import os
import subprocess

from harness.isolation import isolated


def output_of(command, **env):
    return subprocess.check_output(isolated(command, **env), text=True)


def test_it_has_only_the_variables_that_it_is_given():
    assert output_of(["env"]) == ""
    assert output_of(["env"], TZ="a=b c") == "TZ=a=b c\n"


def test_it_has_a_network_of_its_own_with_only_loopback():
    assert output_of(["readlink", "/proc/self/ns/net"]).strip() != os.readlink("/proc/self/ns/net")
    interfaces = output_of(["cat", "/proc/net/dev"]).splitlines()[2:]
    assert [line.split(":")[0].strip() for line in interfaces] == ["lo"]
