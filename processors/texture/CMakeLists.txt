add_subdirectory(bc7)

find_package(astcenc REQUIRED)
find_package(JPEG REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)

kiln_processor(texture
  astc.cpp coverage.cpp dds.cpp decode.cpp encode.cpp format.cpp hdr.cpp jpeg.cpp ktx2.cpp levels.cpp
  mips.cpp options.cpp png.cpp png_filters.cpp psd.cpp samples.cpp stb_dxt.cpp texture.cpp tga.cpp)
target_link_libraries(kiln_texture PRIVATE
  kiln_bc7 Kiln::json astcenc::astcenc JPEG::JPEG PkgConfig::libdeflate)

# stb reads bytes as words.
set_source_files_properties(stb_dxt.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-strict-aliasing")
