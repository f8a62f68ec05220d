# Plugins for the end-to-end tests, which copy them into projects as a studio would.
set(folder ${PROJECT_BINARY_DIR}/lib/kiln-tests)

kiln_plugin(kiln_test_script ${folder}/script script.cpp)

foreach(version 1 2)
  add_library(kiln_test_motto_${version} SHARED motto.cpp)
  target_compile_definitions(kiln_test_motto_${version} PRIVATE MOTTO="motto ${version}")
  set_target_properties(kiln_test_motto_${version} PROPERTIES
    OUTPUT_NAME motto LIBRARY_OUTPUT_DIRECTORY ${folder}/v${version})

  kiln_plugin(kiln_test_banner_${version} ${folder}/v${version}/banner banner.cpp)
  target_compile_definitions(kiln_test_banner_${version} PRIVATE BANNER_VERSION=${version})
  target_link_libraries(kiln_test_banner_${version} PRIVATE kiln_test_motto_${version})
  set_target_properties(kiln_test_banner_${version} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
endforeach()
