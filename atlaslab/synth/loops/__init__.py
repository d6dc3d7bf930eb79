"""From which inputs affect which outputs to loops and index expressions."""
