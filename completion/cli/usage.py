"""`midline usage`."""

import csv
import json
import sys
from contextlib import closing
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from completion.base.errors import MidlineError
from completion.base.home import home
from completion.cli.flags import JsonFlag
from completion.cli.terminal import console
from completion.cli.wording import printable
from completion.store.database import explaining_store_errors, open_store
from completion.store.events import MIGRATIONS
from completion.store.usage import Grouping, Total, totals

# A spreadsheet would run a cell that starts with one of these.
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def usage(
    by: Annotated[
        list[Grouping] | None,
        typer.Option(case_sensitive=False, help="Repeatable. Default: person."),
    ] = None,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="Only the last so many, in UTC. Default: all."),
    ] = None,
    as_json: JsonFlag = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Count the suggestions that were shown and accepted.

    Example: midline usage --by person --by language --days 30
    """
    if as_json and as_csv:
        raise MidlineError("Choose one of --json and --csv.")
    groupings = list(dict.fromkeys(by or [Grouping.PERSON]))
    found: list[Total] = []
    if (path := home() / "usage.db").exists():
        with closing(open_store(path, MIGRATIONS)) as connection, explaining_store_errors(path):
            found = totals(connection, groupings, days)
    if as_json:
        print(json.dumps([each.as_row() for each in found], indent=2))
    elif as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow([*groupings, "shown", "accepted", "characters"])
        writer.writerows(map(_as_cell, each.as_row().values()) for each in found)
    elif found:
        _print_table(groupings, found)
    else:
        console.print(f"No suggestion is on record in {home()} for that time.")


def _as_cell(value: str | int) -> str | int:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_SIGNS) else value


def _print_table(groupings: list[Grouping], found: list[Total]) -> None:
    counts = (Column(name, justify="right") for name in ("Shown", "Accepted", "Rate", "Characters"))
    table = Table(*(each.capitalize() for each in groupings), *counts, box=None, pad_edge=False)
    rows = list(found)
    if len(found) > 1:
        names = dict.fromkeys(groupings, "") | {groupings[0]: "Total"}
        shown = sum(each.shown for each in found)
        accepted = sum(each.accepted for each in found)
        rows.append(Total(names, shown, accepted, sum(each.characters for each in found)))
    for row in rows:
        rate = row.accepted / max(row.shown, row.accepted)
        figures = f"{row.shown:,}", f"{row.accepted:,}", f"{rate:.0%}", f"{row.characters:,}"
        table.add_row(*map(printable, row.group.values()), *figures)
    out = Console(highlight=False, markup=False, emoji=False)
    out.width = out.width if out.is_terminal else 200
    out.print(table)
