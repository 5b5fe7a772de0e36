"""A client of a fitwire server: DataFrames in, DataFrames out. It is installed as `fitwire`, too.

>>> fit = Client("http://127.0.0.1:8000").fit(frame, "inlf ~ educ + age", type="logit")
>>> print(fit)
>>> fit.effects().save("effects.png")
"""

from app.client import errors
from app.client.api import Client, Dataset
from app.client.models import Comparison, Fit, FittedModel
from app.client.results import Result
from estimators.errors import FitwireError

__all__ = ["Client", "Comparison", "Dataset", "Fit", "FittedModel", "FitwireError", "Result", "errors"]
