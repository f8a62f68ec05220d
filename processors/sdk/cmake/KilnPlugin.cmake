# kiln_add_plugin(TARGET SOURCE...): a plugin that exports only its entry point, and that names all the libraries
# it needs, so that Kiln can ship them. Without fused multiply-add, its results are the same on every processor.
function(kiln_add_plugin target)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE Kiln::sdk)
  target_compile_options(${target} PRIVATE -ffp-contract=off)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
