pkg_check_modules(harfbuzz REQUIRED IMPORTED_TARGET harfbuzz)

kiln_schema(kiln_font_format font.fbs)
kiln_processor(font atlas.cpp characters.cpp distance.cpp font.cpp kerning.cpp typeface.cpp)
target_link_libraries(kiln_font PRIVATE kiln_font_format Kiln::json PkgConfig::harfbuzz)

# Lets the compiler vectorise the loops over texels. Results stay the same.
set_source_files_properties(distance.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
