"""The optimisations. Each rewrites typed statements, and says what it did."""
