"""Reading measurements, removing temperature, and turning what is left into observations."""

from twin.records.change import observe
from twin.records.environment import Corrected, Environment, remove_temperature
from twin.records.reader import read_records
from twin.records.records import Records
from twin.records.shapes import read_shapes

__all__ = [
    "Corrected",
    "Environment",
    "Records",
    "observe",
    "read_records",
    "read_shapes",
    "remove_temperature",
]
