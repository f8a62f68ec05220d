add_subdirectory(plugins)
add_subdirectory(bench)
add_subdirectory(unit)

# The suite reads Neverball from build/neverball, where tests/run.sh puts it.
add_test(NAME e2e COMMAND /usr/bin/python3 -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(e2e PROPERTIES LABELS e2e TIMEOUT 3600 ENVIRONMENT KILN_BUILD_DIR=${PROJECT_BINARY_DIR})
