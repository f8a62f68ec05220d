add_library(kiln_sdk INTERFACE)
add_library(Kiln::sdk ALIAS kiln_sdk)
target_include_directories(kiln_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(kiln_sdk INTERFACE cxx_std_20)

add_library(kiln_json STATIC json.cpp json_parser.cpp)
add_library(Kiln::json ALIAS kiln_json)
target_link_libraries(kiln_json PUBLIC kiln_sdk PRIVATE Boost::json fmt::fmt)
set_target_properties(kiln_json PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
