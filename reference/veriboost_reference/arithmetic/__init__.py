"""The arithmetic that xgboost gets from C and C++, which decides the last bit of a model.

None of it is part of the method. Read it when you want to know why a number has the bits it has.

    float32       single precision
    libm          the C library's `exp`, `log` and their kin
    overflow      the error that ends a run whose gradients are no longer finite
    decimals      how xgboost parses a parameter
    generators    the C++ library's random numbers
    sorting       the order in which the C++ library's sort leaves ties
    three_way_sorting    the same for Microsoft's library
"""
