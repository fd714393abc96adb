"""``python -m riskval`` is the ``riskval`` command."""

from riskval.cli import program

raise SystemExit(program())
