"""What a check found, as data and as sentences."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlencode

from numpy.typing import NDArray

from ..experiments.result import Frame, Picture, Result
from ..settings.mistakes import MISTAKES, NOTES, Mistake
from ..settings.notation import counted, listed, named_in_sentence
from .matching import nearest_algorithm
from .trace import Mark

APP = "http://localhost:8501"
_TERMS = {"clip": "clip", "entropy_bonus": "entropy"}
# Lower is to be mended sooner. Other faults have 0.
_ORDER = {
    "stale-state": -2,
    "softmax-axis": -2,
    "no-update": -1,
    "sign": -1,
    "value-broadcast": 1,
    "entropy-sign": 2,
}


class Fault(NamedTuple):
    id: str
    detail: str  # what was seen in this program
    file: str
    line: int
    cell: int = 0  # counts a notebook's code cells from 1
    code: str = ""

    @property
    def mistake(self) -> Mistake:
        return MISTAKES[self.id]

    @property
    def place(self) -> str:
        if self.cell:
            return f"{self.file}, cell {self.cell}, line {self.line}"
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def heading(self) -> str:
        return f"{self.place}  {self.mistake.title} [{self.id}]"

    @property
    def what(self) -> str:
        return f"{self.mistake.what} {self.detail}".strip()


class Weights(NamedTuple):
    """A run of steps: the weight that each got and the weight that was due, where 1 is a typical size."""

    given: NDArray
    due: NDArray
    ends: NDArray  # whether an episode ended there
    is_assumed: bool  # whether γ had to be assumed


@dataclass(repr=False)
class Check(Result):
    """The result of checking one program. It is correct only if nothing is left unconfirmed."""

    program: str
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    method: dict[str, Any] = field(default_factory=dict)
    confirmed: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    gradients: int = 0  # how many were explained
    weights: Weights | None = None

    def has(self, *ids: str) -> bool:
        """Whether any of these faults has been named."""
        return any(fault.id in ids for fault in self.faults)

    def add(self, id: str, mark: Mark | None, detail: str = "") -> None:
        """Name a fault, once. Faults are kept in the order in which they should be mended."""
        if not self.has(id):
            place = (mark.file, mark.line, mark.cell, mark.code) if mark else (self.program, 0, 0, "")
            self.faults.append(Fault(id, detail, *place))
            self.faults.sort(key=lambda fault: _ORDER.get(fault.id, 0))

    def leave_unexplained(self, what: str, sentence: str, *causes: str) -> None:
        """Leave something unexplained. Where a named fault would be cause enough, say so."""
        hidden = f"{what} cannot be checked further until that is mended."
        self.unconfirmed.append(hidden if self.has(*causes) else sentence)

    def note(self, *ids: str) -> None:
        self.notes += [id for id in ids if id not in self.notes]

    def entry(self, fault: Fault) -> dict[str, str]:
        """The query that shows a fault on the Mistakes page, with this program's algorithm."""
        algorithm = nearest_algorithm(self.method)
        return {"mistake": fault.id} | ({} if algorithm == "reinforce" else {"preset": algorithm})

    def link(self, fault: Fault) -> str:
        return f"{APP}/mistakes?{urlencode(self.entry(fault))}"

    @property
    def verdict(self) -> str:
        return "faulty" if self.faults else "unexplained" if self.unconfirmed else "correct"

    @property
    def description(self) -> str:
        """Such as "PPO with GAE (γ 0.99, λ 0.95), clip 0.2 and entropy 0.01". Empty if that is unknown."""
        method, parts = self.method, []
        if "algorithm" not in method:
            return ""
        if "gamma" in method:
            gamma, decay = f"γ {method['gamma']:g}", method.get("gae_lambda")
            names = {
                None: f"returns ({gamma})",
                1: f"returns ({gamma}) and a critic",
                0: f"one-step TD ({gamma})",
            }
            estimator = names.get(decay) or f"GAE ({gamma}, λ {decay:g})"
            parts.append(estimator if "baseline" in method else gamma)
        parts += [f"{name} {method[key]:g}" for key, name in _TERMS.items() if (method.get(key) or 0) > 0]
        name = named_in_sentence(method["algorithm"])
        return f"{name} with {listed(parts)}" if parts else name

    @property
    def summary(self) -> str:
        what = f"This is {self.description}. " if self.description else ""
        if self.faults:
            return f"{what}It has {counted(len(self.faults), 'fault')}."
        if self.unconfirmed:
            return f"{what}No fault was found, but not everything could be explained."
        return f"{what}All {self.gradients:,} gradients match."

    @property
    def lines(self) -> list[str]:
        """The report as paragraphs of plain text."""
        lines = [self.summary]
        for fault in self.faults:
            lines += ["", fault.heading]
            if fault.code:
                lines.append(f"    > {fault.code}")
            lines += [f"    {fault.what} {fault.mistake.why}", f"    Fix: {fault.mistake.fix}"]
            lines += [f"    See it: {self.link(fault)}"]
        if self.faults:
            lines += ["", "`polelab app` serves those links."]
        for label, sentences in (
            ("Confirmed", self.confirmed),
            ("Unexplained", self.unconfirmed),
            ("Note", [NOTES[id] for id in self.notes]),
        ):
            if sentences:
                lines += ["", *(f"{label}: {sentence}" for sentence in sentences)]
        return lines

    @property
    def about(self) -> str:
        return "\n".join([f"{self.program}. {self.summary}", *(fault.heading for fault in self.faults)])

    def chart(self) -> Picture:
        """The weight that each step got, beside the weight that it was due."""
        from ..charts import notebook

        return notebook.of_check(self)

    def frame(self) -> Frame:
        """A row for each fault."""
        import pandas as pd

        columns = ["id", "file", "line", "cell", "code", "what", "why", "fix"]
        return pd.DataFrame(self.to_json()["faults"], columns=columns)

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "summary": self.summary,
            "faults": [
                {"id": f.id, "file": f.file, "line": f.line, "cell": f.cell or None, "code": f.code}
                | {"what": f.what, "why": f.mistake.why, "fix": f.mistake.fix, "link": self.link(f)}
                for f in self.faults
            ],
            "notes": [{"id": id, "text": NOTES[id]} for id in self.notes],
            "method": self.method,
            "confirmed": self.confirmed,
            "unconfirmed": self.unconfirmed,
        }
