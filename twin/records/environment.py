"""The one temperature correction.

Each mode's ln f is a broken line in temperature, learned from the reference. It may bend at 0 °C, where
frozen asphalt and soil stiffen a bridge, and wherever else the reference has rows to show a bend. It is
never followed beyond the temperatures that the reference covers.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from twin.errors import InputError
from twin.records.records import Records
from twin.records.robust import patterns_of, robust_fit, spread, strays
from twin.records.rows import Mask
from twin.results.base import Array

#: °C at which the line may bend, the likeliest first.
BENDS = (0.0, -3.0, 2.0, 10.0, 20.0, 30.0, -10.0, 40.0)
#: °C by which a record may lie outside the reference's range: less in frost, where the line is steep.
MARGIN, FROST_MARGIN = 2.0, 0.5
#: A reference with fewer rows shows no slope, and covers only its own temperatures.
MIN_ROWS = 8
_MAX_FIT = 20_000


@dataclass(frozen=True, eq=False)
class Corrected:
    """Records as they would have been at the reference's usual temperature."""

    #: All the rows given; frequencies are NaN where the reference does not cover the temperature.
    records: Records
    #: (rows,) True where the temperature is missing, or outside what the reference covers.
    set_aside: Mask
    #: (rows, modes) True where a value stands far from its neighbours in time: a misidentified mode.
    stray: Mask
    #: (rows,) The temperature that the correction went by, in °C; NaN if there is none.
    temperature: Array

    @property
    def logs(self) -> Array:
        """ln f of the usable values, NaN for the rest."""
        return np.where(self.stray, np.nan, np.log(self.records.frequencies))


