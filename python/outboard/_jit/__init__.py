"""`outboard.jit`: a reader of Python's syntax that drives the C++ builder.

The reader interprets a function's tree. Numbers and arrays of the run are `Array`s, on which every
operation is recorded; everything else is an ordinary value while the function is read.
"""
