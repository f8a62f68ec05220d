pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
kiln_schema(kiln_pack_format pack.fbs)
add_library(kiln_pack_reader STATIC pack_reader.cpp)
target_include_directories(kiln_pack_reader PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kiln_pack_reader PUBLIC kiln_pack_format PRIVATE PkgConfig::zstd)

# The libraries that engines link. Each is one archive, with its own position-independent copy of what it uses of
# the rest of Kiln.
function(kiln_runtime_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} include)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

set(common ${PROJECT_SOURCE_DIR}/common)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
kiln_schema(kiln_engine_schema engine.fbs --gen-object-api)

kiln_runtime_objects(kiln_runtime_core api.cpp bindings.cpp file_sources.cpp loader.cpp source.cpp)
target_link_libraries(kiln_runtime_core PRIVATE kiln_pack_format)
kiln_runtime_objects(kiln_runtime_core_copies pack_reader.cpp ${common}/thread_pool.cpp)
target_link_libraries(kiln_runtime_core_copies PRIVATE kiln_pack_format PkgConfig::zstd)

# The service uses this too.
kiln_runtime_objects(kiln_local_link local_link.cpp)
target_link_libraries(kiln_local_link PUBLIC kiln_common kiln_engine_schema)
kiln_runtime_objects(kiln_runtime_network remote_link.cpp service_api.cpp service_source.cpp)
target_link_libraries(kiln_runtime_network PRIVATE kiln_common kiln_engine_schema)
kiln_runtime_objects(kiln_runtime_network_copies
  ${common}/digest.cpp ${common}/file.cpp ${common}/local_socket.cpp ${common}/machine.cpp ${common}/name.cpp
  ${common}/stamp.cpp ${common}/text.cpp
  ${common}/transport/address.cpp ${common}/transport/keys.cpp ${common}/transport/socket.cpp)
target_link_libraries(kiln_runtime_network_copies
  PRIVATE kiln_common PkgConfig::zmq tomlplusplus::tomlplusplus Boost::headers)
# So that no file is linted twice.
set_target_properties(kiln_runtime_core_copies kiln_runtime_network_copies PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

set(core $<TARGET_OBJECTS:kiln_runtime_core> $<TARGET_OBJECTS:kiln_runtime_core_copies>)
add_library(kiln_runtime_packs STATIC ${core})
add_library(kiln_runtime STATIC ${core} $<TARGET_OBJECTS:kiln_local_link>
  $<TARGET_OBJECTS:kiln_runtime_network> $<TARGET_OBJECTS:kiln_runtime_network_copies>)
target_link_libraries(kiln_runtime PRIVATE
  "$<BUILD_INTERFACE:PkgConfig::zmq;fmt::fmt;tomlplusplus::tomlplusplus;OpenSSL::Crypto>"
  "$<INSTALL_INTERFACE:zmq;fmt;tomlplusplus;crypto>")

foreach(name runtime runtime_packs)
  add_library(Kiln::${name} ALIAS kiln_${name})
  set_target_properties(kiln_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(kiln_${name} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    $<INSTALL_INTERFACE:include/kiln/formats>)
  # An engine in C does not link the last three on its own.
  target_link_libraries(kiln_${name} PRIVATE
    "$<BUILD_INTERFACE:PkgConfig::zstd;Threads::Threads>" "$<INSTALL_INTERFACE:zstd;pthread;stdc++;m>")
  install(TARGETS kiln_${name} EXPORT KilnRuntime DESTINATION lib COMPONENT sdk)
endforeach()
install(EXPORT KilnRuntime NAMESPACE Kiln:: DESTINATION lib/cmake/Kiln COMPONENT sdk)
install(DIRECTORY include/kiln DESTINATION include COMPONENT sdk)
