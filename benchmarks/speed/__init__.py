"""fitwire and its peers side by side on the same fresh data. Run it with `make bench`."""

import os

# An override can only slow BLAS down, and is read when NumPy loads.
for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
    del os.environ[name]
# Installed packages come with their bytecode. This checkout would otherwise be compiled again at every start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
