"""From a built program to the ordered stream of its Ball-Larus paths, and back to counts."""
