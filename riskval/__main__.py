"""``python -m riskval`` is the ``riskval`` command."""

from riskval.cli import main

raise SystemExit(main())
