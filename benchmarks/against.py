"""Another build of stridewise, loaded beside this one.

Two builds have the same package name, soname and C++ types. The other is therefore loaded from a copy in
which all three are told apart. Its code is unchanged, and is called in this process just as ours is.
"""

import os
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

REPOSITORY = Path(__file__).parents[1]
CACHE = REPOSITORY / "build" / "benchmarks" / "against"


class BuildError(ValueError):
    """A build that cannot be found, made or loaded."""


def load(ref: str) -> ModuleType:
    """The package of a commit, or the one in a folder."""
    package = Path(ref) / "stridewise"
    if not package.is_dir():
        package = _build(_commit(ref))
    files = sorted([*package.rglob("*.py"), *package.rglob("*.so")])
    if not any(file.match("_core.*.so") for file in files):
        raise BuildError(f"{package} is not a built package: it has no _core module")
    contents = {file.relative_to(package): file.read_bytes() for file in files}
    # As long as "stridewise", since it takes that word's place in binaries.
    name = "sw" + sha256(b"".join(contents.values())).hexdigest()[:8]
    with TemporaryDirectory(dir=_cache()) as folder:
        for path, content in contents.items():
            target = Path(folder, name, str(path).replace("libstridewise.", f"lib{name}."))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(_renamed(content, name.encode(), is_binary=path.suffix == ".so"))
        sys.path.insert(0, folder)
        try:
            return import_module(name)
        except ImportError as error:
            raise BuildError(f"{package} cannot be loaded: {error}") from None
        finally:
            sys.path.remove(folder)


def _renamed(content: bytes, name: bytes, is_binary: bool) -> bytes:
    if not is_binary:
        return re.sub(rb"\bstridewise\b", name, content)
    # The dot picks out the soname and Python's modules. Symbols may stay: each library is opened locally.
    content = content.replace(b"stridewise.", name + b".")
    # pybind11 keeps its registry of C++ types under this key.
    return content.replace(b"__pybind11_internals_", b"__" + name[2:] + b"_internals_")


def _cache() -> Path:
    CACHE.mkdir(parents=True, exist_ok=True)
    return CACHE


def _commit(ref: str) -> str:
    command = ["git", "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"]
    found = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    if found.returncode:
        raise BuildError(f"expected a commit, or a folder that holds a built stridewise package, got {ref!r}")
    return found.stdout.strip()


def _build(commit: str) -> Path:
    home = _cache() / f"{commit[:12]}-{sys.implementation.cache_tag}"
    if (package := home / "stridewise").is_dir():
        return package
    print(f"building {commit[:12]} in {home}", file=sys.stderr)
    shutil.rmtree(home, ignore_errors=True)  # What an interrupted build left.
    (source := home / "source").mkdir(parents=True)
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    # With the same relative paths as `make build`, ccache finds what that compiled.
    install = "-m pip install -v --no-build-isolation --no-deps --config-settings build-dir=build/editable"
    with (log := home / "build.log").open("w") as stream:
        built = subprocess.run(
            [sys.executable, *install.split(), "--target", "installed", "."],
            cwd=source,
            env=os.environ | {"CCACHE_BASEDIR": str(source.resolve()), "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
            stdout=stream,
            stderr=subprocess.STDOUT,
        )
    if built.returncode:
        raise BuildError(f"{commit[:12]} did not build; see {log}")
    (source / "installed" / "stridewise").rename(package)
    shutil.rmtree(source)
    return package
