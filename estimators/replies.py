"""The shape of every answer. Replies are plain dictionaries; these types check and document them."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, GetPydanticSchema, with_config
from typing_extensions import TypedDict

from estimators.arrays import Floats, Level
from estimators.options import Model, Scale, Value


def documented_as(shape: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(shape))


Series = Annotated[Floats, documented_as(list[float | None])]
"""A NumPy array in the library; in JSON an array with null for NaN."""


@with_config(ConfigDict(use_attribute_docstrings=True))
class Described(TypedDict):
    pass


class ResolvedModel(Model):
    """The model with its defaults filled in."""

    outcome: str
    """The left side of the formula."""
    outcomes: list[Value] | None = None
    """The levels of a multinomial or ordered outcome."""
    base: Value | None = None
    """The base outcome of a multinomial model."""


class Note(Described):
    """Something a reader of the result should know."""

    code: str
    """A stable name for the kind of note, such as `rows_dropped`."""
    message: str
    """The note in words."""
    names: list[str]
    """The columns or terms concerned."""


class Sample(Described):
    """What became of the rows of the estimation data."""

    rows: int
    """Rows given."""
    filtered: int
    """Rows that `where` left out."""
    dropped: int
    """Rows dropped for a missing value, a zero weight or being alone in their group."""
    used: int
    """Rows used."""
    missing: dict[str, int]
    """Missing values in each column, among the rows that passed `where`."""


class Replicates(Described):
    """How the bootstrap went."""

    reps: int
    """Replicates drawn."""
    failed: int
    """Replicates that could not be fitted, and were left out."""
    seed: int
    """Seed of the draws."""


class Inference(Described):
    """How standard errors, tests and intervals were made."""

    vcov: Literal["classical", "robust", "hc0", "hc1", "hc2", "hc3", "cluster", "bootstrap"]
    """The covariance used."""
    clusters: dict[str, int] | None
    """The number of clusters in each clustering column."""
    distribution: Literal["t", "z"]
    """The reference distribution."""
    df: int | None
    """Degrees of freedom of the t distribution."""
    conf_level: float
    """Coverage of the intervals."""
    bootstrap: NotRequired[Replicates]
    """Present with `vcov: bootstrap`."""


class Interval(Described):
    """An estimate with its confidence interval."""

    estimate: float | None
    """The estimate; null where it is undefined."""
    conf_low: float | None
    """Lower end of the interval."""
    conf_high: float | None
    """Upper end of the interval."""


class Estimate(Interval):
    """An estimate with its test and interval."""

    std_error: float | None
    """Standard error."""
    statistic: float | None
    """The t or z statistic against zero; for a ratio, against one, on the log scale."""
    p_value: float | None
    """Two-sided p-value."""


class Coefficient(Estimate):
    """One coefficient."""

    term: str
    """Its name, such as `educ` or `region[south]`."""
    outcome: NotRequired[Level]
    """For `mlogit`: the outcome that is compared with the base."""
    ratio: NotRequired[Interval]
    """The odds, relative-risk or rate ratio, where the model has one."""


class Test(Described):
    """A test statistic."""

    statistic: float | None
    """Its value; null where the covariance has too low a rank."""
    distribution: Literal["F", "chi2"]
    """Its reference distribution."""
    df: int
    """Degrees of freedom; for F, of the numerator."""
    df_denominator: int | None
    """For F: degrees of freedom of the denominator."""
    p_value: float | None
    """The p-value."""
    method: str
    """The kind of test, such as `wald` or `likelihood_ratio`."""


class FirstStage(Test):
    """The test that the instruments do not explain one endogenous regressor."""

    term: str
    """The endogenous regressor."""


class Statistics(Described):
    """Measures of the fit as a whole."""

    n: int
    """Observations: rows used, or the sum of frequency weights."""
    n_parameters: int
    """Estimated parameters, without an error variance or absorbed effects."""
    df_residual: int
    """Residual degrees of freedom."""
    log_likelihood: float | None
    """Log-likelihood; Gaussian for least squares."""
    deviance: float | None
    """Residual sum of squares, or -2 log-likelihood (for counts, against the saturated model)."""
    null_deviance: float | None
    """Deviance without the regressors."""
    aic: float | None
    """Akaike's information criterion."""
    bic: float | None
    """The Bayesian information criterion."""
    model_test: Test | None
    """The test that all slopes are zero."""
    r_squared: NotRequired[float | None]
    """Least squares: share of variance explained."""
    adj_r_squared: NotRequired[float | None]
    """Least squares: R-squared adjusted for degrees of freedom."""
    within_r_squared: NotRequired[float | None]
    """Absorbed effects: R-squared after removing them."""
    sigma: NotRequired[float | None]
    """Least squares: residual standard error."""
    outside_unit_interval: NotRequired[int]
    """Least squares on a binary outcome: predictions below 0 or above 1."""
    pseudo_r_squared: NotRequired[float | None]
    """McFadden's pseudo R-squared."""
    iterations: NotRequired[int]
    """Newton iterations."""
    cutpoints: NotRequired[list[Coefficient]]
    """Ordered models: the thresholds between neighbouring outcomes."""
    alpha: NotRequired[Coefficient]
    """`negbin`: the overdispersion, in variance = mean + alpha * mean^2."""
    absorbed: NotRequired[dict[str, int]]
    """The number of levels of each absorbed effect."""
    first_stage: NotRequired[list[FirstStage]]
    """Instruments: their strength for each endogenous regressor."""
    overidentification: NotRequired[Test | None]
    """Instruments: the test that the spare ones are valid; null if there are none."""
    endogeneity: NotRequired[Test]
    """Instruments: the test that the instrumented regressors are exogenous."""


