"""The application that a worker process serves, also as `uvicorn app.main:app`."""

import gc
import logging.config
import sys

import pyarrow as pa

from app.logs import log_config
from app.service import create_app
from app.settings import load_settings
from app.siblings import stop_with_parent

settings = load_settings()
logging.config.dictConfig(log_config(settings.log_level))
pa.set_cpu_count(settings.threads)  # Arrow does not see a container's share of the cores.
app = create_app(settings)

stop_with_parent()
# A small request gives up the GIL in many NumPy calls, and beside a large one waits this long to get it back each time.
sys.setswitchinterval(0.0005)
# What the imports made lives for good, so the collector need not stop every thread to look through it again.
gc.freeze()
