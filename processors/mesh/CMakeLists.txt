# assimp's own CMake package needs a C compiler and the development files of all it links.
pkg_check_modules(assimp REQUIRED IMPORTED_TARGET assimp)
find_package(meshoptimizer REQUIRED)

kiln_schema(kiln_mesh_format mesh.fbs)
kiln_processor(mesh
  flatten.cpp gltf.cpp import.cpp mesh.cpp obj.cpp optimise.cpp positions.cpp project_io.cpp serialise.cpp)
target_link_libraries(kiln_mesh PRIVATE
  kiln_mesh_format PkgConfig::assimp meshoptimizer::meshoptimizer Boost::json)
