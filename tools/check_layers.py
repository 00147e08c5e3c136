"""Checks that each C++ layer includes only the layers beneath it, and that heavy libraries stay in theirs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include those on its line, and whatever they may.
USES: dict[str, list[str]] = {
    "base": [],
    "program": ["base"],
    "formats": ["program", "ops"],
    "pattern": ["base"],
    "graph": ["program", "pattern"],
    "ir": ["pattern"],
    "primitives": ["ir"],
    "ops": ["program", "primitives"],
    "passes": ["graph", "ops"],
    "runtime": ["primitives"],
    "backends/reference": ["runtime"],
    "backends/cpu": ["runtime"],
    "api": ["formats", "passes", "backends/reference", "backends/cpu"],
    "bindings": ["api"],
    "paddle_inference_c": ["api"],
}
# The one layer that may include each library.
OWNERS = {"hwy": "backends/cpu", "nanobind": "bindings"}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


def visible_from(layer: str) -> set[str]:
    return {layer}.union(*map(visible_from, USES[layer]))


def layer_of(path: str) -> str | None:
    """The layer of a path such as `sampan/base/error.h` or `bindings/module.cc`."""
    return next((layer for layer in USES if path.removeprefix("sampan/").startswith(f"{layer}/")), None)


def objection(layer: str, header: str) -> str | None:
    library = header.partition("/")[0]
    if library == "..":
        return "other layers are named as sampan/LAYER/FILE"
    if OWNERS.get(library, layer) != layer:
        return f"only {OWNERS[library]} may include {library}"
    if library == "sampan" and layer_of(header) not in visible_from(layer):
        return f"{layer} may include only {', '.join(sorted(visible_from(layer)))}"
    return None


def violations(root: Path) -> Iterator[str]:
    for top in (root / "src", root / "python"):
        for file in sorted([*top.rglob("*.h"), *top.rglob("*.cc")]):
            name, layer = file.relative_to(root), layer_of(file.relative_to(top).as_posix())
            if layer is None:
                yield f"{name}: is in none of the layers that {Path(__file__).name} lists"
                continue
            for number, line in enumerate(file.read_text("utf-8").splitlines(), start=1):
                if (include := INCLUDE.match(line)) and (reason := objection(layer, include[1])):
                    yield f"{name}:{number}: includes {include[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parent.parent)) or 0)
