kiln_processor(copy copy.cpp)
