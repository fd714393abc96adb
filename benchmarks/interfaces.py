"""The same jobs through the command line and a notebook, start-up and file reading included."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient

import riskval
from benchmarks import peers
from benchmarks.jobs import resamples
from benchmarks.studies import study
from benchmarks.timing import Row, loop_seconds, python, seconds

PEER = """
import numpy as np, pandas as pd, statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score
people = pd.read_csv({path!r})
r, y = people.risk, people.cancer
fits = sm.Logit(y, np.ones(len(y)), offset=logit(r)).fit(disp=0), sm.Logit(y, sm.add_constant(logit(r))).fit(disp=0)
print(y.sum() / r.sum(), brier_score_loss(y, r), roc_auc_score(y, r), [fit.conf_int() for fit in fits])
"""
OURS = "import pandas as pd, riskval\nriskval.validate(pd.read_csv({path!r}), risk='risk', outcome='cancer')"


def interfaces(rows: int) -> Iterator[Row]:
    """The peers' loops are timed without their start-up, which flatters them."""
    data = study(rows, censoring=riskval.IPCW())
    timed = partial(seconds, patience=5, runs=3)
    with tempfile.TemporaryDirectory() as folder:
        path, other = (str(Path(folder, name)) for name in ("validation.csv", "training.csv"))
        data.validation.to_csv(path, index=False)
        data.training.to_csv(other, index=False)
        command = ["-m", "riskval", "validate", path, "--risk", "risk", "--outcome", "cancer"]
        peer = timed(partial(python, ["-c", PEER.format(path=path)]))
        yield Row("Command line: the six default metrics", rows, timed(partial(python, command)), peer, "a script")
        ours, peer = (timed(partial(notebook, code.format(path=path))) for code in (OURS, PEER))
        yield Row("Notebook: the six default metrics", rows, ours, peer, "the script in a notebook")
        command += ["--training", other, "--selection", data.selection, "--time", "time", "--horizon", "5"]
        command += ["--verification", "biopsy", "--target", "detected", "--verification-model", data.selection]
        command += ["--metrics", "oe", "auc"]
        each = loop_seconds(peers.Loop(data).resample, 600) / 600
        for name, more, n in [
            ("analytic intervals, verdict and report", ["--report", str(Path(folder, "report.html"))], 600),
            ("bootstrap and verdict", ["--bootstrap", str(resamples(rows))], resamples(rows)),
        ]:
            ours = timed(partial(python, command + more))
            yield Row(f"Command line: {name}", rows, ours, each * n, "scikit-learn loop")


def notebook(code: str) -> None:
    """Start a kernel, run one cell and show its result."""
    NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), timeout=600).execute()
