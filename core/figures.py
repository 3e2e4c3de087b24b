"""Saving plots to files."""

import io
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from dialogym import checks, files


def image_format(path: files.PathLike) -> str:
    known = FigureCanvasBase.get_supported_filetypes()
    return checks.choice(f"the ending of {path}", Path(path).suffix[1:].lower(), known)


def save_figure(figure: Figure, path: files.PathLike) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=image_format(path), dpi=110)
    files.write_whole(path, image.getvalue())
