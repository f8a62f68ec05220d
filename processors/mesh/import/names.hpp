// Names for what a model leaves nameless or names twice, and for the files made from it.
#pragma once

#include <kiln/extension.hpp>

#include <map>
#include <string>

namespace kiln::processors::model {

using sdk::lower_case;

// Cooked strings are UTF-8. Text that is not comes from an old Windows tool, and is taken as Latin-1.
std::string as_utf8(std::string_view text);

// Artists must be able to create the file, so this replaces what Windows forbids in a name.
std::string as_path(std::string name);

// The same without folders, braces, which would be placeholders, or a leading dot, which Kiln might ignore.
std::string as_file_name(const std::string& name);

// Gives "arm", then "arm_2", then "arm_3".
class UniqueNames {
public:
    std::string take(const std::string& wanted);

private:
    std::map<std::string, unsigned> uses_;
};

}  // namespace kiln::processors::model
