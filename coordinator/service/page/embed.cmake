# Writes OUTPUT, a C++ file that holds the text of each of FILES.
set(text "#include \"coordinator/service/page/web_files.hpp\"\n\n")
string(APPEND text "std::string_view kiln::service::page::web_file(std::string_view name) {\n")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(READ ${path} content)
  string(APPEND text "    if (name == \"${name}\") return R\"embedded(${content})embedded\";\n")
endforeach()
file(WRITE ${OUTPUT} "${text}    return {};\n}\n")
