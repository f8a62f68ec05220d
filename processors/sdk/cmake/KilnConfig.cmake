# find_package(Kiln) gives Kiln::sdk and kiln_add_plugin. COMPONENTS json adds Kiln::json, for <kiln/json.hpp>.
# For engines it gives Kiln::runtime, and Kiln::runtime_packs, which has no networking.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/KilnSdk.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnPlugin.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnRuntime.cmake)

if("json" IN_LIST Kiln_FIND_COMPONENTS)
  find_dependency(Boost 1.81 COMPONENTS json)
  find_dependency(fmt)
  include(${CMAKE_CURRENT_LIST_DIR}/KilnJson.cmake)
endif()
