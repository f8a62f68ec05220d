find_package(hwy REQUIRED)

add_library(kiln_bc7 STATIC bc7.cpp)
target_include_directories(kiln_bc7 PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kiln_bc7 PUBLIC hwy::hwy)
set_target_properties(kiln_bc7 PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
