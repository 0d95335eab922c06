"""The module belongs to the main interpreter."""

import subprocess
import sys

import pytest

CODE = '''
import _testcapi
{before}
_testcapi.run_in_subinterp("""
try:
    import stridewise
except ImportError as failure:
    print(failure, flush=True)
""")
import stridewise as sw
print(sw.conv([1.0, 2.0], [3.0]))
'''


@pytest.mark.parametrize("before", ["", "import stridewise"])
def test_a_subinterpreter_gets_an_import_error_and_harms_nothing(before):
    pytest.importorskip("_testcapi")
    command = [sys.executable, "-c", CODE.format(before=before)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == [
        "stridewise cannot be imported in a subinterpreter; use the main one",
        "[3. 6.]",
    ], done.stderr
