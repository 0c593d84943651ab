"""It has the name of a standard module that the runtime has already loaded."""

IS_OWN = True
