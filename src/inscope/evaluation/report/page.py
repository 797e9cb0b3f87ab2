"""The evaluation report: one HTML file that loads nothing else."""

import base64
import hashlib
import re
from collections.abc import Callable
from importlib.resources import files

from inscope.errors import listing
from inscope.evaluation.evaluation import MEANINGS, Evaluation
from inscope.evaluation.report.diagnosis import Diagnosis

NAME_BREAK = re.compile(r"(?<=[_/.])|(?<=[a-z])(?=[A-Z])")  # where a line may break in an intent's name


def render(
    evaluation: Evaluation, diagnosis: Diagnosis, model: str, data: str, command: Callable[[str, float], str]
) -> str:
    """`model` and `data` are display names; `command` builds `calibrate` from an option and its value."""
    import jinja2  # the server imports this module, and may be installed without it

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda value: "n/a" if value is None else f"{value:.1%}",
        "number": "{:,}".format,
        "listing": listing,
        "name_parts": NAME_BREAK.split,
    }
    script = files(__package__).joinpath("assets/report.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        **vars(diagnosis),
        evaluation=evaluation,
        meanings=MEANINGS,
        model=model,
        data=data,
        command=command,
        script=script,
        # Should escaping ever fail, the browser still runs no script but this one.
        script_hash=csp_hash(script),
    )


def csp_hash(source: str) -> str:
    """The hash by which a Content-Security-Policy allows one inline script or style."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
