"""What the tests share.

`reference` computes in float64 from the formulas, and `run` does the same through the classes. Their
functions have the same names and arguments: arrays in logical order (N, C, spatial), with PyTorch's weight
order and dilation.
"""
