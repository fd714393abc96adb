"""What the book adds to Sphinx: captioned HTML tables, and citations in round brackets."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from docutils.parsers.rst.directives.tables import Table
from sphinx.application import Sphinx
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle


def _round() -> BracketStyle:
    return BracketStyle(left="(", right=")", sep="; ")


@dataclass
class RoundAuthorYear(AuthorYearReferenceStyle):
    """Chen (2022), and (Chen, 2022)."""

    bracket_parenthetical: BracketStyle = field(default_factory=_round)
    bracket_textual: BracketStyle = field(default_factory=_round)


class HtmlTable(Table):
    """The argument is the caption, and the content is the table's <thead> and <tbody>.

    Markdown's own tables cannot have headings that span columns.
    """

    option_spec: ClassVar[dict[str, Any]] = {"name": directives.unchanged}

    def run(self) -> list[nodes.Node]:
        title, messages = self.make_title()
        table = nodes.table("", *([title] if title else []))
        table += nodes.raw("", "\n".join(self.content), format="html")
        self.add_name(table)
        return [table, *messages]


def setup(app: Sphinx) -> dict[str, bool]:
    register_plugin("sphinxcontrib.bibtex.style.referencing", "round_author_year", RoundAuthorYear)
    app.add_directive("html-table", HtmlTable)
    # Sphinx cannot see formulas inside raw HTML, and would leave MathJax off a page that has no others.
    app.set_html_assets_policy("always")
    return {"parallel_read_safe": True}
