"""Development tools, and what the tests and the benchmark share."""
