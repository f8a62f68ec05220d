#include "processors/mesh/import/gltf_document.hpp"

#include <fmt/core.h>
#include <meshoptimizer.h>
#include <boost/beast/core/detail/base64.hpp>

#include <cstring>

namespace kiln::processors::model {
namespace {

// Far above any real accessor. It stops a few bytes of JSON from asking for all memory.
constexpr std::size_t max_numbers = std::size_t{1} << 28;

const std::map<std::string_view, std::size_t> widths{
    {"SCALAR", 1}, {"VEC2", 2}, {"VEC3", 3}, {"VEC4", 4}, {"MAT4", 16}};

std::size_t size_at(const json::value& parent, std::string_view pointer) {
    return index_of(find(parent, pointer)).value_or(0);
}

template <class Stored, class Number>
void convert(std::string_view bytes, std::size_t stride, std::size_t width, bool is_normalised,
             std::vector<Number>& numbers) {
    const std::size_t count = numbers.size() / width;
    if (stride == 0) stride = width * sizeof(Stored);
    if (count > 0 && (count - 1) * stride + width * sizeof(Stored) > bytes.size())
        throw std::runtime_error("an accessor is longer than its buffer view");
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        Stored stored{};
        std::memcpy(&stored, &bytes[i / width * stride + i % width * sizeof(Stored)], sizeof(Stored));
        double number = stored;
        if (is_normalised && std::is_integral_v<Stored>)
            number = std::max(number / std::numeric_limits<Stored>::max(), -1.0);
        numbers[i] = static_cast<Number>(number);
    }
}

std::string decompressed(const json::value& how, std::string_view bytes) {
    const std::size_t count = size_at(how, "/count");
    const std::size_t stride = size_at(how, "/byteStride");
    const std::string_view mode = text_of(find(how, "/mode"));
    const std::string_view filter = text_of(find(how, "/filter"));
    // meshoptimizer asserts all this.
    const bool is_valid =
        mode == "ATTRIBUTES"
            ? stride > 0 && stride <= 256 && stride % 4 == 0
            : (stride == 2 || stride == 4) && (mode == "INDICES" || (mode == "TRIANGLES" && count % 3 == 0));
    const bool is_filtered = !filter.empty() && filter != "NONE";
    const auto unfilter = filter == "OCTAHEDRAL" && (stride == 4 || stride == 8) ? meshopt_decodeFilterOct
                          : filter == "QUATERNION" && stride == 8                ? meshopt_decodeFilterQuat
                          : filter == "EXPONENTIAL" && stride % 4 == 0           ? meshopt_decodeFilterExp
                                                                                 : nullptr;
    const auto damaged = [] {
        return std::runtime_error("meshopt-compressed data is damaged, or of a later version");
    };
    if (!is_valid || (is_filtered && unfilter == nullptr) || count * stride > max_numbers * sizeof(float))
        throw damaged();

    std::string plain(count * stride, '\0');
    auto* decode = meshopt_decodeVertexBuffer;
    if (mode == "TRIANGLES") decode = meshopt_decodeIndexBuffer;
    if (mode == "INDICES") decode = meshopt_decodeIndexSequence;
    if (decode(plain.data(), count, stride, reinterpret_cast<const unsigned char*>(bytes.data()),
               bytes.size()) != 0)
        throw damaged();
    if (is_filtered) unfilter(plain.data(), count, stride);
    return plain;
}

}  // namespace

const json::value& find(const json::value& parent, std::string_view pointer) {
    static const json::value none;
    json::error_code error;
    const json::value* found = parent.find_pointer(pointer, error);
    return found != nullptr ? *found : none;
}

std::span<const json::value> items(const json::value& list) {
    if (!list.is_array()) return {};
    return {list.get_array().data(), list.get_array().size()};
}

std::span<json::value> items_at(json::value& parent, std::string_view key) {
    json::value* list = parent.is_object() ? parent.get_object().if_contains(key) : nullptr;
    if (list == nullptr || !list->is_array()) return {};
    return {list->get_array().data(), list->get_array().size()};
}

