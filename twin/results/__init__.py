"""The frozen values that the steps hand each other. Free of PyMC, pgmpy and torch."""
