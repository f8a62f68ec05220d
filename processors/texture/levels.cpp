#include "processors/texture/levels.hpp"

#include "processors/texture/coverage.hpp"
#include "processors/texture/mips.hpp"
#include "processors/texture/strips.hpp"

namespace kiln::processors::texture {
namespace {

class LevelEncoder {
public:
    LevelEncoder(const sdk::Context& context, const Recipe& recipe) : context_(context), recipe_(recipe) {}

    std::string encode(const Image& image) const {
        return by_strips(image.size, [&](std::size_t top, Strip& strip) {
            strip.pixels = image.pixels.subspan(top * strip.size.width, strip.size.area());
            recipe_.format.encode(strip);
        });
    }

    // `adjust` may change each row's values before they are stored.
    std::string encode(const SampleRows& level,
                       const std::function<void(std::span<Sample>)>& adjust = {}) const {
        const Format& format = recipe_.format;
        return by_strips(level.size, [&](std::size_t top, Strip& strip) {
            std::vector<Sample> values(strip.size.width);
            const Image image(format.is_float() ? Size{} : strip.size);
            for (std::size_t y = 0; y < strip.size.height; ++y) {
                resolve(level.read(top + y, values), recipe_.meaning, values);
                if (adjust) adjust(values);
                if (format.is_float()) {
                    store_halves(values, strip.out.subspan(y * values.size() * format.block_bytes));
                } else {
                    store_bytes(values, recipe_.encoding.srgb, image.row(y));
                }
            }
            strip.pixels = image.pixels;
            if (!format.is_float()) format.encode(strip);
        });
    }

private:
    // Calls `fill(top, strip)` with strips that have all but their pixels.
    std::string by_strips(Size size, auto fill) const {
        const Format& format = recipe_.format;
        std::string bytes(format.bytes(size), '\0');
        const std::span all(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size());
        const auto rows = [&](std::size_t count) {
            return Size{size.width, static_cast<std::uint32_t>(count)};
        };
        for_each_strip(context_, size, format.block.height, [&](std::size_t top, std::size_t bottom) {
            Strip strip{.size = rows(bottom - top), .block = format.block, .encoding = recipe_.encoding};
            strip.out = all.subspan(format.bytes(rows(top)), format.bytes(strip.size));
            fill(top, strip);
        });
        return bytes;
    }

    const sdk::Context& context_;
    const Recipe& recipe_;
};

}  // namespace

std::vector<std::string> make_levels(const sdk::Context& context, const Source& source,
                                     const Recipe& recipe) {
    const LevelEncoder encoder(context, recipe);
    SampleRows rows = rows_of(source, recipe.meaning);
    std::vector<std::string> levels;
    if (rows.size == recipe.size) {
        const Image* image = std::get_if<Image>(&source);
        const bool as_is = image != nullptr && !recipe.format.is_float() && !recipe.meaning.normals;
        levels.push_back(as_is ? encoder.encode(*image) : encoder.encode(rows));
    }

    std::optional<Coverage> coverage;
    if (recipe.alpha_cutoff > 0) coverage.emplace(rows, recipe.alpha_cutoff);
    Raster<Sample> level({});
    while (levels.empty() || (recipe.mips && rows.size.area() > 1)) {
        level = shrink(context, rows);
        rows = rows_of(level);
        if (level.size.area() > recipe.size.area()) continue;
        std::function<void(std::span<Sample>)> adjust;
        if (const std::optional<float> threshold = coverage ? coverage->threshold(level) : std::nullopt)
            adjust = std::bind_front(&Coverage::apply, *coverage, *threshold);
        levels.push_back(encoder.encode(rows, adjust));
    }
    return levels;
}

}  // namespace kiln::processors::texture
