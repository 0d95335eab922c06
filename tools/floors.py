"""Prints the oldest packages that pyproject.toml allows, as pins. Fails unless run by the oldest Python."""

import re
import sys
from pathlib import Path


def setting(name: str) -> list[str]:
    """The strings of a one-line setting. Python 3.10 has no TOML reader."""
    text = (Path(__file__).resolve().parents[1] / "pyproject.toml").read_text()
    line = re.search(rf'^{name} = (".*"|\[.*\])$', text, re.MULTILINE)
    if line is None:
        sys.exit(f"pyproject.toml: expected `{name} = ...` on one line")
    return re.findall(r'"(.*?)"', line[1])


def pin(requirement: str) -> str:
    if not re.fullmatch(r"[\w.-]*>=[\d.]+", requirement):
        sys.exit(f"pyproject.toml: got {requirement!r}; expected a floor, such as 'numpy>=1.26'")
    return requirement.replace(">=", "==")


def main() -> None:
    oldest = pin(*setting("requires-python")).removeprefix("==")
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    if running != oldest:
        sys.exit(f"{sys.executable} is Python {running}; expected {oldest}, the floor in pyproject.toml")
    print(*map(pin, setting("dependencies") + setting("torch")), sep="\n")


if __name__ == "__main__":
    main()
