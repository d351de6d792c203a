"""One style for all figures: column width, readable in grey, and the same bytes on each run."""

import io
import itertools
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from reorderlab.errors import InputError
from reorderlab.files import write_atomically

COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0  # inches, in a two-column paper
MAX_COLUMN_PANELS = 6  # more panels than this take the page's width

# Okabe and Ito's colours. A marker, dash pattern or hatch repeats each colour's meaning.
BLUE, ORANGE, SKY, VERMILION = "#0072B2", "#E69F00", "#56B4E9", "#D55E00"
GREEN, PURPLE, BLACK, GREY, LIGHT_GREY = "#009E73", "#CC79A7", "#222222", "#777777", "#DDDDDD"

_RC_PARAMS = {
    "font.size": 7,
    "axes.titlesize": 7,
    "xtick.labelsize": 6.5,
    "ytick.labelsize": 6.5,
    "legend.fontsize": 6.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "hatch.linewidth": 0.4,
    "lines.linewidth": 1.0,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.7,
    "figure.dpi": 250,
    "text.hinting": "none",  # so that text is equally wide in every format
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "svg.hashsalt": "reorderlab",
    "text.parse_math": False,  # a dollar sign in a graph's name is text
}
# None omits a date or a version, which would change the bytes between runs.
_METADATA_BY_FORMAT = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
}


type ArtistStyle = dict[str, Any]
"""Keyword arguments of a Matplotlib artist."""


class ArmStyle(NamedTuple):
    label: str
    color: str
    dashes: Any


def assign_arm_styles(arms: Iterable[str]) -> dict[str, ArmStyle]:
    """Return the style of each of `arms`. Up to 23 arms get distinct styles."""
    fixed_styles: dict[str, tuple[str, Any]] = {
        "original": (BLACK, ":"),
        "rabbit": (ORANGE, "--"),
        "candidate": (BLUE, "-"),
    }
    fixed_styles |= {
        "rabbit_boost": (VERMILION, (0, (4, 1, 1, 1, 1, 1))),
        "sweep": (GREEN, (0, (6, 1))),
    }
    dashes = ["-.", "-", "--", (0, (1, 0.6))]
    colors = [PURPLE, SKY, GREY, GREEN, VERMILION]
    other_styles = zip(itertools.cycle(colors), itertools.cycle(dashes))
    labels = {arm: "no reordering" if arm == "original" else truncate_label(arm) for arm in arms}
    return {
        arm: ArmStyle(label, *(fixed_styles.get(arm) or next(other_styles)))
        for arm, label in labels.items()
    }


def truncate_label(name: str, max_length: int = 24) -> str:
    """Return `name`, with an ellipsis for its middle if it is longer than `max_length`."""
    return (
        name
        if len(name) <= max_length
        else f"{name[: max_length // 2]}…{name[1 - max_length // 2 :]}"
    )


@contextmanager
def apply_style() -> Iterator[None]:
    """Apply the style, in place of the user's matplotlibrc. Plot and render inside this block."""
    with matplotlib.style.context(["default", _RC_PARAMS]):
        yield


def plot_placeholder(text: str) -> Figure:
    """Return a figure of only `text`, in place of one that has no data."""
    figure = Figure(figsize=(COLUMN_WIDTH, 0.6))
    figure.text(0.5, 0.5, textwrap.fill(text, 60), ha="center", va="center", color=GREY)
    return figure


def set_plain_log_ticks(axis: Axis, subs: tuple[float, ...] = (1,)) -> None:
    """Label the logarithmic `axis` with plain decimals, at `subs` times each power of ten."""
    axis.set_major_locator(LogLocator(subs=subs, numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def render_figure(figure: Figure, file_format: str) -> bytes:
    """Return `figure` encoded in `file_format`: `pdf`, `png` or `svg`."""
    if engine := figure.get_layout_engine():
        # One layout pass here saves a second rendering of the figure for each format.
        engine.execute(figure)
        figure.set_layout_engine(None)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, metadata=_METADATA_BY_FORMAT[file_format])
    return buffer.getvalue()


def get_figure_format(path: Path) -> str:
    """Return the format that the suffix of `path` names, or raise InputError."""
    if (file_format := path.suffix[1:].lower()) not in _METADATA_BY_FORMAT:
        raise InputError(f"{path}: a figure's name must end in .{', .'.join(_METADATA_BY_FORMAT)}")
    return file_format


@apply_style()
def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` to `path`, in the format of its suffix."""
    write_atomically(path, render_figure(figure, get_figure_format(path)))
