"""The README's example runs."""

import re
from pathlib import Path


def test_the_example_prints_four_adjustments_and_a_verdict(capsys):
    readme = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.+?)```", readme, re.DOTALL)[1], names)
    assert names["result"].adjustments == ["none", "selection", "verification", "both"]
    assert names["result"].verdict().overall in capsys.readouterr().out.lower()
