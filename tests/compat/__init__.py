"""Runs pinned npm servers under Node and under Toolbay, against one mock, and compares what they do."""
