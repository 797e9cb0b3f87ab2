"""LaCL's Figures 3 and 4, for any results. Needs the `bench` extra."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inscope.errors import InscopeError
from inscope.research.bench.results import Result

ENSEMBLES = {"cosine": ("its own embedding", "-"), "cosine-ensemble": ("explicit ensemble", "--")}
COLOURS = {"right": "tab:blue", "wrong": "tab:orange", "out of scope": "tab:gray"}


def draw(results: Sequence[Result], path: Path) -> None:
    """Draw one column for each result: AUROC by layer, above a histogram of the scores."""
    figure = Figure(figsize=(5 * len(results), 7), layout="constrained")
    tops, bottoms = figure.subplots(2, len(results), squeeze=False)
    for result, top, bottom in zip(results, tops, bottoms, strict=True):
        run = result.run
        top.set_title(f"{run.recipe} on {Path(run.scenario).name}, seed {run.seed}", parse_math=False)
        top.sharey(tops[0])
        _layers(top, result)
        _histogram(bottom, result)
    try:
        figure.savefig(path)
    except ValueError as error:
        raise InscopeError(f"Cannot draw {path}: {error}") from error


def _layers(axes: Axes, result: Result) -> None:
    aurocs = [100 * auroc for auroc in result.auroc_by_layer if auroc is not None]
    depths = range(1, len(aurocs) + 1)
    axes.plot(depths, aurocs, "o-", label="one layer")
    for scorer, (label, style) in ENSEMBLES.items():
        if auroc := result.scorers.get(scorer, {}).get("auroc"):
            axes.axhline(100 * auroc, color="black", linestyle=style, label=label)
    axes.set(xlabel="layer", ylabel="AUROC of the nearest cosine (%)", xticks=depths)
    axes.legend(loc="lower right")


def _histogram(axes: Axes, result: Result) -> None:
    for kind, counts in result.histogram.counts.items():
        axes.stairs(counts, result.histogram.edges, fill=True, alpha=0.6, color=COLOURS[kind], label=kind)
    axes.set(xlabel=f"score ({result.settings['scorer']})", ylabel="test rows")
    axes.legend(loc="upper left")
