import os
import random

GENERATOR, SEEDED = random.Random(), random.Random(1)
MODE = os.environ.get("MODE", "usual")
VERSION = 1
