"""Bayesian updating in two steps: calibrate on the frequencies, then infer losses from their change.

A model's frequencies are off by a few per cent, which is more than damage moves them; their change is not.
"""
