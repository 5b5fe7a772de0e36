"""The other tools, each called in its quickest way that also gives standard errors."""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel

from app import machine
from benchmarks.speed.harness import Answer

_DISCRETE = {"logit": sm.Logit, "probit": sm.Probit, "mlogit": sm.MNLogit, "poisson": sm.Poisson}


def statsmodels_fit(kind: str, y: Any, x: Any, **options: Any) -> Any:
    if kind == "ols":
        return sm.OLS(y, x, hasconst=True).fit(**options)
    if kind in _DISCRETE:
        return _DISCRETE[kind](y, x, check_rank=False).fit(disp=0, **options)
    if kind == "negbin":
        return sm.NegativeBinomial(y, x, check_rank=False).fit(disp=0, method="newton")
    raise ValueError(kind)


def statsmodels_coefficients(kind: str, y: Any, x: Any, **options: Any) -> Answer:
    if kind in ("ologit", "oprobit"):
        # Its derivatives are numerical and need standardised columns to converge, so it is given those.
        centre, spread = x[:, 1:].mean(axis=0), x[:, 1:].std(axis=0)
        result = OrderedModel(y, (x[:, 1:] - centre) / spread, distr=kind[1:]).fit(method="bfgs", disp=0, gtol=1e-7)
        return result.params[: len(spread)] / spread, result.bse[: len(spread)] / spread
    result = statsmodels_fit(kind, y, x, **options)
    return result.params[: x.shape[1]].T, result.bse[: x.shape[1]].T


def statsmodels_as_usual(kind: str, y: Any, x: Any, effects: bool = False) -> Answer:
    """With its own defaults, as its manual shows: that includes a check of the rank, which fitwire also makes."""
    result = _DISCRETE[kind](y, x).fit(disp=0)
    if effects:
        found = result.get_margeff()
        return found.margeff, found.margeff_se
    return result.params.T, result.bse.T


def statsmodels_effects(kind: str, y: Any, x: Any) -> Answer:
    effects = statsmodels_fit(kind, y, x).get_margeff()
    return effects.margeff, effects.margeff_se


def pyfixest_coefficients(formula: str, frame: pd.DataFrame, vcov: Any = "iid") -> Answer:
    import pyfixest  # Slow to import, and the peer service does not need it.

    result = pyfixest.feols(formula, frame, vcov=vcov, lean=True, copy_data=False, store_data=False)
    return result.coef().to_numpy(), result.se().to_numpy()


def r_fixest(formula: str, frame: pd.DataFrame, cluster: str) -> tuple[float, Answer] | None:
    """Its time, measured inside R with the data already loaded, and its answer; None without R and fixest."""
    if not (rscript := shutil.which("Rscript")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "columns")
        frame.to_numpy(float).T.tofile(file)
        script = f"""
            library(fixest); setFixest_nthreads({machine.cores()}); setFixest_notes(FALSE)
            d <- as.data.frame(matrix(readBin("{file}", "double", {frame.size}), ncol = {frame.shape[1]}))
            names(d) <- strsplit("{",".join(frame.columns)}", ",")[[1]]
            run <- function() feols({formula}, d, cluster = ~{cluster}, lean = TRUE)
            fit <- run()
            cat(median(replicate(3, system.time(run())[["elapsed"]])), sprintf("%.17g", c(coef(fit), se(fit))))
        """
        finished = subprocess.run([rscript, "-"], input=script, capture_output=True, text=True, check=False)
    if finished.returncode:
        return None
    seconds, *numbers = np.loadtxt(io.StringIO(finished.stdout))
    estimates, errors = np.split(np.array(numbers), 2)
    return float(seconds), (estimates, errors)
