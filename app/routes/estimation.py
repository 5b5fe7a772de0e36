"""The endpoints that compute. `ComputeRoute` calls each with the request already validated."""

from fastapi import APIRouter

from app.schemas import requests
from app.work.route import ComputeRoute
from estimators import operations
from estimators.fit_replies import CompareReply, FitReply
from estimators.replies import EffectsReply, MarginsReply, PredictionsReply, TabulateReply, TestsReply

router = APIRouter(prefix="/v1", tags=["Estimation"], route_class=ComputeRoute)


@router.post("/fit", summary="Fit a model")
def fit(request: requests.FitRequest) -> FitReply:
    """Coefficients, measures of fit, average marginal effects, and a portable `fitted` model for later requests."""
    return operations.fit(request.data, request.model, request)


@router.post("/effects", summary="Average marginal effects")
def effects(request: requests.EffectsRequest) -> EffectsReply:
    """How the prediction moves with each variable, through every term that holds it, averaged over rows."""
    return operations.effects(request.data, request.model, request.newdata, request)


@router.post("/margins", summary="Average predictions")
def margins(request: requests.MarginsRequest) -> MarginsReply:
    """The mean prediction, at chosen values or within groups, and the differences between such means."""
    return operations.margins(request.data, request.model, request.newdata, request)


@router.post("/predictions", summary="Predict row by row")
def predictions(request: requests.PredictionsRequest) -> PredictionsReply:
    """A prediction for each row, with its standard error and an interval that stays in range."""
    return operations.predictions(request.data, request.model, request.newdata, request)


@router.post("/tests", summary="Test hypotheses")
def tests(request: requests.HypothesisRequest) -> TestsReply:
    """Wald tests of linear or nonlinear restrictions and of whole terms, one by one and jointly."""
    return operations.tests(request.data, request.model, request)


@router.post("/compare", summary="Compare models")
def compare(request: requests.CompareRequest) -> CompareReply:
    """Several models on the rows that all of them can use, with a test between nested neighbours."""
    return operations.compare(request.data, request.models, request)


@router.post("/tabulate", summary="Count and cross-tabulate")
def tabulate(request: requests.TabulateRequest) -> TabulateReply:
    """A frequency table, or a cross-table with Pearson's test and, for 2x2, the risk difference and odds ratio."""
    return operations.tabulate(request.data, request)
