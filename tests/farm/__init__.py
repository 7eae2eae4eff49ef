"""A package, so that the farm which these tests share stops when they are done."""
