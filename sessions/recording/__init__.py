"""Turns what a person does into actions."""
