"""A dependency that runs the code in a variable as it loads."""

import os
import time

TOKEN = str(time.time_ns())
seen = None
exec(os.environ.get("IN_DEPENDENCY", ""))
