"""Writes rows into the tables of docs/matrix.md. The other rows and the text stay."""

from __future__ import annotations

import os
import re

from environment import REPOSITORY, Attempt, Record
from ladder import Result, blockers
from rows import ROWS, Row

PAGE = REPOSITORY / "docs/matrix.md"
HEADER = [
    "| Package | Built for | Offered | Loads under | What blocks the next weaker rule |",
    "|---|---|---|---|---|",
]
RULE_CELLS = {
    "exact": "`exact`",
    "auto": "`auto`",
    "try": "`try`",
    "named": "named",
    "force:": "`force:`",
    "none": "none",
}


def few(items: list[str], most: int = 3) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(f"`{item}`" for item in items[:most]) + more


def without_folders(text: str) -> str:
    return re.sub(r"(?<![\w.])/\S*/", "", text)


def objection(record: Record) -> str:
    if record.get("trapped"):
        return "traps " + few(record["trapped"])
    text = record.get("refusal") or record.get("evidence_summary") or record["why"]
    return re.sub(
        r" \(headers were compared\)|; [^;]* behaves? differently", "", without_folders(text)
    )


def last_words(attempt: Attempt) -> str:
    """The first sentence of the job's last line."""
    line = without_folders(attempt.output.strip().rpartition("\n")[2])
    return " ".join(re.split(r"\. | \['", line)[0].split())


def explanation(result: Result) -> str:
    by_name = {os.path.basename(record["name"]): record for record in blockers(result)}
    names = sorted(by_name)
    if result.rule == "exact":
        parts = ["Not on the loader's path: " + few(names, len(names))]
    elif result.rule == "auto":
        parts = ["Only another version of " + few(names, len(names))]
    else:
        parts = [f"`{name}`: {objection(by_name[name])}" for name in names]
    traps = sorted({record["name"] for record in result.attempts[-1].all("trap")})
    if traps:
        parts.append("The job calls the trapped " + few(traps))
    if result.rule == "none":
        parts.append(f"The job ends with `{last_words(result.attempts[-1])}`")
    return "<br>".join(parts).replace("|", "\\|")


def first_cells(row: Row) -> str:
    return f"| {row.package.title} | {row.package.built_for} | {row.offered} |"


def line_of(row: Row, result: Result) -> str:
    return f"{first_cells(row)} {RULE_CELLS[result.rule]} | {explanation(result)} |"


def heading_of(row: Row) -> str:
    if row.major == row.package.major:
        return "## On another cuDNN"
    return "## On the next major" if row.major > row.package.major else "## On the major before"


def tally(table: list[str]) -> str:
    rules = [line.split(" | ")[3] for line in table[len(HEADER) :]]
    counts = [f"{rule} {rules.count(rule)}" for rule in RULE_CELLS.values() if rule in rules]
    return f"Rows by rule: {', '.join(counts)}."


def write(row: Row, new_line: str) -> None:
    text = PAGE.read_text()
    lines = [new_line, *text.splitlines()]
    table = list(HEADER)
    for other in ROWS:
        if heading_of(other) == heading_of(row):
            table += [line for line in lines if line.startswith(first_cells(other))][:1]
    before, heading, rest = text.partition(heading_of(row) + "\n")
    if len(table) > len(HEADER) + 1:
        table += ["", tally(table)]
    old = r"(?m)(^\|.*\n)+(\nRows by rule: .*\n)?"
    rest, count = re.subn(old, lambda _: "\n".join(table) + "\n", rest, count=1)
    if not count:
        raise RuntimeError(f"{PAGE} has no table under {heading_of(row)}")
    PAGE.write_text(before + heading + rest)
