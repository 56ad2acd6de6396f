"""Stimuli and networks, with no web and no database."""

import os

# Large tensors come fresh from the kernel at every step. On Linux, huge pages save most of their page faults. torch
# reads this once, at its first allocation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# cuBLAS repeats its results only with a fixed workspace.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
