"""The NumPy functions. They document and name the arguments; the compiled module reads and checks them."""
