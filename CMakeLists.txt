cmake_minimum_required(VERSION 3.25)
project(Kiln VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(KILN_WERROR "Treat compiler warnings as errors" OFF)
option(KILN_TESTS "Build the tests" ON)
set(KILN_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

# Fused multiply-add would make cooked bytes depend on the target processor.
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${KILN_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed)
if(KILN_SANITIZE)
  add_compile_options(-fsanitize=${KILN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KILN_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_program(FLATC flatc REQUIRED)

# kiln_schema(TARGET FILE.fbs [FLATC_OPTION...]): an interface library for the schema's generated
# header, included as "<folder>/FILE_generated.h".
add_custom_target(kiln_schemas)
function(kiln_schema target schema)
  cmake_path(ABSOLUTE_PATH schema)
  cmake_path(GET schema STEM stem)
  cmake_path(GET schema PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(header ${PROJECT_BINARY_DIR}/generated/${folder}/${stem}_generated.h)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${FLATC} --cpp --cpp-std c++17 --scoped-enums --keep-prefix -I ${PROJECT_SOURCE_DIR} ${ARGN}
            -o ${PROJECT_BINARY_DIR}/generated/${folder} ${schema}
    DEPENDS ${schema} VERBATIM)
  add_library(${target} INTERFACE ${header})
  target_include_directories(${target} SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
  add_dependencies(kiln_schemas ${target})
  # What an engine reads is public: `kiln inspect` goes by these copies, and they are installed.
  if(target MATCHES "_format$")
    configure_file(${schema} ${PROJECT_BINARY_DIR}/lib/kiln/formats/${folder}/${stem}.fbs COPYONLY)
    install(FILES ${header} DESTINATION include/kiln/formats/${folder} COMPONENT sdk)
  endif()
endfunction()

enable_testing()
add_subdirectory(common)
add_subdirectory(vfs)
add_subdirectory(processors)
add_subdirectory(worker)
add_subdirectory(coordinator)
add_subdirectory(docs/example_engine)
if(KILN_TESTS)
  add_subdirectory(tests)
endif()
