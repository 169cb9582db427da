"""The parts that are different on Windows pass their own tests on Windows Python."""

import subprocess
from xml.etree import ElementTree

import pytest

from tests.checkout import CHECKOUT
from tests.wine import windows_path, wine_cache

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2160)]

PYTHONS = {"3.8": "winpy38", "3.11": "winpy"}
CONTROLLER = [
    "tests/controller",
    "tests/stored_data/test_first_formats.py",
    "tests/stored_data/test_released_runs.py",
]
LAUNCHERS = [
    "tests/launchers/agent/test_hook.py",
    "tests/launchers/agent/trees/test_windows.py",
    "tests/launchers/fleet_file/test_saving.py",
    "tests/launchers/test_interpreters.py",
    "tests/launchers/test_logon.py",
    "tests/launchers/test_shortcuts.py",
]
SUITES = {  # the longest first; only here does 3.8 run at all, so it leaves nothing out
    "3.11-controller": ("3.11", CONTROLLER, "not slow and not portable"),
    "3.8-agent": ("3.8", ["tests/launchers/agent"], ""),
    "3.8-libraries": ("3.8", ["tests/client", "tests/monitors/failures"], ""),
    "3.11-launchers": ("3.11", LAUNCHERS, "not slow"),
}


def run_python(version, *arguments):
    return subprocess.run(
        [wine_cache() / "bin" / PYTHONS[version], *arguments],
        cwd=CHECKOUT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=2100,
    )


@pytest.mark.parametrize("version", PYTHONS)
def test_a_child_with_no_environment_imports_this_checkout_on_windows(version):
    child = (
        "import os, sys, rlfleet.launchers as package;"
        "print(sys.platform, '%d.%d' % sys.version_info[:2],"
        " os.path.samefile(package.__file__, sys.argv[1]))"
    )
    parent = (
        "import subprocess, sys;"
        "print(subprocess.check_output([sys.executable, '-c', *sys.argv[1:]],"
        " cwd='C:/', env={'SYSTEMROOT': 'C:/windows'}, text=True))"
    )
    expected = windows_path(CHECKOUT / "launchers" / "__init__.py")

    result = run_python(version, "-c", parent, child, expected)

    assert result.stdout.split() == ["win32", version, "True"]


@pytest.mark.apart
@pytest.mark.parametrize(("version", "paths", "marks"), SUITES.values(), ids=list(SUITES))
def test_the_suite_passes_on_windows(version, paths, marks, tmp_path):
    report = tmp_path / "report.xml"

    result = run_python(
        version,
        *("-m", "pytest", *paths, "-q", "-ra", "-p", "no:cacheprovider"),
        *(["-m", marks] if marks else []),
        f"--junitxml={windows_path(report)}",
    )

    assert result.returncode == 0, result.stdout
    cases = list(ElementTree.parse(report).iter("testcase"))
    skipped = [case for case in cases if case.find("skipped") is not None]
    assert len(skipped) < len(cases) / 2, f"most tests did not run:\n{result.stdout}"
