"""Writes the table of docs/operators.md from the registry: python -m tools.operator_table"""

from itertools import groupby

from sampan import _native
from tools.environments import ROOT

PAGE = ROOT / "docs" / "operators.md"
MARK = "<!-- The rest is written by `python -m tools.operator_table`. -->\n"


def entry(op_type: str) -> str:
    names = _native.pir_names_of(op_type)
    if names == [op_type]:
        return f"`{op_type}`"
    return f"`{op_type}` ({', '.join(f'`{name}`' for name in names) or 'none'})"


def table() -> str:
    op_types = _native.get_all_op_names()
    lines = [
        "",
        f"## The {len(op_types)} operators",
        "",
        "Each is listed by its ProgramDesc name. Where PIR has other names for it, or none, they follow in",
        "brackets, without `pd_op.` or the underscore that marks working in place.",
        "",
        "| | Operators |",
        "|---|---|",
    ]
    for initial, group in groupby(op_types, lambda op_type: op_type[0]):
        lines.append(f"| {initial} | {', '.join(map(entry, group))} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + table()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
