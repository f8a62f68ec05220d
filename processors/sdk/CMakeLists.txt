add_library(kiln_sdk INTERFACE)
add_library(Kiln::sdk ALIAS kiln_sdk)
target_include_directories(kiln_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  $<INSTALL_INTERFACE:include/kiln/formats>)
target_compile_features(kiln_sdk INTERFACE cxx_std_20)

add_library(kiln_json STATIC json.cpp json_parser.cpp)
add_library(Kiln::json ALIAS kiln_json)
target_link_libraries(kiln_json PUBLIC kiln_sdk PRIVATE Boost::json fmt::fmt)
set_target_properties(kiln_json PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

include(cmake/KilnPlugin.cmake)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(KilnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
set_target_properties(kiln_sdk PROPERTIES EXPORT_NAME sdk)
set_target_properties(kiln_json PROPERTIES EXPORT_NAME json)
install(TARGETS kiln_sdk EXPORT KilnSdk COMPONENT sdk)
install(TARGETS kiln_json EXPORT KilnJson DESTINATION lib COMPONENT sdk)
install(EXPORT KilnSdk NAMESPACE Kiln:: DESTINATION lib/cmake/Kiln COMPONENT sdk)
install(EXPORT KilnJson NAMESPACE Kiln:: DESTINATION lib/cmake/Kiln COMPONENT sdk)
install(FILES cmake/KilnConfig.cmake cmake/KilnPlugin.cmake ${CMAKE_CURRENT_BINARY_DIR}/KilnConfigVersion.cmake
        DESTINATION lib/cmake/Kiln COMPONENT sdk)
install(DIRECTORY include/kiln DESTINATION include COMPONENT sdk)
