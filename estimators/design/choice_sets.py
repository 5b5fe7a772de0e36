"""In a conditional logit only differences within a choice set count. These relate each row to its set."""

import numpy as np

from estimators.arrays import Floats
from estimators.engine.frame import Frame


def _per_row(per_set: Floats, block: Frame) -> Floats:
    return np.repeat(per_set, np.diff(block.set_starts, append=block.size), axis=-1)


def set_sums(values: Floats, block: Frame) -> Floats:
    return np.add.reduceat(values, block.set_starts, axis=-1)


def centred(x: Floats, shares: Floats, block: Frame) -> Floats:
    """Each row less the average of its set, by shares that add up to one in each."""
    return x - _per_row(set_sums(x * shares, block), block)


def log_shares(index: Floats, block: Frame) -> Floats:
    """The log of each row's probability of being chosen."""
    below_best = index - _per_row(np.maximum.reduceat(index, block.set_starts, axis=-1), block)
    return below_best - _per_row(np.log(set_sums(np.exp(below_best), block)), block)


def rivals(x: Floats, index: Floats, block: Frame) -> tuple[Floats, Floats]:
    """The log-sum of the other rows' indices in each row's set, and its derivative: their average regressors."""
    logs = log_shares(index[0], block)
    shares = np.exp(logs)
    # The others' total is found by subtraction, which would cancel for a dominant row: sum its rivals directly.
    dominant = shares > 0.6
    minor = np.where(dominant, 0, np.maximum(shares, 1e-300))
    stack = np.concatenate([np.ones((1, block.size)), x])
    major = _per_row(set_sums(stack * (shares * dominant), block), block)
    others = _per_row(set_sums(stack * minor, block), block) + np.where(dominant, 0, major - stack * minor)
    return (index - logs + np.log(others[0])), others[1:] / others[0]
