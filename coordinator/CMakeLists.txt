find_package(OpenSSL REQUIRED COMPONENTS SSL)
find_package(TBB REQUIRED)
pkg_check_modules(curl REQUIRED libcurl>=7.87)

pkg_check_modules(flatbuffers REQUIRED IMPORTED_TARGET flatbuffers)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)

kiln_schema(kiln_folder_schema project/folder.fbs)
kiln_schema(kiln_cache_schema cache/objects.fbs --gen-object-api)
kiln_schema(kiln_commands_schema service/commands.fbs --gen-object-api)
kiln_schema(kiln_values_schema build/values.fbs --gen-object-api)

add_library(kiln_coordinator STATIC
  graph/arena.cpp graph/cycles.cpp graph/evaluation.cpp graph/evaluator.cpp graph/node.cpp graph/task_pool.cpp

  state/journal.cpp state/node_table.cpp state/snapshot.cpp state/store.cpp

  project/folder.cpp project/glob.cpp project/glob_expansion.cpp project/pattern.cpp project/project.cpp
  project/resolver.cpp project/rule_reader.cpp project/source_tree.cpp project/system_tree.cpp
  project/preferences.cpp project/references.cpp project/toml_fields.cpp

  cache/cache.cpp cache/contents.cpp cache/folder_store.cpp cache/format.cpp cache/http_store.cpp
  cache/curl.cpp cache/manifest.cpp cache/server.cpp cache/tier.cpp

  trace/trace.cpp trace/trace_file.cpp

  execute/executor.cpp execute/farm.cpp execute/forecaster.cpp execute/job.cpp execute/local_executor.cpp
  execute/quarantine.cpp execute/remote_executor.cpp execute/remote_run.cpp execute/roster.cpp
  execute/farm_options.cpp execute/scheduler.cpp execute/site.cpp execute/slots.cpp execute/worker_link.cpp
  execute/farm_report.cpp execute/worker_inquiry.cpp

  build/action_key.cpp build/action_node.cpp build/action_result.cpp build/admission.cpp build/build.cpp
  build/cache_lookup.cpp build/cache_offer.cpp build/critical_path.cpp build/forget.cpp build/path_times.cpp
  build/dependencies.cpp build/graph_tree.cpp build/history.cpp build/layout.cpp build/ledger.cpp
  build/name_nodes.cpp build/nodes.cpp build/observer.cpp build/output_tree.cpp build/pass.cpp
  build/planned_action.cpp build/plugin_nodes.cpp build/processors.cpp build/settings.cpp build/shell.cpp
  build/source_nodes.cpp build/summary.cpp build/sweep.cpp build/system_nodes.cpp build/tool_job.cpp
  build/closure_node.cpp build/database.cpp build/outside_world.cpp build/why.cpp build/workspace.cpp

  service/asset_task.cpp service/build_task.cpp service/command_client.cpp service/command_door.cpp
  service/command_protocol.cpp service/coverage.cpp service/freshness.cpp service/relay.cpp service/resident.cpp
  service/service.cpp service/standings.cpp service/task.cpp service/task_loop.cpp service/watcher.cpp

  starter/project_file.cpp starter/survey.cpp

  inspect/describe.cpp inspect/flat_value.cpp inspect/media.cpp inspect/packs.cpp inspect/tables.cpp

  cli/build_commands.cpp cli/commands.cpp cli/console.cpp cli/dependency_formats.cpp cli/interrupt.cpp
  cli/cache_commands.cpp cli/farm_command.cpp
  cli/init_command.cpp cli/inspect_command.cpp cli/processors_command.cpp
  cli/serve_command.cpp cli/served_build.cpp cli/progress.cpp cli/report.cpp cli/terminal.cpp)
target_link_libraries(kiln_coordinator
  PUBLIC kiln_commands_schema kiln_local_socket kiln_pack_reader kiln_runner kiln_transport kiln_cache_schema kiln_folder_schema kiln_values_schema
  PRIVATE PkgConfig::flatbuffers PkgConfig::sqlite TBB::tbb tomlplusplus::tomlplusplus Boost::json  OpenSSL::SSL)
target_include_directories(kiln_coordinator SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
if(KILN_SANITIZE STREQUAL "thread")
  set_source_files_properties(graph/arena.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS KILN_THREAD_SANITIZER)
endif()

add_subdirectory(service/engine)
add_subdirectory(service/page)

add_executable(kiln cli/main.cpp)
target_link_libraries(kiln PRIVATE kiln_coordinator kiln_engine_door kiln_page CLI11::CLI11)
add_dependencies(kiln kiln-host)
install(TARGETS kiln DESTINATION bin COMPONENT kiln)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/kiln/formats DESTINATION lib/kiln COMPONENT kiln)
