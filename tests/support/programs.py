"""Running other processes, and building C and C++ programs against the installed library."""

import os
import subprocess
import sys
from pathlib import Path

import stridewise as sw

ROOT = Path(__file__).parents[2]
INCLUDE = Path(sw.get_include())
LIB = INCLUDE.parent / "lib"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def call(*command, cwd=None, **variables):
    """Programs that are installed beside this Python, such as cmake, come first."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path} | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=1800, cwd=cwd, env=environment
    )


def output_of(*command, **options):
    done = call(*command, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def python(*arguments, **options):
    return call(sys.executable, *arguments, **options)


def script_output(code, **variables):
    """What `code` prints in a new interpreter that can import `support`."""
    path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    return output_of(sys.executable, "-c", code, PYTHONPATH=path, **variables).strip()


def linking(library):
    return [f"-L{LIB}", f"-l{library}", f"-Wl,-rpath,{LIB}"]


def cmake_build(source, build, *definitions):
    output_of("cmake", "-S", source, "-B", build, "-G", "Ninja", *(f"-D{entry}" for entry in definitions))
    output_of("cmake", "--build", build)
    return build
