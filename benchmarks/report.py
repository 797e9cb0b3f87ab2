"""The tables and plots of docs/results.md and the README, from the figures that the steps have written.

In those pages, `<!--NAME-->` marks a place: the lines from there to the next blank one are this module's.
A row that has no figures is left out, and one with fewer seeds than were planned says so.
"""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from bots import HERE, PEERS, WITH_SPANS, Model
from error_budget import BUDGETS, TRAFFIC_BUDGETS
from steps import BLIND, CUREKART, HINT3, LARGE, RACED, SEEDS, SERVED, SOFMATTRESS, STEPS, TEN_SHOT, TRAINED
from traffic import ROUTER_BUDGET, ROUTER_ROUNDS

DOCS = HERE.parent / "docs"
PAGES = (DOCS / "results.md", HERE.parent / "README.md")
NAMES = {
    CUREKART: "Curekart",
    SOFMATTRESS: "SOFMattress",
    "clinc150": "CLINC150",
    "banking77-1500": "Banking77",
    "clinc150-3000": "CLINC150",
    "setfit": "SetFit",
    "model2vec": "model2vec",
    "semantic-router": "semantic-router",
    "st-onnx-int8": "sentence-transformers",
    "inscope": "inscope",
    "recognizers": "Recognizers-Text",
    "dateparser": "dateparser",
}
LANGUAGES = {"nl": "Dutch", "fr": "French", "it": "Italian", "pt": "Portuguese", "es": "Spanish"}
HARD_KINDS = {
    "Plain, padded, long, emoji, complaints†": (
        "plain",
        "padded",
        "long",
        "emoji",
        "full-width",
        "complaint",
    ),
    "Several typos": ("typos",),
    "Two requests†": ("two-requests",),
    "Mash, replies, fragments†": ("noise", "short-reply", "fragment"),
    "Foreign requests†": ("shared-verb", "long-foreign"),
}
Table = Iterator[list[str]]


def named(key: str) -> str:
    return NAMES.get(key, f"`{key}`")


def number(value: float | None, form: str = ".1f") -> str:
    """The form "~" gives three significant digits, or a whole number if that has more."""
    if value is None:
        return ""
    return format(value, (",.0f" if value >= 99.5 else ".3g") if form == "~" else form)


class Figures:
    """The figures of one step, or of its runs with several seeds."""

    def __init__(self, records: dict[str, dict], *parts: object) -> None:
        name = ".".join(map(str, parts))
        planned = [name] if name in STEPS else [each for seed in SEEDS if (each := f"{name}.{seed}") in STEPS]
        self.runs = [records[each]["figures"] for each in planned if each in records]
        self.note = f" ({len(self.runs)} of {len(planned)} seeds)" * (0 < len(self.runs) < len(planned))

    def values(self, key: str) -> list[float]:
        return [run[key] for run in self.runs if run.get(key) is not None]

    def mean(self, key: str) -> float | None:
        return fmean(values) if (values := self.values(key)) else None

    def cells(self, *keys: str, form: str = ".1f") -> list[str]:
        return [number(self.mean(key), form) for key in keys]

    def spread(self, *keys: str) -> list[str]:
        deviations = (f"±{stdev(values):.1f}" if len(values := self.values(key)) > 1 else "" for key in keys)
        return [mean + deviation for mean, deviation in zip(self.cells(*keys), deviations, strict=True)]

    def row(self, label: str, *cells: str) -> list[str]:
        return [label + self.note, *cells] if self.runs else []


Lookup = Callable[..., Figures]


def ratio(above: float | None, below: float | None) -> str:
    return number(above / below, "~") if above and below else ""


def counted(runs: list[dict], groups: Sequence[str]) -> str:
    """How many of these groups' rows are right, of how many."""
    counts = [(run[each] / 100, run[f"{each} rows"]) for run in runs for each in groups if each in run]
    return f"{sum(share * rows for share, rows in counts):.0f}/{sum(rows for _, rows in counts)}"


def budget(of: Lookup) -> Table:
    yield ["Data", "Budget", "Answered", "Error", "TRACER: answered", "Error"]
    for bot, budgets in BUDGETS.items():
        ours, theirs = of("error_budget", bot, "default"), of("tracer", bot)
        for each in budgets:
            answered, error = f"answered {each}", f"error {each}"
            cells = (
                *ours.spread(answered),
                *ours.cells(error),
                *theirs.spread(answered),
                *theirs.cells(error),
            )
            yield ours.row(named(bot), str(each), *cells[:-1], cells[-1] + theirs.note)


