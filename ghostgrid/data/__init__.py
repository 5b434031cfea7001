"""Published measurements, converted to the product's units."""

from ghostgrid.data.comparison import Comparison, compare
from ghostgrid.data.measurement import Measurement
from ghostgrid.data.surveys import DATASETS, is_available, load_data

__all__ = ["DATASETS", "Comparison", "Measurement", "compare", "is_available", "load_data"]
