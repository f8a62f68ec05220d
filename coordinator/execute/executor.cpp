#include "coordinator/execute/executor.hpp"

#include "common/stamp.hpp"

#include <algorithm>

namespace kiln::execute {

const wire::AnswerT& Program::file(const std::string& name) const {
    return *std::ranges::find(bundle.files, name, &wire::AnswerT::name);
}

bool Program::is_current() const {
    return std::ranges::all_of(bundle.files, [](const wire::AnswerT& file) {
        const std::optional<FileStatus> status = status_of(file.path.c_str());
        return status &&
               (status->stamp == Stamp{file.stamp} || hash_file(file.path).content.digest == file.digest);
    });
}

}  // namespace kiln::execute
