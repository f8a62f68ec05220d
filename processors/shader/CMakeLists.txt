kiln_processor(shader checks.cpp includer.cpp maths.cpp messages.cpp naming.cpp shader.cpp)

# shaderc's .pc files do not link, and glslang's CMake package demands its command-line tools too.
foreach(library shaderc_combined SPIRV glslang MachineIndependent GenericCodeGen OGLCompiler OSDependent
                SPIRV-Tools-opt SPIRV-Tools)
  find_library(KILN_LIB_${library} lib${library}.a REQUIRED)
  target_link_libraries(kiln_shader PRIVATE ${KILN_LIB_${library}})
endforeach()

# See maths.cpp.
foreach(function acos asin atan atan2 cos exp exp2 log log2 pow sin tan)
  target_link_options(kiln_shader PRIVATE LINKER:--wrap=${function})
endforeach()

# The plugin is hashed, and sent to every worker.
target_link_options(kiln_shader PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
if(NOT KILN_SANITIZE)
  target_link_options(kiln_shader PRIVATE $<$<CONFIG:Release>:LINKER:--strip-all>)
endif()
