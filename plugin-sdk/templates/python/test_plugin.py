"""After `toolbay build`, run this with `.venv/bin/python -m unittest`."""

import unittest

from plugin import greet


class Greeting(unittest.TestCase):
    def test_it_greets(self):
        self.assertEqual(greet("Ada"), "Hello, Ada.")
