"""`twin monitor`: a control chart of records against their reference period."""

from pathlib import Path

import numpy as np
import pandas as pd

from twin.errors import InputError
from twin.records import Records, read_records
from twin.records.chart import chart
from twin.results.monitoring import Monitoring
from twin.workflows.output import staged, write_csv

OUTPUTS = ("report.html", "scores.csv")


def monitor(records: Records | pd.DataFrame | str | Path, reference: str | Records) -> Monitoring:
    """Score every record against the `reference`: ROWS such as "1:3000", or a selection of `records`."""
    records = records if isinstance(records, Records) else read_records(records)
    if isinstance(reference, str):
        return chart(records, records.mask(reference))
    chosen = np.isin(records.rows, reference.rows)
    own = reference.frequencies[np.argsort(reference.rows)]
    if not np.array_equal(records.frequencies[chosen][np.argsort(records.rows[chosen])], own, equal_nan=True):
        raise InputError("the reference must be a part of the records, such as records[:3000]")
    return chart(records, chosen)


def write_monitoring(monitoring: Monitoring, folder: str | Path) -> None:
    """Write `report.html` and `scores.csv`."""
    from twin.report.monitoring import monitoring_page

    with staged(Path(folder)) as scratch:
        (scratch / "report.html").write_text(monitoring_page(monitoring), encoding="utf-8")
        write_csv(monitoring.scores(), scratch / "scores.csv")
