// The seccomp filter of a tool. It stops the tool at watched calls, and refuses those that could reach a
// file unwatched.
#pragma once

#include <string>

namespace kiln::vfs {

class Filter {
public:
    Filter(bool has_namespaces, bool has_network);

    // For good, on this process and all that it starts.
    void install() const;

private:
    std::string program_;
};

}  // namespace kiln::vfs