std::string_view text_of(const json::value& value) {
    return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

std::optional<std::size_t> index_of(const json::value& value) {
    json::error_code error;
    const auto index = value.to_number<std::uint32_t>(error);
    return error ? std::nullopt : std::optional<std::size_t>(index);
}

std::vector<float> numbers_of(const json::value& value, std::vector<float> fallback) {
    std::vector<float> numbers;
    for (const json::value& number : value.is_array() ? items(value) : std::span(&value, 1)) {
        if (!number.is_number()) return fallback;
        numbers.push_back(number.to_number<float>());
    }
    return fallback.empty() || fallback.size() == numbers.size() ? numbers : fallback;
}

GltfDocument::GltfDocument(json::value root, std::string binary_chunk, ModelFiles& files)
    : root_(std::move(root)), files_(files) {
    const std::span buffers = items_at(root_, "buffers");
    if (!binary_chunk.empty() && !buffers.empty() && buffers[0].is_object() &&
        find(buffers[0], "/uri").is_null())
        buffers[0].get_object()["uri"] = files_.add(std::move(binary_chunk));
    // Decoded once here, however many accessors use it.
    for (json::value& buffer : buffers) {
        const std::string_view uri = text_of(find(buffer, "/uri"));
        if (uri.starts_with("data:")) buffer.get_object()["uri"] = files_.add(std::string(bytes_of_uri(uri)));
    }
    decompress_views();
}

const json::value& GltfDocument::item(std::string_view list, const json::value& index) const {
    const std::span all = items(find(root_, fmt::format("/{}", list)));
    const std::size_t position = index_of(index).value_or(all.size());
    if (position >= all.size())
        throw std::runtime_error(fmt::format("an index into '{}' is missing or out of range", list));
    return all[position];
}

std::size_t GltfDocument::append(std::string_view list, json::value item) {
    json::value& all = root_.as_object()[list];
    if (!all.is_array()) all.emplace_array();
    all.get_array().push_back(std::move(item));
    return all.get_array().size() - 1;
}

std::string_view GltfDocument::bytes_of_uri(std::string_view uri) {
    if (!uri.starts_with("data:")) return files_.get(std::string(uri));
    const std::string_view data = uri.substr(uri.find(',') + 1);
    if (!uri.substr(0, uri.find(',')).ends_with(";base64"))
        return files_.get(files_.add(percent_decoded(data)));
    std::string bytes(data.size(), '\0');
    bytes.resize(boost::beast::detail::base64::decode(bytes.data(), data.data(), data.size()).first);
    return files_.get(files_.add(std::move(bytes)));
}

std::string_view GltfDocument::bytes_of_range(const json::value& range) {
    const std::string_view uri = text_of(find(item("buffers", find(range, "/buffer")), "/uri"));
    if (uri.empty()) throw std::runtime_error("a buffer has no data");
    const std::string_view bytes = bytes_of_uri(uri);
    const std::size_t offset = size_at(range, "/byteOffset");
    const std::size_t length = size_at(range, "/byteLength");
    if (offset + length > bytes.size()) {
        throw std::runtime_error(
            fmt::format("{} is shorter than the model says",
                        uri.starts_with('<') ? "a buffer" : fmt::format("'{}'", files_.last_reference())));
    }
    return bytes.substr(offset, length);
}

std::string_view GltfDocument::bytes_of_view(const json::value& index) {
    return bytes_of_range(item("bufferViews", index));
}

void GltfDocument::read_elements(const json::value& place, const json::value& format, std::size_t width,
                                 auto& numbers) {
    const json::value& view = find(place, "/bufferView");
    std::string_view bytes = bytes_of_view(view);
    bytes.remove_prefix(std::min(bytes.size(), size_at(place, "/byteOffset")));
    const std::size_t stride = size_at(item("bufferViews", view), "/byteStride");
    const bool is_normalised = find(format, "/normalized") == true;
    switch (size_at(format, "/componentType")) {
        case 5120: return convert<std::int8_t>(bytes, stride, width, is_normalised, numbers);
        case 5121: return convert<std::uint8_t>(bytes, stride, width, is_normalised, numbers);
        case 5122: return convert<std::int16_t>(bytes, stride, width, is_normalised, numbers);
        case 5123: return convert<std::uint16_t>(bytes, stride, width, is_normalised, numbers);
        case 5125: return convert<std::uint32_t>(bytes, stride, width, is_normalised, numbers);
        case 5126: return convert<float>(bytes, stride, width, is_normalised, numbers);
        default: throw std::runtime_error("an accessor's componentType is unknown");
    }
}

Accessor GltfDocument::read(const json::value& index) {
    const json::value& source = item("accessors", index);
    const auto width = widths.find(text_of(find(source, "/type")));
    const std::size_t count = size_at(source, "/count");
    const std::size_t changes = size_at(source, "/sparse/count");
    if (width == widths.end() || count * width->second > max_numbers || changes > count)
        throw std::runtime_error("an accessor's type or count is invalid");
    Accessor accessor{width->second, std::vector<float>(count * width->second)};
    if (!find(source, "/bufferView").is_null())
        read_elements(source, source, accessor.width, accessor.numbers);
    if (changes == 0) return accessor;

    std::vector<double> places(changes);
    std::vector<float> values(changes * accessor.width);
    read_elements(find(source, "/sparse/indices"), find(source, "/sparse/indices"), 1, places);
    read_elements(find(source, "/sparse/values"), source, accessor.width, values);
    for (std::size_t i = 0; i < changes; ++i) {
        if (std::isnan(places[i]) || places[i] < 0 || places[i] >= static_cast<double>(count))
            throw std::runtime_error("a sparse accessor's index is out of range");
        std::copy_n(&values[i * accessor.width], accessor.width,
                    &accessor.numbers[static_cast<std::size_t>(places[i]) * accessor.width]);
    }
    return accessor;
}

json::object GltfDocument::view_of(std::string bytes) {
    const std::size_t size = bytes.size();
    const std::size_t buffer =
        append("buffers", {{"uri", files_.add(std::move(bytes))}, {"byteLength", size}});
    return {{"buffer", buffer}, {"byteLength", size}};
}

std::size_t GltfDocument::write(const Accessor& accessor) {
    const std::string bytes(reinterpret_cast<const char*>(accessor.numbers.data()),
                            accessor.numbers.size() * sizeof(float));
    const auto type = std::ranges::find(widths, accessor.width, &decltype(widths)::value_type::second);
    return append("accessors", {{"bufferView", append("bufferViews", view_of(bytes))},
                                {"componentType", 5126},
                                {"count", accessor.count()},
                                {"type", type->first}});
}

void GltfDocument::decompress_views() {
    for (json::value& view : items_at(root_, "bufferViews")) {
        const json::value& how = find(view, "/extensions/EXT_meshopt_compression");
        if (how.is_null()) continue;
        json::object plain = view_of(decompressed(how, bytes_of_range(how)));
        if (const std::size_t stride = size_at(view, "/byteStride")) plain["byteStride"] = stride;
        view = std::move(plain);
    }
}

}  // namespace kiln::processors::model
