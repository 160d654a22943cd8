"""The kernels that read a stream's container, for Python, C and JavaScript alike. None loads numpy."""
