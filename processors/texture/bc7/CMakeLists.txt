find_package(hwy REQUIRED GLOBAL)

add_library(kiln_bc7 STATIC bc7.cpp block.cpp search.cpp)
target_include_directories(kiln_bc7 PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kiln_bc7 PUBLIC hwy::hwy)
# SSSE3 is not worth its compile time, and vectors of unknown size cannot be kept in arrays.
target_compile_definitions(kiln_bc7 PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# The loops over channels must be unrolled for their vectors to stay in registers.
if(NOT KILN_SANITIZE)
  target_compile_options(kiln_bc7 PRIVATE -O3)
endif()
set_target_properties(kiln_bc7 PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
