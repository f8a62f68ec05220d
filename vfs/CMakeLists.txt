add_library(kiln_vfs STATIC action_view.cpp output_files.cpp verified_reader.cpp)
target_link_libraries(kiln_vfs PUBLIC kiln_common)
