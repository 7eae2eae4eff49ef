"""Compares screenshots."""
