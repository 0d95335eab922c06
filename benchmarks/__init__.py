"""Times stridewise beside other libraries. Run `python -m benchmarks --help`."""
