"""Finding one expression that gives known values at known points."""