class Cell(Described):
    """Where an average was taken."""

    at: dict[str, Level]
    """The values set on every row."""
    by: dict[str, Level | None]
    """The group averaged over."""


class Margin(Estimate, Cell):
    """An average prediction."""

    outcome: NotRequired[Level]
    """The outcome whose probability this is, in models with several."""
    versus: NotRequired[Cell]
    """In `differences`: the earlier cell, which is subtracted."""


_From = TypedDict("_From", {"from": NotRequired[Annotated[Level, Field(description="Discrete: the value before.")]]})


class Effect(Margin, _From):
    """An average marginal effect."""

    variable: str
    """The variable that changes."""
    change: Literal["slope", "discrete", "step"]
    """How it changes."""
    to: NotRequired[Level]
    """Discrete: the value after."""
    step: NotRequired[float]
    """Step: the amount added."""
    scale: Scale
    """The scale of the estimate."""


class Prediction(Described):
    """Predictions of one outcome, aligned with the input rows; null where a regressor is missing."""

    outcome: NotRequired[Level]
    """The outcome whose probability this is, in models with several."""
    estimate: Series
    """The predicted mean or probability."""
    std_error: Series
    """Its standard error."""
    conf_low: Series
    """Lower end of the interval for the mean."""
    conf_high: Series
    """Upper end of the interval for the mean."""


class Restriction(Estimate):
    """The left side of a restriction minus its right side."""

    restriction: str
    """The restriction as given."""


class Inflation(Described):
    """A variance inflation factor."""

    term: str
    """The coefficient."""
    vif: float | None
    """1 / (1 - R-squared) of its column on the other columns."""


class Classified(Described):
    """A cell of the classification table."""

    observed: Level
    """The observed outcome."""
    predicted: Level
    """The most probable outcome."""
    count: float
    """Observations, weighted."""


class Classification(Described):
    """Observed against most probable outcomes."""

    cells: list[Classified]
    """Every pair of outcomes."""
    accuracy: float
    """The share classified correctly."""


class CalibrationBin(Described):
    """About a tenth of the observations, by predicted probability."""

    count: float
    """Observations, weighted."""
    predicted: float
    """Their mean predicted probability."""
    observed: float
    """Their share of events."""


class Diagnostics(Described):
    """Checks on a fitted model."""

    vif: list[Inflation]
    """Variance inflation factors."""
    breusch_pagan: NotRequired[Test]
    """Least squares: the studentised Breusch-Pagan test of constant variance, on all regressors."""
    classification: NotRequired[Classification]
    """Discrete outcomes: the classification table."""
    auc: NotRequired[float]
    """Binary outcomes: area under the ROC curve."""
    calibration: NotRequired[list[CalibrationBin]]
    """Binary outcomes: predicted against observed shares."""


class Estimation(Described):
    model: Annotated[dict[str, Any], documented_as(ResolvedModel)]
    """The model as resolved."""
    sample: Sample
    """What became of the rows."""
    inference: Inference
    """How errors and intervals were made."""
    notes: list[Note]
    """What a reader should know."""


class EffectsReply(Estimation):
    """Average marginal effects."""

    effects: list[Effect]
    """One row per variable, change, outcome and cell."""
    differences: list[Effect]
    """Differences between cells, if asked for."""


class MarginsReply(Estimation):
    """Average predictions."""

    margins: list[Margin]
    """One row per outcome and cell."""
    differences: list[Margin]
    """Differences between cells, if asked for."""


class PredictionsReply(Estimation):
    """Predictions row by row."""

    predictions: list[Prediction]
    """One entry per outcome."""


class TestsReply(Estimation):
    """Wald tests."""

    estimates: list[Restriction]
    """One row per restriction."""
    joint: Test
    """The test of all restrictions and terms together."""


class NestedTest(Test):
    """The test of a model against a larger neighbour."""

    models: list[int]
    """The positions of the two models in the request, from 0."""


class TableCell(Described):
    """One cell of a table."""

    row: Level
    """Its level of `rows`."""
    column: Level | None
    """Its level of `columns`; null in a frequency table."""
    count: int | float
    """Observations, weighted."""
    percent: float
    """Percent of the total."""
    row_percent: float
    """Percent of its row."""
    column_percent: float
    """Percent of its column."""


class Association(Estimate, _From):
    """A comparison of the two columns of a 2x2 table."""

    event: Level
    """The level of `rows` whose risk is compared."""
    to: Level
    """The level of `columns` that is compared with `from`."""


class TabulateReply(Described):
    """A frequency table or cross-table."""

    rows: str
    """The column along the side."""
    columns: str | None
    """The column along the top."""
    cells: list[TableCell]
    """Every cell, row by row."""
    total: int | float
    """Observations, weighted."""
    test: Test | None
    """Pearson's test of independence, uncorrected."""
    risk_difference: NotRequired[Association]
    """2x2: the difference in the event's share."""
    odds_ratio: NotRequired[Association]
    """2x2: the ratio of the event's odds."""
    conf_level: float
    """Coverage of the intervals."""
    notes: list[Note]
    """What a reader should know."""
