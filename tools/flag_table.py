"""Writes the tables of docs/flags.md from the flags' definitions: python -m tools.flag_table"""

from itertools import groupby

from sampan import _native
from tools.environments import ROOT

PAGE = ROOT / "docs" / "flags.md"
MARK = "<!-- The rest is written by `python -m tools.flag_table`. -->\n"


def tables() -> str:
    flags = _native.flag_definitions()
    lines = ["", "## Flags with an effect", "", "| Flag | Takes | Default | Effect |", "|---|---|---|---|"]
    lines += [
        f"| `{flag.name}` | {flag.valid_values} | `{flag.default!r}` | {flag.description} |"
        for flag in flags
        if flag.has_effect
    ]
    lines += ["", "## Flags with none", "", "| Why | Flags and their defaults |", "|---|---|"]
    for reason, group in groupby(
        (flag for flag in flags if not flag.has_effect), lambda flag: flag.description
    ):
        lines.append(f"| {reason} | {', '.join(f'`{flag.name}={flag.default!r}`' for flag in group)} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + tables()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
