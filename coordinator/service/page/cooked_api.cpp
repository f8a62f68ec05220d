#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/inspect/describe.hpp"
#include "coordinator/service/page/api.hpp"

namespace kiln::service::page {
namespace {

constexpr std::size_t max_text_size = 1 << 16;
constexpr Slice shown_groups{0, 12};

// Changes whenever a preview should.
std::string version_of(const Asset& asset) {
    return (asset.problem.empty() ? asset.content.digest : digest_of(asset.problem)).hex();
}

// Calls `use` once the asset is up to date, and is not the version that the call names as `after`.
void with_asset(Api& api, const SharedCall& call, std::function<void(const Asset&)> use) {
    const std::string seen = call->text("after");
    api.service.fetch({.platform = call->text("platform"),
                       .name = call->name(),
                       .subscribes = !seen.empty(),
                       .cancelled = call->request().ended,
                       .on_answer = [&api, call, seen, use = std::move(use)](const Asset& asset) {
                           if (version_of(asset) != seen) api.later(call, [use, asset] { use(asset); });
                       }});
}

void with_file(Api& api, const SharedCall& call,
               std::function<void(const std::shared_ptr<const File>&)> use) {
    with_asset(api, call, [use = std::move(use)](const Asset& asset) {
        if (!asset.problem.empty()) throw Refusal(asset.is_unknown ? 404 : 422, asset.problem);
        use(asset.file);
    });
}

std::string_view kind_of(std::string_view bytes) {
    const std::string_view identifier = bytes.size() < 8 ? "" : bytes.substr(4, 4);
    if (runtime::PackReader::is_pack(bytes)) return "pack";
    if (bytes.starts_with("DDS ") || bytes.starts_with("\xABKTX 20\xBB")) return "texture";
    if (bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF")) return "image";
    if (bytes.starts_with("OggS") || (bytes.starts_with("RIFF") && bytes.substr(0, 12).ends_with("WAVE")))
        return "sound";
    if (identifier == "KMSH") return "mesh";
    if (identifier == "KFNT") return "font";
    return bytes.substr(0, max_text_size).find('\0') == std::string_view::npos ? "text" : "binary";
}

std::string description_of(std::string_view bytes, std::string_view kind) {
    if (kind == "pack" || kind == "image") return {};
    std::string text;
    try {
        text = kind == "text" ? std::string(bytes.substr(0, max_text_size)) : inspect::describe(bytes, {});
    } catch (const Error& error) {
        text = error.what();
    }
    std::erase(text, '\r');
    return printable(text.substr(0, max_text_size));
}

json::object preview_of(const Asset& asset) {
    json::object preview{{"version", version_of(asset)}, {"problem", printable(asset.problem)}};
    if (!asset.problem.empty()) return preview;
    const Mapping mapping(*asset.file);
    const std::string_view kind = kind_of(mapping.bytes());
    preview.insert({{"kind", kind},
                    {"size", asset.content.size},
                    {"description", description_of(mapping.bytes(), kind)}});
    return preview;
}

struct Weight {
    std::string_view name;
    std::uint64_t count = 0;
    std::uint64_t size = 0;
    std::uint64_t stored = 0;
    std::string_view stand_in;

    void add(const Weight& other) {
        count += other.count;
        size += other.size;
        stored += other.stored;
    }
};

json::array heaviest(std::vector<Weight> weights, Slice slice) {
    json::array list;
    const auto order = [](const Weight& weight) { return std::pair(~weight.stored, weight.name); };
    for (const Weight& weight : slice.of_sorted(weights, order)) {
        list.push_back(json::object{{"name", escaped(weight.name)},
                                    {"count", weight.count},
                                    {"size", weight.size},
                                    {"stored_size", weight.stored},
                                    {"stand_in", escaped(weight.stand_in)}});
    }
    return list;
}

std::vector<Weight> grouped(std::span<const Weight> entries, std::string_view (*group_of)(std::string_view)) {
    std::unordered_map<std::string_view, std::size_t> positions;
    std::vector<Weight> groups;
    for (const Weight& entry : entries) {
        const auto [position, is_new] = positions.try_emplace(group_of(entry.name), groups.size());
        if (is_new) groups.push_back({position->first});
        groups[position->second].add(entry);
    }
    return groups;
}

json::object contents_of(std::string_view bytes, Slice slice) {
    if (!runtime::PackReader::is_pack(bytes)) throw Refusal(422, "this is not a pack");
    const runtime::PackReader pack(bytes);
    std::vector<Weight> entries;
    Weight total;
    // Entries with equal bytes share them, so only the first takes room.
    std::unordered_set<std::uint64_t> offsets;
    for (const pack::Entry* entry : *pack.index().entries()) {
        const bool takes_room = entry->size() > 0 && offsets.insert(entry->offset()).second;
        total.add(entries.emplace_back(entry->name()->string_view(), 1, entry->size(),
                                       takes_room ? pack.stored_bytes(*entry).size() : 0,
                                       build::view_of(entry->stand_in())));
    }
    return {{"total", total.count},
            {"size", total.size},
            {"stored_size", total.stored},
            {"extensions", heaviest(grouped(entries, extension_of), shown_groups)},
            {"folders", heaviest(grouped(entries, folder_of), shown_groups)},
            {"entries", heaviest(entries, slice)}};
}

}  // namespace

HttpServer::Page download_of(std::shared_ptr<const File> file) {
    return {.type = "application/octet-stream",
            .headers = {{"Content-Disposition", "attachment"},
                        {"Content-Security-Policy", "default-src 'none'; sandbox"}},
            .file = std::move(file)};
}

void get_cooked(Api& api, const SharedCall& call) {
    with_file(api, call, [call](const auto& file) { call->send(download_of(file)); });
}

void get_preview(Api& api, const SharedCall& call) {
    with_asset(api, call, [call](const Asset& asset) { call->answer(preview_of(asset)); });
}

void get_pack(Api& api, const SharedCall& call) {
    with_file(api, call, [call, slice = call->slice()](const auto& file) {
        call->answer(contents_of(Mapping(*file).bytes(), slice));
    });
}

}  // namespace kiln::service::page
