"""Fastbot2 (Lv et al., ASE 2022). docs/strategies.md lists the departures."""
