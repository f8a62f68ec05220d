// Packs, and folders of cooked files. Opening one throws a std::runtime_error that names the file.
#pragma once

#include "common/thread_pool.hpp"
#include "vfs/runtime/source.hpp"

namespace kiln::runtime {

// With its bases. The pool reads and decompresses; the inbox must outlive its work.
std::unique_ptr<Source> open_pack(const std::string& folder, const std::string& name, Inbox& inbox,
                                  ThreadPool& pool);
std::unique_ptr<Source> open_folder(const std::string& folder, Inbox& inbox, ThreadPool& pool);

}  // namespace kiln::runtime
