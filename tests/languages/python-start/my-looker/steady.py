"""A dependency that needs nothing. Its token is the same in two calls only if they share one loading of it."""

import random
import time

TOKEN = str(time.time_ns())
GENERATOR = random.Random()
