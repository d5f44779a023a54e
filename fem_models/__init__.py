"""Bridge mechanics: from a description in TOML to natural frequencies and mode shapes."""
