"""Turns type hints into JSON Schemas, and into functions that read JSON as values of those types.

`hints` is the way in. It handles the standard library's types itself, and hands a hint to `pydantic_types` only if the
project uses pydantic and the hint needs it.
"""
