pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

kiln_processor(pack pack.cpp payload.cpp)
target_link_libraries(kiln_pack PRIVATE kiln_pack_format PkgConfig::zstd)
