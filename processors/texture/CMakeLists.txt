add_subdirectory(bc7)

kiln_processor(texture
  dds.cpp decode.cpp encode.cpp format.cpp jpeg.cpp ktx2.cpp mips.cpp png.cpp psd.cpp stb.cpp
  texture.cpp tga.cpp)
target_link_libraries(kiln_texture PRIVATE Boost::headers)

# stb reads bytes as words, lets signed arithmetic wrap on corrupt JPEG data, and reads its
# uninitialised palette when a PNG's index is too large.
set_source_files_properties(stb.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-fno-strict-aliasing;-fwrapv;-ftrivial-auto-var-init=zero")
