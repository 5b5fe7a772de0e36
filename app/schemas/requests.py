"""The requests: each operation's options, with the data and the model beside them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, GetPydanticSchema, Tag
from pydantic_core import core_schema

from estimators import options
from estimators.data.table import Data
from estimators.fitted import Fitted
from estimators.options import Model

Cell = float | str | bool | None

# `app.body.parsing` checks the data and puts a table in its place; here it is only described.
_DESCRIBED_ONLY = GetPydanticSchema(
    lambda _, handler: core_schema.no_info_plain_validator_function(
        lambda data: data,
        json_schema_input_schema=handler.generate_schema(str | dict[str, list[Cell]] | list[dict[str, Cell]]),
    )
)
Rows = Annotated[Data, _DESCRIBED_ONLY]

_FORMS = "an object of columns, an array of records, an uploaded dataset's id, or `source:name` such as `sample:mroz`"
EstimationData = Annotated[Rows, Field(description=f"The estimation data: {_FORMS}.")]


def _kind(model: Any) -> str:
    return "fitted" if isinstance(model, dict) and model.get("type") == "fitted" else "specification"


def _refuse_fitted(model: Any) -> Any:
    if _kind(model) == "fitted":
        raise ValueError("This one is already fitted. Send a `type` and `formula`, or use it at the other endpoints.")
    return model


Unfitted = Annotated[Model, BeforeValidator(_refuse_fitted)]


class _WithModel(options.Options):
    data: Rows | None = Field(
        default=None,
        description=f"The estimation data: {_FORMS}. A fitted model needs it only for rows, if `newdata` is absent.",
    )
    model: Annotated[Annotated[Model, Tag("specification")] | Annotated[Fitted, Tag("fitted")], Discriminator(_kind)]
    """A model to estimate, or the `fitted` object of an earlier reply."""


class _WithNewData(_WithModel):
    newdata: Rows | None = None
    """Other rows to evaluate, in any form that `data` takes: unfiltered, unweighted, needing only the regressors."""


class FitRequest(options.FitOptions):
    """Data and a model to fit."""

    data: EstimationData
    model: Unfitted
    """The model to estimate."""


class EffectsRequest(options.EffectOptions, _WithNewData):
    """Which effects to compute, and where to average them."""


class MarginsRequest(options.Averaging, _WithNewData):
    """Where to average the predictions."""


class PredictionsRequest(options.Confidence, _WithNewData):
    """The rows to predict: `newdata`, or else `data`."""


class HypothesisRequest(options.HypothesisOptions, _WithModel):
    """The hypotheses to test."""


class CompareRequest(options.FitOptions):
    """Several models to fit on the same rows."""

    data: EstimationData
    models: Annotated[list[Unfitted], Field(min_length=1)]
    """The models, in the order in which neighbours are tested against each other."""


class TabulateRequest(options.TabulateOptions):
    """The columns to count."""

    data: EstimationData
