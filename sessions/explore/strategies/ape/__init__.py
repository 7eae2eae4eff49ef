"""Ape, from Gu et al., “Practical GUI Testing of Android Applications via Model Abstraction and
Refinement” (ICSE 2019).
"""

from sessions.explore.strategies.ape.strategy import ApeStrategy

__all__ = ["ApeStrategy"]
