add_library(kiln_vfs STATIC action_view.cpp output_files.cpp tool_paths.cpp verified_reader.cpp)
target_link_libraries(kiln_vfs PUBLIC kiln_common)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
add_library(kiln_sandbox STATIC
  sandbox/calls.cpp sandbox/filter.cpp sandbox/fixtures.cpp sandbox/interpreter.cpp sandbox/landlock.cpp
  sandbox/listings.cpp sandbox/namespaces.cpp sandbox/overlay.cpp sandbox/root.cpp sandbox/spawner.cpp
  sandbox/tool_view.cpp sandbox/tracee.cpp sandbox/tracer.cpp)
target_link_libraries(kiln_sandbox PUBLIC kiln_vfs PRIVATE PkgConfig::seccomp)

add_subdirectory(runtime)
