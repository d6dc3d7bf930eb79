"""Which inputs are valid: what the user says, and what probing shows."""
