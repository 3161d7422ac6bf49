"""Indexing and searching on a Ray cluster."""

from sketchtex_rt.extras import require_extra

require_extra("ray", "ray", "pyarrow", "pandas")
