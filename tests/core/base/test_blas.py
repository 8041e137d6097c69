import subprocess
import sys

LATE_IMPORT = """
from threadpoolctl import threadpool_info
from tastebridge.core.base.blas import one_blas_thread

with one_blas_thread():
    import scipy.linalg
    print({each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"})
"""


def test_scipys_blas_is_limited_even_if_a_plugin_imports_it_during_a_fit(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    assert subprocess.check_output([sys.executable, "-c", LATE_IMPORT], text=True).strip() == "{1}"
