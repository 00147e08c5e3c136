"""Runs a program as `python` would, with `import paddle` giving Sampan."""

import argparse
import importlib.util
import runpy
import sys
from pathlib import Path

from sampan.compat import install


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sampan.compat", usage="%(prog)s (SCRIPT | -m MODULE) [ARG ...]", description=__doc__
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module instead of a script")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.command:
        parser.error("name a script or a module")
    sys.argv = options.command
    target = sys.argv[0]

    install()
    if options.is_module:
        if importlib.util.find_spec(target.partition(".")[0]) is None:
            parser.error(f"no such module: {target}")
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    if not Path(target).exists():
        parser.error(f"no such script: {target}")
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(target).resolve().parent)
    runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
