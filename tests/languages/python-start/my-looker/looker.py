"""A dependency that runs the code in a variable as it loads."""

import os

TOKEN = os.urandom(8).hex()
seen = None
exec(os.environ.get("IN_DEPENDENCY", ""))
