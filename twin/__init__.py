"""Probabilistic digital twins of bridges, from measured natural frequencies."""
