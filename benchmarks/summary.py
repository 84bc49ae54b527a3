"""A case's draws, judged together and put in words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from .cases import Case
from .cases.figures import Figure, Score
from .draws import Draw

MOST_MEGABYTES = 4000


@dataclass(frozen=True)
class Summary:
    name: str
    case: Case
    draws: Sequence[Draw]

    @cached_property
    def scores(self) -> list[Score]:
        finished = [draw.values for draw in self.draws if not draw.crash]
        return self.case.score(*finished) if finished else []

    @property
    def seconds(self) -> float:
        return median(draw.seconds for draw in self.draws)

    @property
    def megabytes(self) -> float:
        """Zero unless the draws ran as processes of their own."""
        return max(draw.megabytes or 0 for draw in self.draws)

    @property
    def slow(self) -> bool:
        return self.case.seconds is not None and self.seconds > self.case.seconds

    @property
    def passed(self) -> bool:
        """Time and memory count only for whole processes, for which their targets are stated."""
        costly = self.megabytes > MOST_MEGABYTES or (self.megabytes > 0 and self.slow)
        crashed = any(draw.crash for draw in self.draws)
        return not costly and not crashed and all(score.passed is not False for score in self.scores)

    @property
    def met(self) -> str:
        if not self.passed:
            return "**no**"
        unjudged = any(score.passed is None and score.figure.target for score in self.scores)
        return "too few draws" if unjudged else "yes"

    @property
    def cost(self) -> str:
        target = f" (over {self.case.seconds:g} s)" if self.slow else ""
        return f"{self.seconds:.1f} s{target}" + (f", {self.megabytes:.0f} MB" if self.megabytes else "")

    def line(self) -> str:
        count, done = len(self.draws), [draw for draw in self.draws if not draw.crash]
        crashes = [draw.crash for draw in self.draws if draw.crash]
        failed = Counter(name for draw in done for name in draw.failed_checks)
        shown = [score for score in self.scores if score.figure is not self.case.verdict or not score.passed]
        parts = [
            ", ".join(map(str, shown)),
            f"valid {sum(draw.valid for draw in done)}/{count}",
            self.cost,
            f"{median(draw.steps for draw in done):.0f} steps, {done[-1].network}" if done else "",
            ", ".join(name if count == 1 else f"{name} x{times}" for name, times in failed.items()),
            f"{len(crashes)} crashed: {crashes[0]}" if crashes else "",
        ]
        return f"{'PASS' if self.passed else 'FAIL'} {self.name:<18} {' | '.join(filter(None, parts))}"

    def label(self, figure: Figure) -> str:
        """A figure's name, with how it sums up several draws."""
        plain = len(self.draws) == 1 or figure.unit == "?" or figure.over == "mean"
        return figure.name if plain else f"{figure.name} ({figure.over.replace('rms', 'RMS')})"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def table(summaries: Iterable[Summary]) -> str:
    """A row for each figure. What belongs to the whole case stands in its first row."""
    rows = []
    for summary in summaries:
        lead = [f"`{summary.name}`", str(len(summary.draws))]
        tail = [summary.cost, summary.met]
        cells = [
            [summary.label(score.figure), score.shown, score.figure.target, score.figure.published]
            for score in summary.scores
            if not (score.figure.name == "valid" and score.passed)
        ]
        for figure in cells or [["crashed", "", "", ""]]:
            rows.append([*lead, *figure, *tail])
            lead = tail = ["", ""]
    return markdown(["Case", "Draws", "Figure", "Measured", "Target", "Published", "Time", "Met"], rows)
