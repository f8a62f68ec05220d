add_library(kiln_simulation STATIC simulation.cpp)
target_link_libraries(kiln_simulation PUBLIC kiln_coordinator)

add_executable(kiln_simulate simulate.cpp)
target_link_libraries(kiln_simulate PRIVATE kiln_simulation)

add_executable(kiln_bench_bc7 bc7.cpp)
target_link_libraries(kiln_bench_bc7 PRIVATE kiln_bc7_decoder PkgConfig::stb fmt::fmt)

add_executable(kiln_runtime_probe runtime_probe.cpp)
target_link_libraries(kiln_runtime_probe PRIVATE Kiln::runtime kiln_common)
