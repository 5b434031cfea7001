"""Tables in text files, however they were saved: CSV and its relatives, aligned columns, and ECSV.

`layout` works out the separator, header and first row from the top of a file. `pieces` then reads the rows
a few megabytes at a time, which is how catalogues stream, and `read_columns` joins them for a small table.
"""

from ghostgrid.textfiles.columns import Column, Columns, read_columns

__all__ = ["Column", "Columns", "read_columns"]
