"""The session in which the model's code runs. `session` is the entry, and uses the other modules."""
