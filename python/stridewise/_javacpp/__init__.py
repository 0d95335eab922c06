"""The part of `stridewise.dnnl` that is written in Python."""
