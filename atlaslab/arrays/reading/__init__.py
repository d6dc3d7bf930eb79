"""From Python statements and the values that they start with to typed nodes."""