def validity(of: Lookup) -> str | None:
    own = of("validity", Model("banking77-1500"))
    text = "Of 200 calibrations, {}% did, and {}% were refused. The mean error was {}."
    return text.format(*own.cells("over_budget", "refused", "error")) if own.runs else None


def traffic(of: Lookup) -> Table:
    def cell(own: Figures, each: object) -> str:
        """The error is that of the seeds whose budget was not refused."""
        refused = len(own.runs) - len(own.values(f"error {each}"))
        both = " / ".join(own.cells(f"answered {each}", f"error {each}"))
        return "Refused" if refused == len(own.runs) else both + f" ({refused} refused)" * bool(refused)

    yield ["Answered / error", "No budget", *(f"Budget {each}" for each in TRAFFIC_BUDGETS)]
    for bot in HINT3:
        own = of("budget_on_traffic", bot, "default")
        yield own.row(named(bot), *(cell(own, each) for each in ("none", *TRAFFIC_BUDGETS)))


def quality(of: Lookup) -> Table:
    yield ["Data", "Accuracy", "AUROC", "FPR95", "Genuine, rejected", "Out of scope, rejected"]
    for bot in (*LARGE, TEN_SHOT, *HINT3):
        own = of("quality", bot, "default")
        yield own.row(named(bot), *own.spread("accuracy", "auroc", "fpr95", "false_reject", "oos_recall"))


def speed(of: Lookup, bot: str) -> Table:
    yield [named(bot), "Accuracy", "AUROC", "Message, ms", "×SetFit", "Batch, texts/s", "×SetFit", "MB"]
    race = of("race", bot)
    for system in RACED[CUREKART]:
        own, saved = of("quality", bot, system), of("train", Model(bot, system))
        ms, rate = race.mean(f"{system} ms"), race.mean(f"{system} per_second")
        yield saved.row(
            named(system) + own.note,
            *own.cells("accuracy", "auroc"),
            *(number(ms, "~"), ratio(race.mean("setfit ms"), ms)),
            *(number(rate, "~"), ratio(rate, race.mean("setfit per_second"))),
            *([""] if system == "semantic-router" else saved.cells("disk_mb")),  # it saves no model
        )


def training(of: Lookup) -> Table:
    done = {(bot, recipe): own for bot, recipe in TRAINED if (own := of("training", bot, recipe)).runs}
    yield ["", *(named(recipe if bot == CUREKART else bot) for bot, recipe in done)]
    for label, figure in (("Seconds", "seconds"), ("Peak MB", "mb")) if done else ():
        yield [label, *(number(own.mean(figure), ",.0f") for own in done.values())]


def serving(of: Lookup) -> Table:
    yield ["Server", "Workers", "Requests/s", "p50, ms", "p99", "Alone, p50", "MB"]
    for system, workers in SERVED:
        own = of("serving", Model(CUREKART, system), workers)
        cells = own.cells("per_second", "p50_ms", "p99_ms", "alone_ms", "memory_mb", form="~")
        yield own.row(named(system), str(workers), *cells)


def scale(of: Lookup) -> Table:
    yield ["Intents", "Examples", "Train, s", "Load, s", "Message, ms", "`--input`, ms", "Memory, MB", "Disk"]
    for size in (size for run in of("scale").runs for size in run["sizes"]):
        times = (size["train"]["seconds"], size["load"]["seconds"], size["alone_ms"], size["input_ms"])
        figures = (size["intents"], size["examples"], *times, size["predict"]["mb"], size["model_mb"])
        yield [number(each, "~") for each in figures]


def refusals(of: Lookup) -> Table:
    kinds = {
        "Refusals": "refusal",
        "Also named": "named",
        "Negated requests": "negated",
        "Corrections": "correction",
        "Opposites": "opposite",
        "Reports": "report",
        "Foreign": "foreign",
    }
    english, german = (of("refusals", bot, "default") for bot in BLIND)
    yield ["Right", *kinds]
    yield english.row("English", *english.cells(*kinds.values()))
    for recipe in ("static", "instant"):
        own = of("refusals", BLIND[0], recipe)
        yield own.row(f"with `{recipe}`", *own.cells(*kinds.values()))
    yield german.row("German", *german.cells(*kinds.values()))
    sizes = (own.cells(*(f"{kind} rows" for kind in kinds.values()), form=".0f") for own in (english, german))
    yield english.runs and ["Cases", *map("/".join, zip(*sizes, strict=True))]


