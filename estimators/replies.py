"""The shape of every answer. Replies are plain dictionaries; these types check and document them."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, GetPydanticSchema
from typing_extensions import TypedDict

from estimators.arrays import Floats, Level
from estimators.options import Model, Scale, Value


def documented_as(shape: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(shape))


Series = Annotated[Floats, documented_as(list[float | None])]
"""A NumPy array in the library; in JSON an array with null for NaN."""


def about(description: str) -> Any:
    # Attribute docstrings would read better, but Pydantic loses those of inherited TypedDict fields.
    return Field(description=description)


class ResolvedModel(Model):
    """The model with its defaults filled in."""

    outcome: str
    """The left side of the formula."""
    outcomes: list[Value] | None = None
    """The levels of a multinomial or ordered outcome."""
    base: Value | None = None
    """The base outcome of a multinomial model."""


class Note(TypedDict):
    """Something a reader of the result should know."""

    code: Annotated[str, about("A stable name for the kind of note, such as `rows_dropped`.")]
    message: Annotated[str, about("The note in words.")]
    names: Annotated[list[str], about("The columns or terms concerned.")]


class Sample(TypedDict):
    """What became of the rows of the estimation data."""

    rows: Annotated[int, about("Rows given.")]
    filtered: Annotated[int, about("Rows that `where` left out.")]
    dropped: Annotated[int, about("Rows dropped for a missing value, a zero weight or being alone in their group.")]
    used: Annotated[int, about("Rows used.")]
    missing: Annotated[dict[str, int], about("Missing values in each column, among the rows that passed `where`.")]


class Replicates(TypedDict):
    """How the bootstrap went."""

    reps: Annotated[int, about("Replicates drawn.")]
    failed: Annotated[int, about("Replicates that could not be fitted, and were left out.")]
    seed: Annotated[int, about("Seed of the draws.")]


class Inference(TypedDict):
    """How standard errors, tests and intervals were made."""

    vcov: Annotated[
        Literal["classical", "robust", "hc0", "hc1", "hc2", "hc3", "cluster", "bootstrap"],
        about("The covariance used."),
    ]
    clusters: Annotated[dict[str, int] | None, about("The number of clusters in each clustering column.")]
    distribution: Annotated[Literal["t", "z"], about("The reference distribution.")]
    df: Annotated[int | None, about("Degrees of freedom of the t distribution.")]
    conf_level: Annotated[float, about("Coverage of the intervals.")]
    bootstrap: NotRequired[Annotated[Replicates, about("Present with `vcov: bootstrap`.")]]


class Interval(TypedDict):
    """An estimate with its confidence interval."""

    estimate: Annotated[float | None, about("The estimate; null where it is undefined.")]
    conf_low: Annotated[float | None, about("Lower end of the interval.")]
    conf_high: Annotated[float | None, about("Upper end of the interval.")]


class Estimate(Interval):
    """An estimate with its test and interval."""

    std_error: Annotated[float | None, about("Standard error.")]
    statistic: Annotated[
        float | None, about("The t or z statistic against zero; for a ratio, against one, on the log scale.")
    ]
    p_value: Annotated[float | None, about("Two-sided p-value.")]


class Coefficient(Estimate):
    """One coefficient."""

    term: Annotated[str, about("Its name, such as `educ` or `region[south]`.")]
    outcome: NotRequired[Annotated[Level, about("For `mlogit`: the outcome that is compared with the base.")]]
    ratio: NotRequired[Annotated[Interval, about("The odds, relative-risk or rate ratio, where the model has one.")]]


class Test(TypedDict):
    """A test statistic."""

    statistic: Annotated[float | None, about("Its value; null where the covariance has too low a rank.")]
    distribution: Annotated[Literal["F", "chi2"], about("Its reference distribution.")]
    df: Annotated[int, about("Degrees of freedom; for F, of the numerator.")]
    df_denominator: Annotated[int | None, about("For F: degrees of freedom of the denominator.")]
    p_value: Annotated[float | None, about("The p-value.")]
    method: Annotated[str, about("The kind of test, such as `wald` or `likelihood_ratio`.")]


class FirstStage(Test):
    """The test that the instruments do not explain one endogenous regressor."""

    term: Annotated[str, about("The endogenous regressor.")]


class Statistics(TypedDict):
    """Measures of the fit as a whole."""

    n: Annotated[int, about("Observations: rows used, or the sum of frequency weights.")]
    n_parameters: Annotated[int, about("Estimated parameters, without an error variance or absorbed effects.")]
    df_residual: Annotated[int, about("Residual degrees of freedom.")]
    log_likelihood: Annotated[float | None, about("Log-likelihood; Gaussian for least squares.")]
    deviance: Annotated[
        float | None, about("Residual sum of squares, or -2 log-likelihood (for counts, against the saturated model).")
    ]
    null_deviance: Annotated[float | None, about("Deviance without the regressors.")]
    aic: Annotated[float | None, about("Akaike's information criterion.")]
    bic: Annotated[float | None, about("The Bayesian information criterion.")]
    model_test: Annotated[Test | None, about("The test that all slopes are zero.")]
    r_squared: NotRequired[Annotated[float | None, about("Least squares: share of variance explained.")]]
    adj_r_squared: NotRequired[
        Annotated[float | None, about("Least squares: R-squared adjusted for degrees of freedom.")]
    ]
    within_r_squared: NotRequired[Annotated[float | None, about("Absorbed effects: R-squared after removing them.")]]
    sigma: NotRequired[Annotated[float | None, about("Least squares: residual standard error.")]]
    outside_unit_interval: NotRequired[
        Annotated[int, about("Least squares on a binary outcome: predictions below 0 or above 1.")]
    ]
    pseudo_r_squared: NotRequired[Annotated[float | None, about("McFadden's pseudo R-squared.")]]
    iterations: NotRequired[Annotated[int, about("Newton iterations.")]]
    cutpoints: NotRequired[
        Annotated[list[Coefficient], about("Ordered models: the thresholds between neighbouring outcomes.")]
    ]
    alpha: NotRequired[
        Annotated[Coefficient, about("`negbin`: the overdispersion, in variance = mean + alpha * mean^2.")]
    ]
    absorbed: NotRequired[Annotated[dict[str, int], about("The number of levels of each absorbed effect.")]]
    first_stage: NotRequired[
        Annotated[list[FirstStage], about("Instruments: their strength for each endogenous regressor.")]
    ]
    overidentification: NotRequired[
        Annotated[Test | None, about("Instruments: the test that the spare ones are valid; null if there are none.")]
    ]
    endogeneity: NotRequired[
        Annotated[Test, about("Instruments: the test that the instrumented regressors are exogenous.")]
    ]


class Cell(TypedDict):
    """Where an average was taken."""

    at: Annotated[dict[str, Level], about("The values set on every row.")]
    by: Annotated[dict[str, Level | None], about("The group averaged over.")]


class Margin(Estimate, Cell):
    """An average prediction."""

    outcome: NotRequired[Annotated[Level, about("The outcome whose probability this is, in models with several.")]]
    versus: NotRequired[Annotated[Cell, about("In `differences`: the earlier cell, which is subtracted.")]]


_From = TypedDict("_From", {"from": NotRequired[Annotated[Level, about("Discrete: the value before.")]]})


class Effect(Margin, _From):
    """An average marginal effect."""

    variable: Annotated[str, about("The variable that changes.")]
    change: Annotated[Literal["slope", "discrete", "step"], about("How it changes.")]
    to: NotRequired[Annotated[Level, about("Discrete: the value after.")]]
    step: NotRequired[Annotated[float, about("Step: the amount added.")]]
    scale: Annotated[Scale, about("The scale of the estimate.")]


class Prediction(TypedDict):
    """Predictions of one outcome, aligned with the input rows; null where a regressor is missing."""

    outcome: NotRequired[Annotated[Level, about("The outcome whose probability this is, in models with several.")]]
    estimate: Annotated[Series, about("The predicted mean or probability.")]
    std_error: Annotated[Series, about("Its standard error.")]
    conf_low: Annotated[Series, about("Lower end of the interval for the mean.")]
    conf_high: Annotated[Series, about("Upper end of the interval for the mean.")]


class Restriction(Estimate):
    """The left side of a restriction minus its right side."""

    restriction: Annotated[str, about("The restriction as given.")]


class Inflation(TypedDict):
    """A variance inflation factor."""

    term: Annotated[str, about("The coefficient.")]
    vif: Annotated[float | None, about("1 / (1 - R-squared) of its column on the other columns.")]


class Classified(TypedDict):
    """A cell of the classification table."""

    observed: Annotated[Level, about("The observed outcome.")]
    predicted: Annotated[Level, about("The most probable outcome.")]
    count: Annotated[float, about("Observations, weighted.")]


class Classification(TypedDict):
    """Observed against most probable outcomes."""

    cells: Annotated[list[Classified], about("Every pair of outcomes.")]
    accuracy: Annotated[float, about("The share classified correctly.")]


class CalibrationBin(TypedDict):
    """About a tenth of the observations, by predicted probability."""

    count: Annotated[float, about("Observations, weighted.")]
    predicted: Annotated[float, about("Their mean predicted probability.")]
    observed: Annotated[float, about("Their share of events.")]


class Diagnostics(TypedDict):
    """Checks on a fitted model."""

    vif: Annotated[list[Inflation], about("Variance inflation factors.")]
    breusch_pagan: NotRequired[
        Annotated[
            Test, about("Least squares: the studentised Breusch-Pagan test of constant variance, on all regressors.")
        ]
    ]
    classification: NotRequired[Annotated[Classification, about("Discrete outcomes: the classification table.")]]
    auc: NotRequired[Annotated[float, about("Binary outcomes: area under the ROC curve.")]]
    calibration: NotRequired[
        Annotated[list[CalibrationBin], about("Binary outcomes: predicted against observed shares.")]
    ]


class Estimation(TypedDict):
    model: Annotated[dict[str, Any], documented_as(ResolvedModel), about("The model as resolved.")]
    sample: Annotated[Sample, about("What became of the rows.")]
    inference: Annotated[Inference, about("How errors and intervals were made.")]
    notes: Annotated[list[Note], about("What a reader should know.")]


class EffectsReply(Estimation):
    """Average marginal effects."""

    effects: Annotated[list[Effect], about("One row per variable, change, outcome and cell.")]
    differences: Annotated[list[Effect], about("Differences between cells, if asked for.")]


class MarginsReply(Estimation):
    """Average predictions."""

    margins: Annotated[list[Margin], about("One row per outcome and cell.")]
    differences: Annotated[list[Margin], about("Differences between cells, if asked for.")]


class PredictionsReply(Estimation):
    """Predictions row by row."""

    predictions: Annotated[list[Prediction], about("One entry per outcome.")]


class TestsReply(Estimation):
    """Wald tests."""

    estimates: Annotated[list[Restriction], about("One row per restriction.")]
    joint: Annotated[Test, about("The test of all restrictions and terms together.")]


class NestedTest(Test):
    """The test of a model against a larger neighbour."""

    models: Annotated[list[int], about("The positions of the two models in the request, from 0.")]


class TableCell(TypedDict):
    """One cell of a table."""

    row: Annotated[Level, about("Its level of `rows`.")]
    column: Annotated[Level | None, about("Its level of `columns`; null in a frequency table.")]
    count: Annotated[int | float, about("Observations, weighted.")]
    percent: Annotated[float, about("Percent of the total.")]
    row_percent: Annotated[float, about("Percent of its row.")]
    column_percent: Annotated[float, about("Percent of its column.")]


class Association(Estimate, _From):
    """A comparison of the two columns of a 2x2 table."""

    event: Annotated[Level, about("The level of `rows` whose risk is compared.")]
    to: Annotated[Level, about("The level of `columns` that is compared with `from`.")]


class TabulateReply(TypedDict):
    """A frequency table or cross-table."""

    rows: Annotated[str, about("The column along the side.")]
    columns: Annotated[str | None, about("The column along the top.")]
    cells: Annotated[list[TableCell], about("Every cell, row by row.")]
    total: Annotated[int | float, about("Observations, weighted.")]
    test: Annotated[Test | None, about("Pearson's test of independence, uncorrected.")]
    risk_difference: NotRequired[Annotated[Association, about("2x2: the difference in the event's share.")]]
    odds_ratio: NotRequired[Annotated[Association, about("2x2: the ratio of the event's odds.")]]
    conf_level: Annotated[float, about("Coverage of the intervals.")]
    notes: Annotated[list[Note], about("What a reader should know.")]
