"""Runs real agents against a scripted model, in a network namespace that has only loopback."""

from .conversation import Conversation, converse
from .programs import AGENTS

__all__ = ["AGENTS", "Conversation", "converse"]