def languages(of: Lookup) -> str | None:
    own = of("other_languages")
    each = (
        f"{name} {counted(own.runs, [f'{code} refusal'])} and {counted(own.runs, [f'{code} negated'])}"
        for code, name in LANGUAGES.items()
    )
    return f"{', '.join(each)}." if own.runs else None


def tagger(of: Lookup) -> str | None:
    runs = [run for bot in (*LARGE, *HINT3) for run in of("tagger_cost", Model(bot)).runs]
    if len(runs) < len((*LARGE, *HINT3)):
        return None
    accuracy, auroc = (max(-run[name] for run in runs) for name in ("accuracy", "auroc"))
    return (
        f"On CLINC150, `banking77-50` and HINT3 (seed 0), it takes at most {max(run['taken'] for run in runs):.2f}% of "
        f"genuine messages for refusals, and costs at most {accuracy:.2f} points of accuracy and {auroc:.2f} of AUROC."
    )


def tagger_time(of: Lookup) -> str | None:
    own = of("tagger_time", Model(CUREKART))
    text = "On Curekart it adds {}% to a message's time, and changes `instant`'s training by {} seconds."
    return (
        text.format(*own.cells("message"), *own.cells("training_seconds", form="+.1f")) if own.runs else None
    )


def requests(of: Lookup) -> Table:
    yield ["Messages", "Number", "Right", "Split"]
    own = of("several_requests", Model("clinc150"))
    for label, group in {
        "Pairs": "pair",
        "Without small talk": "no small talk",
        'Joined by "and" alone': "and",
        "Single requests": "single",
        "A request, then out of scope": "then out of scope",
    }.items():
        yield own.row(label, *own.cells(f"{group} rows", form=",.0f"), *own.cells(group, f"{group} split"))


def hard(of: Lookup) -> Table:
    runs = [
        run for source in ("public", "private") for run in of("hard_messages", Model("shop"), source).runs
    ]
    yield list(HARD_KINDS)
    yield runs and [counted(runs, kinds) for kinds in HARD_KINDS.values()]


def entities(of: Lookup) -> Table:
    yield ["Data", "Accuracy", "AUROC", "F1, exact", "Overlapping"]
    for bot in WITH_SPANS:
        own = of("entities", Model(bot))
        yield own.row(named(bot), *own.cells("accuracy", "auroc", "exact_f1", "overlapping_f1"))


def values(of: Lookup) -> Table:
    yield ["Parser", "Right", "Wrong"]
    for system in ("inscope", "recognizers", "dateparser"):
        own = of("entity_values", system)
        yield own.row(named(system), *own.cells("right", "wrong"))


def tools(of: Lookup) -> Table:
    yield ["Descriptions alone", "Top-1", "Top-5", "Genuine, rejected", "Hidden tools', rejected"]
    own = of("metatool")
    yield own.row("MetaTool", *own.cells("top-1", "top-5", "genuine rejected", "others rejected"))


def conversations(of: Lookup) -> Table:
    yield ["SGD, from", "Requests right", "Follow-ups right", "Unrelated, rejected"]
    for label, file in (("10 examples a tool", "train.csv"), ("Descriptions alone", "tools.json")):
        own, kinds = of("sgd", file), ("request", "follow-up", "unrelated")
        yield own.row(label, *("→".join(own.cells(f"{kind} without", f"{kind} with")) for kind in kinds))


def learning(of: Lookup) -> Table:
    yield ["Bot", "Accuracy", "AUROC", "Genuine, rejected", "Handled correctly"]
    for bot in HINT3:
        own, names = of("learning", bot, "default"), ("accuracy", "auroc", "false_reject", "open_accuracy")
        cells = (own.cells(f"none {name}", f"drawn {name}", f"reviewed {name}") for name in names)
        yield own.row(named(bot), *map("/".join, cells))


ROUNDS = range(1, ROUTER_ROUNDS + 1)
ROUTED = {"Answered locally": "answered", "Of those, wrong": "error", "LLM calls, with checks": "calls"}


