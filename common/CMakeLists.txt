find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

kiln_schema(kiln_protocol protocol.fbs --gen-object-api)

add_library(kiln_common STATIC
  blob_store.cpp digest.cpp environment.cpp file.cpp machine.cpp name.cpp pipe.cpp process.cpp
  shared_libraries.cpp stamp.cpp text.cpp thread_pool.cpp wire.cpp)
target_include_directories(kiln_common PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(kiln_common PUBLIC OPENSSL_API_COMPAT=10101 KILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(kiln_common
  PUBLIC kiln_protocol fmt::fmt OpenSSL::Crypto Threads::Threads
  PRIVATE Boost::headers)

# Apart from the rest, so that the host program ships without the network libraries.
add_library(kiln_transport STATIC
  compression.cpp transport/address.cpp transport/channel.cpp transport/http_server.cpp
  transport/keys.cpp transport/socket.cpp transport/transfer.cpp)
target_link_libraries(kiln_transport
  PUBLIC kiln_common
  PRIVATE PkgConfig::zmq PkgConfig::zstd tomlplusplus::tomlplusplus Boost::headers)

# Apart too, for the library that engines link.
add_library(kiln_local_socket STATIC local_socket.cpp)
target_include_directories(kiln_local_socket PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(kiln_local_socket PROPERTIES POSITION_INDEPENDENT_CODE ON)
