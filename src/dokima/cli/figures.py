"""An evaluation in the terminal: each detector's figures, slices and checks, then the comparisons."""

from collections.abc import Mapping, Sequence

from dokima.cli.findings import show_checks
from dokima.cli.terminal import say
from dokima.core.rows import LABEL_NAMES
from dokima.diagnose.evaluation import Evaluation
from dokima.diagnose.figures import TITLES, Figures, lack, shown
from dokima.diagnose.slices import Slice, largest
from dokima.text.visible import visible

_SLICES_SHOWN, _NAME_CHARS = 6, 30


def show_evaluation(evaluation: Evaluation) -> None:
    for each in evaluation.detectors:
        say(f"== {each.name}: {each.verdict}")
        _show_figures(each.figures)
        _show_slices(each.slices)
        say("")
        show_checks(each.checks)
        say("")
    for comparison in evaluation.comparisons:
        say(f"== {comparison.second} minus {comparison.first}, paired on {comparison.rows:,} rows")
        _show_figures({name: gap for name, gap in comparison.differences.items() if gap}, sign="+")
        say(f"{comparison.summary}\n")
    say(f"Verdict: {evaluation.verdict} ({evaluation.scope})")


def _show_figures(figures: Figures, sign: str = "") -> None:
    for name, estimate in figures.items():
        words = (
            "{:>7}  ({})".format(*shown(name, estimate, sign)) if estimate else f"{'-':>7}  ({lack(name)})"
        )
        say(f"{TITLES[name]:30}{words}")


def _show_slices(slices: Mapping[str, Sequence[Slice]]) -> None:
    """The largest of each class. A trait with one value would only repeat the whole."""
    for trait, found in slices.items():
        if len({each.name for each in found}) == 1 and trait not in ("length", "external source"):
            continue
        say(f"\n{'By ' + trait:{_NAME_CHARS + 8}}{'rows':>8}{'mean':>9}{'sd':>8}{'blocked':>9}")
        for label, side in LABEL_NAMES.items():
            kept, rest = largest(found, label, _SLICES_SHOWN)
            for each in kept:
                name = visible(each.name)[:_NAME_CHARS]
                blocked = "-" if each.blocked is None else f"{each.blocked:.1%}"
                spread = f" {_short(each.mean):>8} {_short(each.sd):>7}"
                say(f"{side}  {name:{_NAME_CHARS}}{each.rows:8,}{spread}{blocked:>9}")
            if rest:
                say(f"{side}  and {rest:,} smaller, in --json")


def _short(number: float) -> str:
    return format(number, ".3f" if abs(number) < 1000 else ".2g")
