"""Keep a spreadsheet from running a user's text as a formula, in a way that reading undoes."""

import re

# Leading apostrophes match too, so that a text which already looks escaped survives the round trip.
FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def escape_formula(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
