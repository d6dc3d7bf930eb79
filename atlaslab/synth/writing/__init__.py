"""Found programs as formulas and as C."""
