"""Standard errors and intervals, by influence functions or by the bootstrap."""
