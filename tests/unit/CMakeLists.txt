add_executable(kiln_unit_tests
  cache_test.cpp evaluator_test.cpp main.cpp names_test.cpp progress_test.cpp races_test.cpp resolver_test.cpp
  scheduler_test.cpp store_test.cpp transfer_test.cpp worker_test.cpp)
target_link_libraries(kiln_unit_tests PRIVATE kiln_daemon kiln_simulation)
add_test(NAME unit COMMAND kiln_unit_tests)
