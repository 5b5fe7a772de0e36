"""Everything a caller can ask for, declared once for the library and the service."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, model_validator

from estimators.errors import quoted, suggestion

Value = StrictBool | StrictInt | StrictFloat | str
ModelType = Literal["ols", "lpm", "logit", "probit", "mlogit", "ologit", "oprobit", "poisson", "negbin", "clogit"]
Vcov = Literal["auto", "classical", "robust", "hc0", "hc1", "hc2", "hc3", "bootstrap"]
Scale = Literal["difference", "ratio", "odds_ratio", "elasticity", "semi_elasticity"]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _offer_nearest_field(cls, given: Any) -> Any:
        fields = cls.__pydantic_fields__
        if isinstance(given, dict) and not given.keys() <= fields.keys():
            known = [field.alias or name for name, field in fields.items()]
            for name in given:
                if name not in known:
                    raise ValueError(f"Unknown field {quoted(name)}. {suggestion(name, known)}")
        return given


class Category(Options):
    """How to read a categorical column."""

    labels: dict[str, str] | None = None
    """A label for each code, such as `{"1": "school"}`. Codes that share a label become one level."""
    order: list[Value] | None = None
    """The levels in order, by label where they have one. By default they are sorted."""
    reference: Value | None = None
    """The level that the others are compared with, by default the first. On the outcome, the base outcome."""


class Weights(Options):
    """A column of weights, and what they mean."""

    column: str
    """The column that holds the weights. Rows of weight zero leave the sample."""
    kind: Literal["frequency", "sampling", "analytic"]
    """`frequency`: repeated rows. `sampling`: inverse selection probabilities. `analytic`: inverse variances."""


class Bootstrap(Options):
    """Settings for `vcov: bootstrap`."""

    reps: Annotated[int, Field(ge=2)] = 999
    """Number of replicates."""
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    """Seed of the random draws. The same seed gives the same errors."""


class Selection(Options):
    """Which rows count, and how to read them."""

    where: str | None = None
    """Row filter, such as `year == 87 and region in ["north", "south"]`. Only rows where it is true stay."""
    event: Value | None = None
    """The value of a binary outcome that is modelled. Implied for 0/1, false/true and no/yes."""
    categories: dict[str, Category] = Field(default_factory=dict)
    """Columns to treat as categorical, with their labels, order and reference level."""
    weights: Weights | None = None
    """Row weights."""


class Model(Selection):
    """A model to estimate."""

    type: ModelType
    """The kind of model."""
    formula: str
    """An R formula, such as `y ~ x + I(x^2) + region`. `| firm` absorbs effects; `| x ~ z` instruments x by z."""
    vcov: Vcov = "auto"
    """Standard errors. `auto` is `classical` except where that is known to be wrong; there it is `robust`."""
    bootstrap: Bootstrap | None = None
    """Replicates and seed, with `vcov: bootstrap`."""
    cluster: Annotated[list[str], Field(min_length=1, max_length=2)] | None = None
    """One or two columns to cluster the standard errors on."""
    method: Literal["ml", "firth", "nls"] = "ml"
    """`ml`; `firth`, penalised likelihood (logit, mlogit); or `nls`, nonlinear least squares (logit, probit)."""
    missing: Literal["drop", "error"] = "drop"
    """Whether rows with a missing value in a column that the model uses are dropped or refused."""
    derived_columns: bool = True
    """Let a column that is a square, cube or product of other regressors follow them in effects and predictions."""
    group: Annotated[str, Field(min_length=1)] | None = None
    """For `clogit`: the column that identifies a choice set."""


class Confidence(Options):
    conf_level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    """Coverage of the confidence intervals."""


class FitOptions(Confidence):
    effects: bool = True
    """Add the average marginal effects of every variable."""
    diagnostics: bool = False
    """Add variance inflation factors and the checks that suit the model."""


class Averaging(Confidence):
    at: dict[str, Annotated[list[Value], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to set on every row, such as `{"age": [30, 40]}`. Several variables are crossed."""
    by: list[str] = Field(default_factory=list)
    """Columns whose groups are averaged separately."""
    means: bool = False
    """Evaluate once at the means, with categories at their shares, instead of averaging over rows."""
    differences: Literal["reference", "pairwise"] | None = None
    """Also subtract the first cell from each later one, or every cell from each later one."""
    unconditional: bool = False
    """Standard errors that also count the sampling of the regressors."""


class FromTo(Options):
    """A change between two values."""

    start: Value = Field(alias="from")
    """The value before."""
    to: Value
    """The value after."""


class Step(Options):
    """A change from each row's own value."""

    step: float
    """The amount added."""


class EffectOptions(Averaging):
    variables: Annotated[list[str], Field(min_length=1)] | None = None
    """The variables to report; by default all."""
    change: Literal["auto", "slope"] | FromTo | Step = "auto"
    """`auto` compares levels with the reference, takes 0/1 columns from 0 to 1, and gives slopes for the rest."""
    scale: Scale = "difference"
    """The ratios compare two average predictions; the elasticities rescale a slope."""


class HypothesisOptions(Confidence):
    restrictions: list[str] = Field(default_factory=list)
    """Equations in the coefficients, such as `educ = exper` or `[work]black = [home]black`."""
    terms: list[str] = Field(default_factory=list)
    """Formula terms whose coefficients are all tested against zero, in every equation."""


class TabulateOptions(Selection, Confidence):
    rows: str
    """The column whose levels are the table's rows; in a 2x2 table, the outcome."""
    columns: str | None = None
    """The column whose levels are the table's columns. Leave it out for a frequency table."""
