# assimp's own CMake package needs a C compiler and the development files of all it links.
pkg_check_modules(assimp REQUIRED IMPORTED_TARGET GLOBAL assimp)
find_package(meshoptimizer REQUIRED GLOBAL)

# Shared with `skeleton` and `animation`.
add_library(kiln_model_import STATIC
  import/assimp_materials.cpp import/clip.cpp import/find_file.cpp import/gltf.cpp import/gltf_attributes.cpp
  import/gltf_clips.cpp import/gltf_document.cpp import/gltf_materials.cpp import/model.cpp import/mtl.cpp
  import/names.cpp import/nodes.cpp import/obj.cpp import/pose.cpp import/project_io.cpp)
target_include_directories(kiln_model_import PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kiln_model_import PUBLIC
  Kiln::json PkgConfig::assimp meshoptimizer::meshoptimizer Boost::json fmt::fmt)
set_target_properties(kiln_model_import PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

kiln_schema(kiln_mesh_format mesh.fbs)
kiln_processor(mesh
  flatten.cpp materials.cpp mesh.cpp optimise.cpp positions.cpp quantise.cpp serialise.cpp tangents.cpp)
target_link_libraries(kiln_mesh PRIVATE kiln_clips)
