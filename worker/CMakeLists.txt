add_library(kiln_runner STATIC
  closure_view.cpp host_pool.cpp host_process.cpp idle_slots.cpp plugin.cpp run_action.cpp spreader.cpp)
target_link_libraries(kiln_runner PUBLIC kiln_vfs kiln_sdk ${CMAKE_DL_LIBS})

add_executable(kiln-host host/main.cpp host/parent.cpp host/tool_console.cpp host/tool_results.cpp
                         host/tool_runner.cpp host/watchdog.cpp)
target_link_libraries(kiln-host PRIVATE kiln_runner kiln_sandbox)
set_target_properties(kiln-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kiln)

add_library(kiln_daemon STATIC
  daemon/build_files.cpp daemon/client.cpp daemon/daemon.cpp daemon/jail.cpp daemon/log.cpp daemon/monitoring.cpp
  daemon/site.cpp daemon/slot_table.cpp daemon/warden.cpp)
target_link_libraries(kiln_daemon PUBLIC kiln_runner kiln_transport PRIVATE kiln_sandbox Boost::json)

add_executable(kiln-worker daemon/main.cpp)
target_link_libraries(kiln-worker PRIVATE kiln_daemon CLI11::CLI11)

install(TARGETS kiln-host DESTINATION lib/kiln COMPONENT kiln)
install(TARGETS kiln-worker DESTINATION bin COMPONENT worker)
