// `kiln init`.
#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/starter/survey.hpp"

namespace kiln::cli {

int init_command(const Options& options) {
    const std::string folder = options.locations.project.value_or(".");
    const std::string root = build::real_path(folder);
    const std::optional<FileStatus> status = status_of(root.c_str());
    if (!status || status->type != FileStatus::Type::folder) throw UsageError("{}: not a folder", folder);
    const std::string path = join_path(root, "kiln.toml");
    if (!options.only_prints && status_of(path.c_str()))
        throw UsageError("{}: exists already; `kiln init --print` shows what would be written", path);

    const starter::Survey survey = starter::survey(root);
    const std::string text = starter::first_project_file(survey);
    for (const std::string& name : survey.passed_over)
        fmt::print(
            stderr,
            "kiln: warning: '{}' is not cooked, since another source has its name but for the extension\n",
            printable(name));
    if (options.only_prints) return fmt::print("{}", text), 0;

    File file = File::create(path);
    file.write(text);
    file.close();
    std::size_t count = 0;
    for (const auto& [kind, names] : survey.assets) count += names.size();
    fmt::print(stderr,
               "kiln: wrote {} for {} assets. Next: run `kiln build`, and keep out/ and .kiln/ out of "
               "version control\n",
               printable(path), count);
    return 0;
}

}  // namespace kiln::cli
