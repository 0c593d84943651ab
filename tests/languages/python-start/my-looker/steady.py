"""A dependency that needs nothing. Its token is the same in two calls only if they share one loading of it."""

import os
import random

TOKEN = os.urandom(8).hex()
GENERATOR = random.Random()
