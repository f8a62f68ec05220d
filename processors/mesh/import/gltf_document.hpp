// A glTF 2 file's JSON, and the numbers behind its accessors. Faults throw std::runtime_error.
#pragma once

#include "processors/mesh/import/source.hpp"

#include <boost/json/value.hpp>

#include <span>

namespace kiln::processors::model {

namespace json = boost::json;

// These treat a missing or mistyped value as empty, and leave the complaint to assimp.
const json::value& find(const json::value& parent, std::string_view pointer);
std::span<const json::value> items(const json::value& list);
std::span<json::value> items_at(json::value& parent, std::string_view key);
std::string_view text_of(const json::value& value);
std::optional<std::size_t> index_of(const json::value& value);
// A number or a list of them, or else `fallback`, whose length a list must have unless it is empty.
std::vector<float> numbers_of(const json::value& value, std::vector<float> fallback = {});

struct Accessor {
    std::size_t width = 1;  // Numbers an element
    std::vector<float> numbers;

    std::size_t count() const { return numbers.size() / width; }
};

class GltfDocument {
public:
    // Takes over a GLB's binary chunk, and undoes meshopt compression.
    GltfDocument(json::value root, std::string binary_chunk, ModelFiles& files);

    json::value& root() { return root_; }
    // The item that `index` selects from a top-level list.
    const json::value& item(std::string_view list, const json::value& index) const;
    // Returns its index. References into that list do not survive this.
    std::size_t append(std::string_view list, json::value item);

    std::string_view bytes_of_uri(std::string_view uri);
    std::string_view bytes_of_view(const json::value& index);
    Accessor read(const json::value& index);
    // Returns the index of a new accessor of floats.
    std::size_t write(const Accessor& accessor);

private:
    std::string_view bytes_of_range(const json::value& range);
    json::object view_of(std::string bytes);
    void decompress_views();
    void read_elements(const json::value& place, const json::value& format, std::size_t width, auto& numbers);

    json::value root_;
    ModelFiles& files_;
};

std::vector<SourceClip> read_gltf_clips(GltfDocument& document);
// Gives each material a name of its own.
Materials read_gltf_materials(const sdk::Context& context, GltfDocument& document);
// Rewrites vertex data as the plain floats that assimp takes all of it for.
void expand_gltf_attributes(GltfDocument& document, Source& source);

}  // namespace kiln::processors::model
