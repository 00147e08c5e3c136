"""The corpus of real models and images, which lies beside the repository and may be absent."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from tools.environments import BUILD, ROOT

SHARED = ROOT.parent / "shared"
IMAGES = SHARED / "corpus" / "images"


@cache
def unpack(name: str) -> Path:
    """The program file of a corpus model, which is unpacked under build/ on first use."""
    command = [sys.executable, "-B", str(SHARED / "tools" / "corpus.py"), str(BUILD / "corpus"), name]
    return Path(subprocess.check_output(command, text=True).strip())
