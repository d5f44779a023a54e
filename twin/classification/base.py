"""What the classifiers share: their input, their labels, and scikit-learn's conventions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from twin.errors import InputError
from twin.results.base import Array
from twin.results.classification import HEALTHY, SET_ASIDE, UNKNOWN, Labels

type Mask = NDArray[np.bool_]

MAX_CLASSES, MAX_MODES = 20, 12
MIN_HEALTHY = 5
CHUNK = 10_000  # rows labelled at a time, to bound memory


@dataclass(frozen=True, eq=False)
class Source:
    """One bridge's labelled rows: frequencies in Hz, and indices into `classes_`, 0 being healthy."""

    frequencies: Array
    classes: NDArray[np.intp]
    #: Simulated on the target's own model.
    own: bool = False

    @property
    def healthy(self) -> Array:
        return self.frequencies[self.classes == 0]


class TransferClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Learns damage classes on source bridges, and labels the rows of one target bridge.

    Rows are natural frequencies in Hz, one column a mode, NaN where a mode is missing. The healthy
    class is "H". Fitted attributes are plain arrays, so that they can be saved as data.
    """

    #: The name that `--method` takes.
    method: ClassVar[str]
    #: Whether rows can be labelled "unknown".
    open_set: ClassVar[bool] = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        target: ArrayLike,
        healthy: ArrayLike,
        groups: ArrayLike | None = None,
        simulated: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """Fit on source rows `X` with labels `y`, and on the target's rows, whose labels it never sees.

        `healthy` picks the target's known healthy rows, as a mask or as indices from 0. With several
        sources, `groups` names each row's bridge. `simulated` is (rows, labels) from the target's own model.
        """
        rows, labels = _frequencies(X, "the source"), np.asarray(y, dtype=str)
        if rows.shape[1] > MAX_MODES:
            raise InputError(
                f"{rows.shape[1]} modes are more than the limit of {MAX_MODES}; choose among them"
            )
        self.n_features_in_ = rows.shape[1]
        bridge = np.zeros(len(rows)) if groups is None else np.asarray(groups)
        if labels.shape != (len(rows),) or bridge.shape != labels.shape:
            raise InputError(f"the source has {len(rows)} rows, and needs a label and a group for each")
        names = list(dict.fromkeys(bridge.tolist()))
        tables = [
            (
                "the source" if groups is None else str(name),
                rows[bridge == name],
                labels[bridge == name],
                False,
            )
            for name in names
        ]
        if simulated is not None:
            own = _frequencies(simulated[0], "the target's model", self.n_features_in_)
            tables.append(("the target's model", own, np.asarray(simulated[1], dtype=str), True))

        classes = _classes(np.concatenate([table[2] for table in tables]))
        self.classes_ = np.array(classes + [UNKNOWN] * self.open_set)
        sources = []
        for name, values, words, is_own in tables:
            used = ~np.isnan(values).all(axis=1)
            indices = (words[used, None] == np.array(classes)).argmax(axis=1)
            sources.append(Source(values[used], indices, is_own))
            _check_healthy(sources[-1].healthy, f"{name}: rows labelled {HEALTHY}")

        records = _frequencies(target, "the target", self.n_features_in_)
        known = np.zeros(len(records), dtype=bool)
        try:
            known[np.asarray(healthy)] = True
        except IndexError:
            raise InputError(f"healthy: give a mask or indices of the target's {len(known)} rows") from None
        _check_healthy(records[known], "the target's healthy rows")
        used = ~np.isnan(records).all(axis=1)
        with threadpool_limits(1):  # the matrices are too small to share out
            self._fit(sources, records[used], known[used])
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each target row's probability of each of `classes_`; NaN for a row without any frequency."""
        check_is_fitted(self)
        rows = _frequencies(X, "the target", self.n_features_in_)
        probabilities = np.full((len(rows), len(self.classes_)), np.nan)
        used = np.flatnonzero(~np.isnan(rows).all(axis=1))
        for start in range(0, len(used), CHUNK):
            chunk = used[start : start + CHUNK]
            probabilities[chunk] = self._probabilities(rows[chunk])
        return probabilities

    def predict(self, X: ArrayLike) -> Labels:
        """Each target row's class; "set aside" for a row without any frequency."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: Array) -> Labels:
        """The likeliest class, but never healthy while the other classes together are likelier."""
        damage = 1 + probabilities[:, 1:].argmax(axis=1)
        labels = self.classes_[np.where(probabilities[:, 0] >= 0.5, 0, damage)]
        return np.where(np.isnan(probabilities[:, 0]), SET_ASIDE, labels)

    def save(self, path: str | Path) -> None:
        """Write the fitted classifier as JSON."""
        from twin.classification import storage

        storage.write(storage.to_document(self), path)

    @staticmethod
    def load(path: str | Path) -> "TransferClassifier":
        """A classifier that `save` wrote, of whichever method."""
        from twin.classification import storage

        with storage.opened(path) as document:
            return storage.from_document(document)

    @abstractmethod
    def _fit(self, sources: list[Source], target: Array, known: Mask) -> None: ...

    @abstractmethod
    def _probabilities(self, rows: Array) -> Array: ...

    @abstractmethod
    def aligned(self, source: Array, labels: Labels, target: Array) -> tuple[Array, Array]:
        """One source's rows and the target's rows, in the space where they are compared."""

    @abstractmethod
    def axes(self, modes: Sequence[str]) -> list[str]:
        """The names of that space's axes; none, if they have no meaning."""


def _frequencies(rows: ArrayLike, name: str, modes: int | None = None) -> Array:
    try:
        values = np.array(rows, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name}: give frequencies only, without the column of labels") from None
    if values.ndim != 2 or 0 in values.shape or values.shape[1] != (modes or values.shape[1]):
        raise InputError(
            f"{name}: give a table with a row a record and {modes or 'one or more'} columns of frequencies, "
            f"not of shape {values.shape}"
        )
    if (values < 0).any() or np.isinf(values).any():
        raise InputError(f"{name}: frequencies must be positive and finite")
    values[values == 0] = np.nan
    return values


def _classes(labels: Labels) -> list[str]:
    damage = sorted(set(np.unique(labels).tolist()) - {HEALTHY})
    if reserved := {UNKNOWN, SET_ASIDE}.intersection(damage):
        raise InputError(f"the source: the label '{reserved.pop()}' is reserved; rename it or drop its rows")
    if not 0 < len(damage) < MAX_CLASSES:
        raise InputError(
            f"the source has {len(damage)} damage classes beside {HEALTHY}; it needs 1 to {MAX_CLASSES - 1}"
        )
    return [HEALTHY, *damage]


def _check_healthy(rows: Array, name: str) -> None:
    for column, values in enumerate(rows.T, start=1):
        seen = values[~np.isnan(values)]
        if len(seen) < MIN_HEALTHY:
            raise InputError(
                f"{name}: {len(seen)} have a value in frequency column {column}, and at least {MIN_HEALTHY} "
                "are needed to show the healthy scatter"
            )
        if np.ptp(seen) == 0:
            raise InputError(
                f"{name}: frequency column {column} is {seen[0]:g} Hz in all of them, which shows no healthy "
                "scatter; give more rows or more decimals"
            )


def sample(count: int, most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """The indices of at most `most` of `count` rows, in their order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def sample_by_class(classes: NDArray, most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """The indices of at most `most` rows of each class."""
    members = [np.flatnonzero(classes == name) for name in np.unique(classes)]
    return np.sort(np.concatenate([rows[sample(len(rows), most, rng)] for rows in members]))
