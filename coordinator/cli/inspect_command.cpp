// `kiln inspect`: describes a cooked file, a pack, or an entry of one.
#include "common/text.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/inspect/describe.hpp"

#include <unistd.h>

namespace kiln::cli {
namespace {

void print_description(const std::string& label, std::string_view bytes, const Options& options,
                       std::string_view notes) {
    const std::string text = inspect::describe(bytes, {options.schema, options.is_json});
    if (options.is_json) return fmt::print("{}", text);
    const std::size_t heading = text.find('\n');
    fmt::print(
        "{}", printable(fmt::format("{}: {}, {}{}{}{}", label, text.substr(0, heading),
                                    format_size(bytes.size()), text.substr(heading), notes,
                                    options.verifies ? "  verified: every entry matches its digest\n" : "")));
}

const pack::Entry& find_entry(const runtime::PackReader& pack, const std::string& name) {
    if (const pack::Entry* entry = pack.find(name)) return *entry;
    std::vector<std::string> names;
    for (const pack::Entry* other : *pack.index().entries()) names.push_back(other->name()->str());
    throw Error("it has no entry '{}'{}", name, suggest(name, names));
}

void inspect_entry(const runtime::PackReader& pack, const std::string& name, const Options& options) {
    const pack::Entry& entry = find_entry(pack, name);
    if (options.extracts) {
        const File output(dup(STDOUT_FILENO), "standard output");
        return inspect::read_entry(pack, entry, [&](std::string_view piece) { output.write(piece); });
    }
    std::string bytes;
    inspect::read_entry(pack, entry, [&](std::string_view piece) { bytes += piece; });
    try {
        print_description(name, bytes, options, inspect::describe_entry(entry));
    } catch (const Error& error) {
        throw Error("{}: {}", name, error.what());
    }
}

}  // namespace

int inspect_command(const Options& options) {
    const File file = File::open(options.file);
    if (file.status().type != FileStatus::Type::file) throw Error("{}: not a file", options.file);
    const Mapping mapping(file);
    try {
        if (options.verifies) inspect::verify_pack(runtime::PackReader(mapping.bytes()));
        if (options.entry) {
            inspect_entry(runtime::PackReader(mapping.bytes()), *options.entry, options);
        } else {
            print_description(options.file, mapping.bytes(), options, "");
        }
    } catch (const std::runtime_error& error) {
        throw Error("{}: {}", options.file, printable(error.what()));
    }
    return 0;
}

}  // namespace kiln::cli
