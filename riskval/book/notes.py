"""How a running chapter speaks to the build: through outputs of a type that JupyterLab does not show."""

import re
from typing import Any

from IPython.display import display

MIME = "application/vnd.riskval+json"


def note(kind: str, shown: dict[str, str] | None = None, **content: Any) -> None:
    """Leave a note among the cell's outputs. JupyterLab displays `shown`, a MIME bundle, in its place."""
    display({MIME: {"kind": kind, **content}, **(shown or {})}, raw=True)


def show_caption(caption: str) -> None:
    """Show a caption in JupyterLab, without its links into the book, which lead nowhere there."""
    note("caption", {"text/markdown": re.sub(r"\[([^\[\]]+)\]\(#[\w-]+\)", r"\1", caption)})
