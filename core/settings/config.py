"""Every setting once: its default, range and help text. The sidebar, links, the command line
and saved files are all driven by this table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ..errors import Refusal
from ..tasks import TASKS
from .mistakes import MISTAKES
from .physics import Changes, changed_physics, physics_changes

GOAL = 150  # the textbook's goal for the mean episode length
WINDOW = 20  # a run is solved when the mean of this many training episodes reaches its task's `solved`
EVALUATION_EPISODES = 50
MAX_HORIZON = 10_000  # steps in one episode
COMPARE_SEEDS = 30
COMPARE_STEPS = 100_000
SWEEP_SEEDS = 4
MAX_SEEDS = 1000
MAX_STEP_BUDGET = 100_000_000
MAX_FIRST_SEED = 10**9
MAX_SEED = 2**32 - 1
MAX_LOG_EPISODES = 100_000
MAX_BATCH = 131_072

TASK_NAMES = {name: task.title for name, task in TASKS.items()}
ALGORITHM_NAMES = {"reinforce": "REINFORCE", "actor-critic": "Actor-critic", "ppo": "PPO"}
_ALL, _REINFORCE, _PPO = tuple(ALGORITHM_NAMES), ("reinforce",), ("ppo",)
_TD = ("actor-critic", "ppo")
BASELINES = {
    False: "none",
    "running-mean": "running mean",
    True: "the critic",
    "rloo": "leave-one-out (RLOO)",
    "grpo": "group mean and spread (GRPO)",
}
GROUP_BASELINES = ("rloo", "grpo")
MATCHING = "Match other code"  # the group of details in which implementations differ


@dataclass(frozen=True)
class Setting:
    """How a setting is shown. Its default and range are on the pydantic field."""

    label: str
    group: str
    help: str
    stops: tuple[Any, ...] = ()  # what its slider offers; any value in range is valid
    algorithms: tuple[str, ...] = _ALL
    log: bool = False  # whether a sweep spaces it by ratios
    idle: "Idle | None" = None
    names: Mapping[Any, str] | None = field(default=None, hash=False)  # of its values, if it needs its own


class Idle(NamedTuple):
    """When another setting leaves this one with no effect."""

    when: Callable[["Config"], object]
    reason: str


def _decades(low: float, high: float, marks: Iterable[float] = (1, 2, 3, 5)) -> tuple[Any, ...]:
    values = (float(f"{mark}e{power}") for power in range(-6, 9) for mark in marks)
    return tuple(type(low)(value) for value in values if low <= value <= high)


def _doublings(high: int) -> tuple[int, ...]:
    return tuple(2**power for power in range(high.bit_length()))


def _widths(value: Any) -> Any:
    """Accept 64, "64x64" and "64, 64" as well as (64, 64)."""
    if isinstance(value, str):
        return value.lower().replace("x", " ").replace("×", " ").replace(",", " ").split()
    return (value,) if isinstance(value, int) else value


def _off_is_none(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() in ("off", "none") else value


def _baseline(value: Any) -> Any:
    """On is the critic and off is none. Each may be given either way."""
    return {"critic": True, "none": False}.get(value, value) if isinstance(value, str) else value


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Check an argument that is not a setting."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise Refusal(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r:.60}.")
    return int(value)


class Table(BaseModel):
    """Frozen settings whose errors are one plain sentence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = {each["loc"][:1]: each for each in reversed(error.errors())}  # of each setting's errors
            raise Refusal(" ".join(map(_explain, list(first.values())[::-1][:3]))) from None

    def replace(self, /, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return type(self)(**(dict(self) | changes))


def _explain(error: Mapping[str, Any]) -> str:
    if not error["loc"]:
        return str(error["ctx"]["error"])
    name = str(error["loc"][0])[:60]
    if error["type"] == "extra_forbidden":
        return f"There is no setting called {name}."
    if name == "hidden" and error["type"] == "too_short" and not error["input"]:
        return "hidden cannot be empty. For a policy with no hidden layer, turn linear_policy on."
    if SETTINGS[name].names:
        return f"{name} cannot be {error['input']!r:.60}: it should be one of {', '.join(choices(name))}."
    reason = error["msg"].replace("Input", "it").replace("Tuple", "it")
    return f"{name} cannot be {error['input']!r:.60}: {reason}."


_OR_OFF = BeforeValidator(_off_is_none)
_Widths = tuple[Annotated[int, Field(ge=1, le=512)], ...]
_RATES = (0.0, *_decades(1e-5, 10.0))
_TaskName: Any = Literal[tuple(TASKS)]
_Baseline = bool | Literal["running-mean", "rloo", "grpo"]
_MistakeName: Any = Literal[tuple(MISTAKES)]
_DISCRETE = Idle(lambda config: not TASKS[config.task].actions.is_continuous, "with discrete actions")


def task_defaults(task: Any) -> dict[str, Any]:
    """The settings whose default depends on the task. The table below has CartPole's."""
    if not isinstance(task, str) or task not in TASKS:
        return {}  # `Config` refuses it
    return {"max_steps": TASKS[task].cap, **TASKS[task].defaults}


class Config(Table):
    """The settings of one training run."""

    task: Annotated[_TaskName, Setting(
        "Task", "Main", " ".join(f"{task.title}: {task.summary}" for task in TASKS.values()),
    )] = "cartpole"  # fmt: skip
    algorithm: Annotated[Literal["reinforce", "actor-critic", "ppo"], Setting(
        "Algorithm", "Main",
        "REINFORCE learns from whole episodes. Actor-critic lets the critic stand in for the rest "
        "of the episode. PPO also reuses each batch, in small, clipped steps.",
    )] = "reinforce"  # fmt: skip
    learning_rate: Annotated[float, Field(ge=0, le=10), Setting(
        "Policy learning rate", "Main",
        "The size of each step on the policy. Too small learns slowly; too large learns fast and "
        "then collapses.", _RATES, log=True,
    )] = 3e-3  # fmt: skip
    gamma: Annotated[float, Field(ge=0, le=1), Setting(
        "Discount γ", "Main",
        "How far ahead an action gets credit: about 1 / (1 − γ) steps. Low values are less noisy "
        "but cannot see slow effects, such as a cart drifting off the track.",
        (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999, 1.0),
    )] = 0.99  # fmt: skip
    episodes: Annotated[int, Field(ge=1, le=1_000_000), Setting(
        "Episodes", "Main",
        "How many episodes each seed trains for. More gives slow seeds time to learn, and good "
        "ones time to collapse.", _decades(1, 1_000_000, (1, 2, 3, 4, 6, 8)), log=True,
        idle=Idle(lambda config: config.steps, "with a step budget"),
    )] = 600  # fmt: skip
    steps: Annotated[Annotated[int, Field(ge=1, le=MAX_STEP_BUDGET)] | None, _OR_OFF, Setting(
        "Step budget", "Main",
        "Train for this many environment steps instead of a number of episodes. Good episodes are "
        "longer, so steps are the fair way to compare.", (None, *_decades(1000, 100_000_000)), log=True,
    )] = None  # fmt: skip

    reward_to_go: Annotated[bool, Setting(
        "Reward-to-go", "Updates",
        "Credit an action only with the rewards that follow it. When off, every action gets its whole "
        "episode's return, which includes rewards that it cannot have caused.", algorithms=_REINFORCE,
    )] = True  # fmt: skip
    baseline: Annotated[_Baseline, BeforeValidator(_baseline), Setting(
        "Baseline", "Updates",
        "What each return is judged against, to cut the gradient's noise: the mean of earlier returns, "
        "the critic's V(s), or the batch's other episodes (RLOO). GRPO takes the mean of all its episodes, "
        "and divides by their spread. The critic always learns, since it also values cut-off episodes.",
        algorithms=_REINFORCE, names=BASELINES,
    )] = True  # fmt: skip
    standardise: Annotated[bool, Setting(
        "Standardise advantages", "Updates",
        "Shift and scale each batch's advantages to mean 0 and spread 1. This steadies the step "
        "size and acts as a crude baseline, but adds bias.",
    )] = True  # fmt: skip
    episodes_per_update: Annotated[int, Field(ge=1, le=256), Setting(
        "Episodes per update", "Updates",
        "More episodes give a less noisy gradient, but fewer updates from the same budget.",
        _doublings(256), _REINFORCE, log=True,
    )] = 1  # fmt: skip
    batch_steps: Annotated[Annotated[int, Field(ge=1, le=100_000)] | None, _OR_OFF, Setting(
        "Least steps per update", "Updates",
        "Keep playing whole episodes until a batch has this many steps, so that batches stay the same "
        "size as episodes grow.", (None, *_decades(100, 100_000, (1, 2, 4, 5))), _REINFORCE, log=True,
    )] = None  # fmt: skip
    gae_lambda: Annotated[float, Field(ge=0, le=1), Setting(
        "λ", "Updates",
        "0 trusts the critic after one step (TD(0): little noise, some bias). 1 uses every reward "
        "in the batch (Monte Carlo: more noise, no bias).",
        (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1.0), _TD,
    )] = 0.95  # fmt: skip
    rollout_steps: Annotated[int, Field(ge=1, le=8192), Setting(
        "Steps per update", "Updates",
        "Steps in each environment between updates. Fewer means more updates, each noisier. "
        "Actor-critic also updates when an episode ends, so a large value gives whole episodes.",
        _doublings(8192), _TD, log=True,
    )] = 32  # fmt: skip
    entropy_bonus: Annotated[float, Field(ge=0, le=10), Setting(
        "Entropy bonus", "Updates",
        "A reward for staying undecided. A little keeps the policy exploring; a lot keeps it random.",
        (0.0, *_decades(1e-3, 10.0, (1, 3))), log=True,
    )] = 0.0  # fmt: skip
    sigma_rule: Annotated[Literal["learned", "by-state", "fixed"], Setting(
        "Spread σ", "Updates",
        "How widely a continuous action is drawn around its mean: one learned number, a number that "
        "the network gives for each state, or a fixed one.", idle=_DISCRETE,
    )] = "learned"  # fmt: skip
    sigma: Annotated[float, Field(ge=0.01, le=10), Setting(
        "Starting σ", "Updates",
        "The spread before any learning, in the action's units. Too narrow finds nothing new; too "
        "wide cannot hold still.", _decades(0.01, 10.0), log=True, idle=_DISCRETE,
    )] = 1.0  # fmt: skip
    max_grad_norm: Annotated[Annotated[float, Field(gt=0, le=1000)] | None, _OR_OFF, Setting(
        "Gradient clipping", "Updates",
        "Shrink a network's gradient to at most this length, so that one wild batch cannot "
        "dominate the optimiser's averages.", (None, *_decades(0.01, 1000.0, (1, 5))), log=True,
    )] = None  # fmt: skip

    envs: Annotated[int, Field(ge=1, le=256), Setting(
        "Parallel environments", "PPO",
        "Copies of the task that collect each batch side by side. More gives larger, more varied batches.",
        _doublings(256), _PPO, log=True,
    )] = 8  # fmt: skip
    epochs: Annotated[int, Field(ge=1, le=100), Setting(
        "Epochs", "PPO",
        "Passes over each batch. More learns more from each step taken, until clipping stops it.",
        (1, 2, 3, 4, 6, 8, 10, 15, 20, 30, 50, 100), _PPO, log=True,
    )] = 4  # fmt: skip
    minibatches: Annotated[int, Field(ge=1, le=256), Setting(
        "Minibatches", "PPO",
        "Parts that each pass is split into. More gives more steps, each noisier.",
        _doublings(256), _PPO, log=True,
    )] = 4  # fmt: skip
    clip: Annotated[float, Field(ge=0.001, le=10), Setting(
        "Clip range ε", "PPO",
        "How far one batch may move an action's probability, as a ratio. Small is steady but slow.",
        _decades(0.01, 10.0), _PPO, log=True,
    )] = 0.2  # fmt: skip
    anneal: Annotated[bool, Setting(
        "Anneal the learning rates", "PPO",
        "Lower both learning rates in a straight line to zero, so that a good policy stays good.",
        algorithms=_PPO,
    )] = False  # fmt: skip
    anneal_clip: Annotated[bool, Setting(
        "Anneal the clip range", "PPO",
        "Lower the clip range in a straight line to zero, so that late batches change little.",
        algorithms=_PPO,
    )] = False  # fmt: skip

    hidden: Annotated[_Widths, Field(min_length=1, max_length=3), BeforeValidator(_widths), Setting(
        "Hidden layers", "Networks",
        "One to three widths from 1 to 512, such as 64 or 64x64, for the policy and the critic "
        "alike. Larger networks move further at the same learning rate, and take longer.",
        tuple((width,) for width in _doublings(512)), log=True,
    )] = (64,)  # fmt: skip
    linear_policy: Annotated[bool, Setting(
        "Linear policy", "Networks",
        "Give the policy no hidden layer, so that its outputs are weighted sums of what it sees. That is "
        "enough to balance CartPole. The critic keeps its hidden layers.",
    )] = False  # fmt: skip
    activation: Annotated[Literal["relu", "tanh"], Setting(
        "Activation", "Networks",
        "ReLU units grow without limit and can die. tanh units level off, so the policy stays "
        "gentler far from the states it has seen.",
    )] = "relu"  # fmt: skip
    scale_inputs: Annotated[bool, Setting(
        "Scale the inputs", "Networks",
        "Bring the observed numbers to similar ranges. Unscaled, CartPole's angle is ten times "
        "smaller than its position, and learning takes about twice as long.",
    )] = True  # fmt: skip
    orthogonal: Annotated[bool, Setting(
        "Orthogonal start", "Networks",
        "Start each layer as an orthogonal matrix, as CleanRL and Stable-Baselines3 do, rather than "
        "by He's rule. The first layer starts smaller, so early learning is slower.",
    )] = False  # fmt: skip
    quiet_start: Annotated[bool, Setting(
        "Start undecided", "Networks",
        "Start the policy's output layer near zero, so that no action is favoured. "
        "Otherwise each seed starts with a habit to unlearn.",
    )] = True  # fmt: skip

    critic_learning_rate: Annotated[float, Field(ge=0, le=10), Setting(
        "Critic learning rate", "Critic",
        "The size of each step on the critic. A critic that lags behind the policy gives poor "
        "advantages.", _RATES, log=True,
    )] = 1e-2  # fmt: skip
    critic_steps: Annotated[int, Field(ge=1, le=32), Setting(
        "Critic steps per update", "Critic",
        "Steps on the critic for each one on the policy. More helps it keep up.",
        _doublings(32), log=True,
    )] = 1  # fmt: skip
    value_scale: Annotated[float, Field(ge=0.1, le=1000), Setting(
        "Critic output scale", "Critic",
        "Multiplies the critic's output. Returns reach 100 or more, which an unscaled network is slow to "
        "grow into.", _decades(0.1, 1000.0, (1, 3)), log=True,
    )] = 30.0  # fmt: skip

    max_steps: Annotated[int, Field(ge=1, le=MAX_HORIZON), Setting(
        "Step cap", "Episodes",
        "A training episode is cut off here. A low cap hides what takes long to happen, and changes "
        "the returns that count as solved. Evaluation keeps to the task's own cap.",
        _decades(1, MAX_HORIZON), log=True,
    )] = 500  # fmt: skip
    bootstrap_cutoff: Annotated[bool, Setting(
        "Bootstrap at the cut-off", "Episodes",
        "Value a cut-off episode's future by the critic. When off, the cap counts as a real end, "
        "which on CartPole punishes the last steps of a perfect episode.",
    )] = True  # fmt: skip
    physics: Annotated[Changes, Setting(
        "Physics", "Episodes",
        "Constants to change, such as half_length:1 or gravity:3.7+force:5. The policy is trained and "
        "scored with them. " + " ".join(
            f"{task.title} has {', '.join(task.physics._fields)}." for task in TASKS.values()
        ),
    )] = ()  # fmt: skip

    mistake: Annotated[_MistakeName | None, _OR_OFF, Setting(
        "Mistake", "Break it on purpose",
        "Train with one of the bugs that people write. The Mistakes page explains each one.",
        names={None: "none"} | {name: mistake.title for name, mistake in MISTAKES.items()},
    )] = None  # fmt: skip

    optimiser: Annotated[Literal["adam", "rmsprop", "sgd"], Setting(
        "Optimiser", MATCHING,
        "Adam and RMSprop size each weight's step by its past gradients, and Adam adds momentum. "
        "Plain SGD follows the gradient as it is, so its learning rate needs more care.",
    )] = "adam"  # fmt: skip
    optimiser_epsilon: Annotated[float, Field(ge=1e-12, le=1), Setting(
        "Optimiser's ε", MATCHING,
        "Gradients much smaller than this take smaller steps. PyTorch uses 1e-8, and most PPO code 1e-5.",
        tuple(float(f"1e{power}") for power in range(-10, 0)), log=True,
        idle=Idle(lambda config: config.optimiser == "sgd", "with SGD"),
    )] = 1e-8  # fmt: skip
    summed_loss: Annotated[bool, Setting(
        "Sum the losses", MATCHING,
        "Add up the steps' losses instead of taking their mean, so that long episodes count for more.",
    )] = False  # fmt: skip
    joint_clipping: Annotated[bool, Setting(
        "Clip both gradients together", MATCHING,
        "Shrink the policy's and the critic's gradients by one factor, as code with one optimiser "
        "does. A critic with large errors then slows the policy.",
        idle=Idle(lambda config: not config.max_grad_norm, "without max_grad_norm"),
    )] = False  # fmt: skip
    value_weight: Annotated[float, Field(gt=0, le=1000), Setting(
        "Value loss weight", MATCHING,
        "Multiplies the critic's loss, ½ (V − target)². It matters mostly with joint clipping or SGD. "
        "Stable-Baselines3's vf_coef of 0.5 is 1 here, and CleanRL's is 0.5.",
        _decades(0.01, 10.0, (1, 2, 5)), log=True,
    )] = 1.0  # fmt: skip
    value_clip: Annotated[Annotated[float, Field(gt=0, le=1000)] | None, _OR_OFF, Setting(
        "Value clipping", MATCHING,
        "Stop a sample from pulling once its value has moved this far within one batch, as CleanRL does.",
        (None, *_decades(0.1, 100.0, (1, 2, 5))), _PPO, log=True,
    )] = None  # fmt: skip
    uniform_start: Annotated[bool, Setting(
        "PyTorch's starting weights", MATCHING,
        "Start weights and biases uniform in ±1 / √inputs, as nn.Linear does, rather than by He's rule.",
        idle=Idle(lambda config: config.orthogonal, "with an orthogonal start"),
    )] = False  # fmt: skip
    reward_on_failure: Annotated[bool, Setting(
        "Reward the failing step", MATCHING,
        "Pay 1 for the step that fails too, as Gymnasium does. The textbook pays 0 for it.",
        idle=Idle(lambda config: not TASKS[config.task].can_fail, "in a task that cannot fail"),
    )] = False  # fmt: skip
    sample_deviation: Annotated[bool, Setting(
        "Standardise with n − 1", MATCHING,
        "Divide the variance by n − 1, as torch.std does, rather than by n, as numpy.std does.",
        idle=Idle(lambda c: not (c.standardise or c.active_baseline == "grpo"), "without standardise"),
    )] = False  # fmt: skip
    update_at_episode_end: Annotated[bool, Setting(
        "Update when an episode ends", MATCHING,
        "When off, every batch has the same number of steps and may span two episodes, as in A2C.",
        algorithms=("actor-critic",),
    )] = True  # fmt: skip
    anneal_ahead: Annotated[bool, Setting(
        "Anneal one batch ahead", MATCHING,
        "Count the batch just played as spent, as Stable-Baselines3 does. CleanRL does not.",
        algorithms=_PPO, idle=Idle(lambda c: not (c.anneal or c.anneal_clip), "without annealing"),
    )] = False  # fmt: skip

    def __init__(self, /, **values: Any) -> None:
        if "physics" in values and (task := str(values.get("task", "cartpole"))) in TASKS:
            values["physics"] = physics_changes(TASKS[task], values["physics"])
        super().__init__(**(task_defaults(values.get("task")) | values))

    @property
    def constants(self) -> Any:
        """The task's physics, with this configuration's changes."""
        return changed_physics(TASKS[self.task], self.physics)

    @property
    def active_mistake(self) -> str | None:
        """The mistake's id, if there is one and these settings let it be made."""
        return self.mistake if self.applies("mistake") else None

    @property
    def active_baseline(self) -> bool | str:
        """The baseline in force. Only REINFORCE has a choice: the others always use the critic, True."""
        return self.baseline if self.applies("baseline") else True

    @property
    def spans_episodes(self) -> bool:
        """Whether a batch can hold steps of more than one episode."""
        if self.algorithm == "reinforce":
            return self.batch_size > self.max_steps
        return self.algorithm == "ppo" or not self.update_at_episode_end

    @property
    def unpaid_failure(self) -> bool:
        return self.applies("reward_on_failure") and not self.reward_on_failure

    @property
    def start_rule(self) -> str:
        return "orthogonal" if self.orthogonal else "uniform" if self.uniform_start else "he"

    @property
    def env_count(self) -> int:
        return self.envs if self.algorithm == "ppo" else 1

    @property
    def batch_size(self) -> int:
        """The most steps that one update can learn from."""
        if self.algorithm == "reinforce":
            return max(
                self.episodes_per_update * self.max_steps, (self.batch_steps or 1) - 1 + self.max_steps
            )
        return self.env_count * self.rollout_steps

    def replace(self, /, **changes: Any) -> Self:
        """A checked copy with some settings changed. Asking for episodes lifts a step budget, and
        with another task, each setting that was at its default takes that task's default."""
        kept = dict(self)
        if changes.get("task", self.task) != self.task:
            usual = Config(task=self.task)
            kept = {name: value for name, value in self if value != getattr(usual, name)} | {"physics": ()}
        return type(self)(**(kept | ({"steps": None} if "episodes" in changes else {}) | changes))

    def why_idle(self, name: str) -> str:
        """Why a setting has no effect, such as "with REINFORCE". It is empty if the setting has one."""
        setting = SETTINGS[name]
        if self.algorithm not in setting.algorithms:
            return f"with {ALGORITHM_NAMES[self.algorithm]}"
        if name == "mistake" and self.mistake:
            return next(
                (need.otherwise for need in MISTAKES[self.mistake].needs if not need.is_met(self)), ""
            )
        return setting.idle.reason if setting.idle and setting.idle.when(self) else ""

    def applies(self, name: str) -> bool:
        return not self.why_idle(name)

    def idle_notes(self, names: Iterable[str] | None = None) -> list[str]:
        """A sentence for each of these settings that has no effect; by default, for each that was changed."""
        if names is None:
            usual = Config(task=self.task)
            names = (name for name, value in self if value != getattr(usual, name))
        return [f"{name} has no effect {why}." for name in names if (why := self.why_idle(name))]

    def tidied(self) -> Self:
        """The same run, with every setting that has no effect back at its default."""
        return type(self)(**{name: value for name, value in self if self.applies(name)})

    def changes(self, base: "Config | None" = None) -> dict[str, Any]:
        """The settings that apply and that `base.replace` needs to give these. `base` is the defaults."""
        base = base or Config()
        moved = base if base.task == self.task else base.replace(task=self.task)
        differing = {name: value for name, value in self if value != getattr(moved, name)}
        task = {} if moved is base else {"task": self.task}
        return task | {name: value for name, value in differing.items() if self.applies(name)}

    @model_validator(mode="after")
    def _batch_fits(self) -> Self:
        if self.batch_size > MAX_BATCH:
            factors = "envs × rollout_steps" if self.algorithm == "ppo" else "episodes_per_update × max_steps"
            raise Refusal(f"{factors} is {self.batch_size:,}; the limit is {MAX_BATCH:,} steps to a batch.")
        if self.active_baseline in GROUP_BASELINES and self.episodes_per_update < 2:
            raise Refusal(
                f"baseline={self.baseline} compares episodes with each other, so episodes_per_update must be "
                "2 or more."
            )
        return self


class Seeds(Table):
    """Which seeds to train: a count and where it starts."""

    seeds: Annotated[int, Field(ge=1, le=MAX_SEEDS), Setting(
        "Number of seeds", "Seeds",
        "Independent runs of the same settings. More seeds narrow every interval.",
        (1, 2, 4, 8, 16, 30, 50, 100, 200, 500, 1000),
    )] = 16  # fmt: skip
    first_seed: Annotated[int, Field(ge=0, le=MAX_FIRST_SEED), Setting(
        "First seed", "Seeds",
        "Seeds count up from here. Change it to see how much of a result was luck.",
    )] = 0  # fmt: skip

    @property
    def range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)


FIELDS = Config.model_fields | Seeds.model_fields
SETTINGS = {
    name: next(item for item in info.metadata if isinstance(item, Setting)) for name, info in FIELDS.items()
}


def choices(name: str) -> list[str]:
    """The words that a setting takes, if it is a choice."""
    if names := SETTINGS[name].names:
        return [each if isinstance(each, str) else "critic" if each else "none" for each in names]
    return list(get_args(FIELDS[name].annotation)) if isinstance(FIELDS[name].default, str) else []
