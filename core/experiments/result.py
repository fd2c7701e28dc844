"""How a result shows itself at a prompt and in a notebook.

A result's `chart` and `frame` import from later folders when they are called, so that training
waits for neither Altair nor pandas.
"""

import base64
import io
from collections.abc import Collection, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from ..errors import Refusal
from ..settings.config import Config
from ..settings.mistakes import MISTAKES
from ..settings.notation import listed

if TYPE_CHECKING:
    import altair
    import pandas

type Picture = altair.TopLevelMixin
type Frame = pandas.DataFrame
SHARPNESS = 2  # a picture's pixels to each of the page's


class Result:
    @property
    def about(self) -> str:
        """What this is, in a line or two."""
        raise NotImplementedError

    def chart(self) -> Picture:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.about}>"

    def _repr_mimebundle_(self, **_: Any) -> Any:
        """Jupyter gets a PNG, which is small whatever the data, and shows without a network."""
        import vl_convert
        from PIL import Image

        try:
            spec = self.chart().to_dict(validate=False)
        except Refusal:  # it has nothing to draw
            return None
        drawn = Image.open(
            io.BytesIO(vl_convert.vegalite_to_png(spec, scale=SHARPNESS, allowed_base_urls=[]))
        )
        drawn.convert("RGB").quantize().save(
            png := io.BytesIO(), "PNG"
        )  # 256 colours take a quarter of the room
        return {"image/png": base64.b64encode(png.getvalue()).decode()}, {
            "image/png": {"width": drawn.width // SHARPNESS}
        }


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Check an argument that picks from a few choices."""
    if not isinstance(value, Hashable) or value not in choices:
        raise Refusal(f"{name} must be {listed(map(repr, choices), 'or')}, not {value!r:.60}.")
    return value


def marks(mistake: str | None, advantage: str | None = None) -> dict[str, str]:
    """What sets a result apart from a correct, built-in learner's. It is empty if nothing does."""
    return {name: value for name, value in (("mistake", mistake), ("advantage", advantage)) if value}


def marked(text: str, mistake: str | None, advantage: str | None = None) -> str:
    """Such as "PPO (mistake: sign)". What the text says already is not said twice."""
    if mistake in MISTAKES and (
        f"mistake={mistake}" in text or f"Mistake: {MISTAKES[mistake].title}" in text
    ):
        mistake = None
    said = (f"{name}: {value}" for name, value in marks(mistake, advantage).items())
    missing = ", ".join(each for each in said if each not in text)
    return f"{text} ({missing})" if missing else text


def mistakes_of(configs: Iterable[Config]) -> str | None:
    """The mistakes that any of these make, in a few words."""
    made = list(dict.fromkeys(filter(None, (config.active_mistake for config in configs))))
    return f"{len(made)} kinds" if len(made) > 3 else ", ".join(made) or None