@dataclass(frozen=True, eq=False)
class _Line:
    """One mode's ln f against the leading temperature, plus a slope on each sensor's difference from it."""

    bends: Array
    weights: Array
    low: float
    high: float

    def __call__(self, leading: Array, differences: Array) -> Array:
        values = self.weights[0] + self.weights[1] * leading
        for bend, weight in zip(self.bends, self.weights[2:], strict=False):
            values = values + weight * np.maximum(leading - bend, 0)
        return values + differences @ self.weights[2 + len(self.bends) :]

    @classmethod
    def fit(cls, logs: Array, leading: Array, differences: Array) -> Self:
        there = np.isfinite(logs) & np.isfinite(leading)
        y, t, d = logs[there], leading[there], differences[there]
        weights = np.zeros(2 + d.shape[1])
        if not len(y):
            return cls(np.empty(0), weights + np.nan, np.nan, np.nan)
        # One freak reading must not stretch the range.
        freaks = min(4, len(t) // 100)
        low, high = np.sort(t)[[freaks, -1 - freaks]]
        if len(y) < MIN_ROWS or high - low < 1:
            weights[0] = np.median(y)
            return cls(np.empty(0), weights, low, high)
        within = (t >= low) & (t <= high)
        y, t, d = y[within], t[within], d[within]
        bends: list[float] = []
        for bend in BENDS:
            edges = np.sort([low, *bends, bend, high])
            needed = 4 if bend == 0 else max(20, min(len(t) // 50, 100))
            if low + 0.5 < bend < high - 0.5:
                place = int(np.searchsorted(edges, bend))
                if np.histogram(t, edges)[0][place - 1 : place + 1].min() >= needed:
                    bends.append(bend)
        used = d.shape[1] if len(y) >= 20 * (d.shape[1] + 1) else 0
        design = np.column_stack([np.ones(len(t)), t, np.maximum(t[:, None] - bends, 0), d[:, :used]])
        return cls(np.array(bends), np.pad(robust_fit(design, y), (0, d.shape[1] - used)), low, high)


@dataclass(frozen=True, eq=False)
class _Sensors:
    """Several thermometers as one leading temperature, and the patterns in which they differ from it."""

    used: Mask
    mean: Array
    covariance: Array
    mix: Array
    patterns: Array
    limits: Array

    @classmethod
    def learn(cls, temperatures: Array, used: Mask, mix: Array) -> Self:
        table = pd.DataFrame(temperatures[:, used])
        whole = table.dropna()
        table = whole if len(whole) >= max(MIN_ROWS, len(table) // 10) else table
        covariance = table.cov(ddof=0).fillna(0).to_numpy() if len(table) > 1 else np.zeros((len(mix),) * 2)
        apart = np.eye(len(mix)) - mix[:, None]
        variances, vectors = np.linalg.eigh(apart.T @ covariance @ apart)
        kept = np.flatnonzero(variances > 0.2**2)[-4:]
        limits = 4 * np.sqrt(variances[kept])
        return cls(used, table.mean().to_numpy(), covariance, mix, apart @ vectors[:, kept], limits)

    def __call__(self, temperatures: Array) -> tuple[Array, Array]:
        offsets = temperatures[:, self.used] - self.mean
        # A failed sensor takes the value that the working ones predict.
        for rows, there in patterns_of(np.isfinite(offsets)):
            if there.any() and not there.all():
                known = self.covariance[np.ix_(there, there)] + 0.01 * np.eye(there.sum())
                gains = np.linalg.lstsq(known, self.covariance[np.ix_(there, ~there)])[0]
                offsets[np.ix_(rows, ~there)] = offsets[np.ix_(rows, there)] @ gains
        differences = np.clip(offsets @ self.patterns, -self.limits, self.limits)
        return (offsets + self.mean) @ self.mix, differences


@dataclass(frozen=True, eq=False)
class Environment:
    """How each mode depends on temperature. Without temperatures, it changes nothing."""

    #: °C: the reference's median, to which all records are corrected. None without temperatures.
    usual: float | None
    #: Scatter of ln f from one record to the next, for each mode.
    scatter: Array
    _sensors: _Sensors | None = None
    _lines: tuple[_Line, ...] = ()

    @classmethod
    def learn(cls, reference: Records) -> Self:
        """Learn from rows in which the bridge was unchanged."""
        if not np.isfinite(reference.frequencies).any():
            raise InputError(f"{reference.source}: the reference ({reference.span}) holds no frequencies")
        if len(reference) > _MAX_FIT:
            reference = reference[np.sort(np.random.default_rng(0).choice(len(reference), _MAX_FIT, False))]
        reference = reference[reference.time_order()]
        logs = np.log(reference.frequencies)
        counts = np.isfinite(reference.temperatures).sum(axis=0)
        if not counts.any():
            return cls(None, spread(np.diff(logs, axis=0)) / np.sqrt(2))
        used = counts >= counts.max() / 2
        # Frost is felt by one part of a bridge, so a single sensor may lead better than the mean.
        mixes = [np.full(used.sum(), 1 / used.sum())]
        mixes += list(np.eye(used.sum())) if 1 < used.sum() <= 12 and len(logs) >= 200 else []
        fits = []
        for mix in mixes:
            sensors = _Sensors.learn(reference.temperatures, used, mix)
            leading, differences = sensors(reference.temperatures)
            lines = tuple(_Line.fit(mode, leading, differences) for mode in logs.T)
            left = logs - np.column_stack([line(leading, differences) for line in lines])
            scatter = spread(np.diff(left, axis=0)) / np.sqrt(2)
            misfit = np.nansum(np.minimum(np.abs(left), 0.03)) * (1.02 if fits else 1)
            fits.append((misfit, cls(float(np.nanmedian(leading)), scatter, sensors, lines)))
        return min(fits, key=lambda fit: fit[0])[1]

    @property
    def covered(self) -> tuple[float, float] | None:
        """The reference's lowest and highest temperature, in °C."""
        if not self._lines:
            return None
        ends = np.array([(line.low, line.high) for line in self._lines])
        return float(np.nanmin(ends)), float(np.nanmax(ends))

    def expected(self, temperature: Array) -> Array:
        """(temperatures, modes): the frequencies in Hz that the reference leads one to expect."""
        assert self._sensors is not None
        alike = np.zeros((len(temperature), len(self._sensors.limits)))
        return np.exp(np.column_stack([line(temperature, alike) for line in self._lines]))

    def correct(self, records: Records) -> Corrected:
        """Remove temperature from `records`, and mark what cannot be used."""
        if records.frequencies.shape[1] != len(self.scatter):
            raise InputError(
                f"{records.source} has {len(records.modes)} modes and the reference {len(self.scatter)}; "
                "they need the same"
            )
        frequencies = records.frequencies
        leading, set_aside = np.full(len(records), np.nan), np.zeros(len(records), bool)
        if self._sensors is not None:
            if records.temperatures.shape[1] != len(self._sensors.used):
                raise InputError(f"{records.source} needs the same temperature columns as the reference")
            leading, differences = self._sensors(records.temperatures)
            frequencies = frequencies * self.expected(np.array([self.usual]))
            set_aside[:] = True
            for mode, line in enumerate(self._lines):
                low = max(line.low - MARGIN, min(line.low, 1.0) - FROST_MARGIN)
                high = line.high + (MARGIN if line.high > 1 else FROST_MARGIN)
                covered = (leading >= low) & (leading <= high)
                frequencies[:, mode] /= np.where(covered, np.exp(line(leading, differences)), np.nan)
                set_aside &= ~covered
        order = records.time_order()
        stray = np.zeros(frequencies.shape, bool)
        stray[order] = strays(np.log(frequencies[order]), self.scatter)
        return Corrected(replace(records, frequencies=frequencies), set_aside, stray, leading)


def remove_temperature(records: Records, reference: Records) -> Corrected:
    """`records` at the usual temperature of `reference`, whose rows are taken as unchanged."""
    return Environment.learn(reference).correct(records)
