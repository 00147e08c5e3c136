"""The corpus of real models and images, which lies beside the repository and may be absent."""

import csv
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

from tools.environments import BUILD, ROOT

SHARED = ROOT.parent / "shared"
IMAGES = SHARED / "corpus" / "images"


def _table(file: str) -> list[dict[str, str]]:
    with (SHARED / "corpus" / file).open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def _manifest() -> dict[str, dict[str, str]]:
    return {row["name"]: row for row in _table("manifest.tsv")}


def names() -> list[str]:
    return list(_manifest())


def inference_names() -> list[str]:
    return [name for name, row in _manifest().items() if row["weights"] != "none"]


def operators() -> list[str]:
    """The operators that real models use: ProgramDesc's types, and PIR's names with their dialects."""
    return [row["operator"] for row in _table("operators.tsv")]


def bare_program(name: str) -> Path:
    """The program file as its authors saved it, without the time and space that weights take."""
    folder, file = BUILD / "programs" / name, _manifest()[name]["program"]
    if not (folder / file).exists():
        with tarfile.open(SHARED / "corpus" / f"{name}.tar.xz") as archive:
            member = next(member for member in archive if Path(member.name) == Path(file))
            archive.extract(member, folder, filter="data")
    return folder / file


@cache
def unpack(name: str) -> Path:
    """The program file of a corpus model, which is unpacked under build/ on first use."""
    command = [sys.executable, "-B", str(SHARED / "tools" / "corpus.py"), str(BUILD / "corpus"), name]
    return Path(subprocess.check_output(command, text=True).strip())