def router(of: Lookup) -> Table:
    yield ["Thousand", *map(str, ROUNDS)]
    own = of("router_loop", 0)
    for label, figure in (ROUTED | {"Rejected locally": "rejected"}).items():
        yield own.row(label, *own.cells(*(f"{figure} {each}" for each in ROUNDS)))


def headline(of: Lookup) -> Table:
    yield ["Data", "Accuracy", "AUROC", "Genuine, rejected", "Out of scope, rejected"]
    for bot in (*LARGE, *HINT3):
        own, label = of("quality", bot, "default"), NAMES.get(bot, "Banking77, half hidden")
        yield own.row(label, *own.cells("accuracy", "auroc", "false_reject", "oos_recall"))


SENTENCES = {each.__name__: each for each in (validity, languages, tagger, tagger_time)}
TABLES = {each.__name__: each for each in (budget, traffic, quality, training, serving, scale, refusals)}
TABLES |= {each.__name__: each for each in (requests, hard, entities, values, tools, conversations)}
TABLES |= {each.__name__: each for each in (learning, router, headline)}
TABLES |= {"speed": lambda of: speed(of, CUREKART), "speed-10shot": lambda of: speed(of, TEN_SHOT)}


def plot_speed(of: Lookup, axes) -> str | None:
    race = of("race", CUREKART)
    for system in RACED[CUREKART]:
        point = race.mean(f"{system} ms"), of("quality", CUREKART, system).mean("auroc")
        if all(point):
            axes.scatter(*point, marker="x" if system in PEERS else "o", label=NAMES.get(system, system))
    axes.set(xscale="log", xlabel="One message, median ms", ylabel="AUROC, %", title="Curekart")
    if race.runs:
        axes.figure.legend(loc="outside right center")
    axes.xaxis.set_major_formatter("{x:g}")
    return "AUROC against the time for one message" if race.runs else None


def plot_router(of: Lookup, axes) -> str | None:
    own = of("router_loop", 0)
    for label, figure in ROUTED.items():
        axes.plot(ROUNDS, [own.mean(f"{figure} {each}") for each in ROUNDS], "o-", label=label, clip_on=False)
    axes.axhline(100 * ROUTER_BUDGET, color="grey", linestyle=":", label="Error budget")
    axes.set(xlabel="Thousand of messages", ylabel="%", xticks=ROUNDS, ylim=(0, 100), title="Banking77")
    axes.legend()
    return "The share answered locally, by thousand" if own.runs else None


PLOTS = {"speed.png": plot_speed, "router.png": plot_router}


def machine(records: dict[str, dict]) -> str:
    def all_of(key: str) -> str:
        return " and ".join(sorted({record["origin"][key] for record in records.values()}))

    return (
        f"Measured at {all_of('commit')} on {all_of('cores')} vCPUs ({all_of('cpu')}), with Python "
        f"{all_of('python')}, torch {all_of('torch')} and ONNX Runtime {all_of('onnxruntime')}."
    )


def markdown(table: Table) -> str:
    header, *rows = filter(None, table)
    lines = [f"| {' | '.join(row)} |".replace("  ", " ") for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if rows else "Not measured."


def publish(records: dict[str, dict], work: Path, write: bool) -> None:
    """Print the tables, and draw the plots in `work`. With `write`, put both into the docs."""
    from matplotlib.figure import Figure

    def of(*parts: object) -> Figures:
        return Figures(records, *parts)

    blocks = {"machine": machine(records) if records else "Not measured."}
    blocks |= {name: markdown(table(of)) for name, table in TABLES.items()}
    blocks |= {name: sentence(of) or "Not measured." for name, sentence in SENTENCES.items()}
    for name, block in blocks.items():
        print(f"<!--{name}-->\n{block}\n")
    for name, plot in PLOTS.items():
        figure, blocks[name] = Figure(figsize=(7, 4), layout="constrained"), ""
        if caption := plot(of, figure.subplots()):
            figure.savefig(work / name, dpi=100)
            blocks[name] = f"![{caption}]({name})"
            if write:
                shutil.copy(work / name, DOCS)
    for page in PAGES if write else ():
        page.write_text(filled(page.read_text(encoding="utf-8"), blocks), encoding="utf-8")


def filled(text: str, blocks: dict[str, str]) -> str:
    place = re.compile(r"^<!--(\S+)-->\n(?:.+\n)*", re.MULTILINE)
    return place.sub(lambda found: f"<!--{found[1]}-->\n{blocks[found[1]]}".rstrip() + "\n", text)
