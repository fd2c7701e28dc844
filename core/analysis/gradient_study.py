"""The gradient study as users call it: of an experiment's seeds, with estimators of their own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ..errors import Refusal
from ..experiments import cost
from ..experiments.experiment import Experiment, Run
from ..experiments.parallel import Stopped, Watcher
from ..experiments.result import Frame, Picture, Result, marked, one_of
from ..experiments.training import checked_seeds, train
from ..learning.own import Estimator
from ..settings.config import Config, whole_number
from ..settings.notation import counted, listed, write_config
from ..settings.presets import PRESETS
from .gradients import BATCH_EPISODES, ESTIMATORS, Study, half_trained, study, study_seconds

MAX_OWN = 8
BATCH_CHOICES = (1, 2, 4, 8, 16)


@dataclass(frozen=True, eq=False, repr=False)
class GradientStudy(Result):
    config: Config
    studies: dict[int, Study]  # by seed
    steps: dict[int, int]  # that each seed had trained for
    advantage: str | None = None  # the name of the estimator that they were trained with

    @property
    def mistake(self) -> str | None:
        return self.config.active_mistake

    @property
    def about(self) -> str:
        first, settings = next(iter(self.studies.values())), write_config(self.config)
        findings = [each for one in self.studies.values() for each in one.findings]
        noises = {
            name: np.median([f.noise.value for f in findings if (f.estimator, f.episodes) == (name, size)])
            for name, size in ((each.estimator, each.episodes) for each in first.findings)
            if size == first.batches[0]
        }
        vague = sum(each.is_vague for each in self.studies.values())
        return (
            f"{marked(settings, self.mistake, self.advantage)}; {counted(len(self.studies), 'seed')}, after "
            f"{'a median of ' * (len(self.steps) > 1)}{counted(np.median([*self.steps.values()]), 'step')}.\n"
            f"Noise with {counted(first.batches[0], 'episode')} per update: "
            f"{', '.join(f'{name} {noise:.1f}' for name, noise in noises.items())}."
            + f" On {counted(vague, 'seed')}, directions are too noisy to judge by."
            * bool(vague)
        )

    def chart(self, show: str = "noise", episodes: int | None = None) -> Picture:
        """Each estimator's "noise", or the first seed's "clouds" of estimates from batches of `episodes`."""
        from ..charts import notebook

        return notebook.of_study(self, show, episodes)

    def frame(self) -> Frame:
        """A row for each seed, estimator and batch size."""
        from ..files import tables

        return tables.of_study(self)


def _checked_estimators(estimators: Mapping[str, Estimator]) -> dict[str, Estimator]:
    if not isinstance(estimators, Mapping) or not all(map(callable, estimators.values())):
        raise Refusal("estimators must map each name to a function that takes a batch.")
    if len(estimators) > MAX_OWN:
        raise Refusal(f"A study takes up to {MAX_OWN} estimators of your own, not {len(estimators)}.")
    if taken := [name for name in ESTIMATORS if name in estimators]:
        raise Refusal(f"A built-in estimator is already called {listed(taken)}. Choose another name.")
    return {str(name): each for name, each in estimators.items()}


def _runs(experiment: Experiment, seeds: int | Iterable[int]) -> list[Run]:
    chosen, runs = checked_seeds(seeds), dict(zip(experiment.seeds, experiment.runs, strict=True))
    if isinstance(seeds, Integral):
        return list(experiment.runs[: whole_number("seeds", seeds, 1, len(runs))])
    if missing := [seed for seed in chosen if seed not in runs]:
        raise Refusal(f"This experiment has no seed {missing[0]}.")
    return [runs[seed] for seed in chosen]


def gradient_study(
    subject: Experiment | Config = PRESETS["default"],
    seeds: int | Iterable[int] = 1,
    *,
    estimators: Mapping[str, Estimator] | None = None,
    checkpoint: int | None = None,
    episodes: int | Iterable[int] = BATCH_EPISODES,
    gae_lambda: float = 0.9,
    watch: Watcher | None = None,
) -> GradientStudy:
    """Freeze each seed's policy, and measure every estimator's noise and bias on the same batches.

    A `Config` is trained first. A count of `seeds` takes an experiment's first ones. `checkpoint` is an
    index, and by default the half-trained one. `episodes` are the batch sizes. `estimators` names
    advantage functions of your own, which join the one that the experiment has just been trained with.
    """
    if not isinstance(subject, Experiment | Config):
        raise Refusal(f"A gradient study takes an Experiment or a Config, not {subject!r:.60}.")
    own, watch = _checked_estimators({} if estimators is None else estimators), watch or Watcher()
    sizes = episodes if isinstance(episodes, Iterable) else [episodes]
    batches = sorted({int(one_of("episodes", size, BATCH_CHOICES)) for size in sizes})
    if not batches:
        raise Refusal("episodes must hold at least one batch size.")
    lam = Config(gae_lambda=gae_lambda).gae_lambda
    if isinstance(subject, Config):
        with watch.stage(0.1):
            subject = train(subject, seeds := checked_seeds(seeds), watch=watch)
        if subject.partial:
            raise Stopped
    runs, config = _runs(subject, seeds), subject.config
    if (seconds := len(runs) * study_seconds(config) * cost.CORES) > cost.MAX_CORE_SECONDS:
        raise Refusal(
            f"This study would take about {seconds / 3600:,.1f} hours on one core. Use fewer seeds."
        )
    if subject.estimator and subject.estimator not in own.values():
        own = {str(subject.advantage): subject.estimator} | own
    if checkpoint is not None:
        count = min(len(run.checkpoints) for run in runs)
        checkpoint = whole_number("checkpoint", checkpoint, -count, count - 1)
    frozen = {
        run.seed: run.checkpoints[half_trained(run) if checkpoint is None else checkpoint] for run in runs
    }
    studies: dict[int, Study] = {}
    for seed, each in frozen.items():
        with watch.stage(1 / (len(frozen) - len(studies))):
            studies[seed] = study(each, config, lam, own, batches, seed=seed, watch=watch)
    return GradientStudy(
        config, studies, {seed: each.steps for seed, each in frozen.items()}, subject.advantage
    )
