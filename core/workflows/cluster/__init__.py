"""Work spread over processes or machines."""

from tastebridge.core.workflows.cluster.fitting import fit_from_parts
from tastebridge.core.workflows.cluster.writing import write_lists

__all__ = ["fit_from_parts", "write_lists"]
