#include "processors/font/atlas.hpp"

#include "processors/font/distance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace kiln::processors::font {
namespace {

constexpr std::size_t cells_per_task = 16;

// The place of one glyph, which several characters may share.
struct Cell {
    const Character* character = nullptr;
    Box box;
    std::size_t x = 0;
    std::size_t y = 0;

    Outline outline(int size) const { return character->typeface->outline(character->glyph, size); }
};

void for_each_cell(const sdk::Context& context, std::span<Cell> cells, auto visit) {
    context.spread((cells.size() + cells_per_task - 1) / cells_per_task, [&](std::size_t task) {
        const std::span<Cell> rest = cells.subspan(task * cells_per_task);
        for (Cell& cell : rest.first(std::min(rest.size(), cells_per_task))) visit(cell);
    });
}

std::size_t round_up(std::size_t value, std::size_t step) {
    return (value + step - 1) / step * step;
}

// Lays the cells out in rows, and returns the size that they take. Each starts on a multiple of `grain`
// and is as far from the others, so that filtering never mixes two, even in the last level.
Level shelve(std::span<Cell* const> tallest_first, std::size_t width, std::size_t grain) {
    Level level{width, grain};
    std::size_t x = grain, y = grain;
    for (Cell* cell : tallest_first) {
        const std::size_t across = round_up(static_cast<std::size_t>(cell->box.width), grain) + grain;
        if (x + across > width) {
            x = grain;
            y = level.height;
        }
        cell->x = x;
        cell->y = y;
        x += across;
        level.width = std::max(level.width, x);
        level.height =
            std::max(level.height, y + round_up(static_cast<std::size_t>(cell->box.height), grain) + grain);
    }
    // Whole blocks, for an engine that compresses the atlas.
    level.height = round_up(level.height, 4);
    return level;
}

Level pack(const sdk::Context& context, std::span<Cell> cells, const AtlasOptions& options) {
    std::vector<Cell*> order;
    for (Cell& cell : cells) {
        if (cell.box.width > 0) order.push_back(&cell);
    }
    std::ranges::sort(order, {},
                      [](const Cell* cell) { return std::tuple(-cell->box.height, -cell->box.width, cell); });

    const std::size_t grain = std::size_t{1} << (options.levels - 1);
    const std::size_t limit = static_cast<std::size_t>(options.max_size) / 32 * 32;
    for (std::size_t side = 32;; side = std::min(side * 2, limit)) {
        Level level = shelve(order, side, grain);
        if (level.width <= side && level.height <= side) return level;
        if (side < limit) continue;
        context.fail(
            fmt::format("{} glyphs need an atlas of {}x{}, but 'max_size' is {}: raise it, or lower 'size'",
                        order.size(), level.width, level.height, options.max_size));
    }
}

Level halve(const Level& level) {
    Level half{level.width / 2, level.height / 2};
    half.texels.resize(half.width * half.height);
    for (std::size_t y = 0; y < half.height; ++y) {
        const std::uint8_t* upper = &level.texels[2 * y * level.width];
        const std::uint8_t* lower = upper + level.width;
        for (std::size_t x = 0; x < half.width; ++x) {
            const int sum = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1];
            half.texels[y * half.width + x] = static_cast<std::uint8_t>((sum + 2) / 4);
        }
    }
    return half;
}

cooked::Glyph describe(const Character& character, const Cell& cell, int size) {
    const auto ems = [&](int texels) { return static_cast<float>(texels) / static_cast<float>(size); };
    return {character.code_point,
            character.typeface->advance(character.glyph),
            ems(cell.box.left),
            ems(-cell.box.top),
            static_cast<std::uint16_t>(cell.x),
            static_cast<std::uint16_t>(cell.y),
            static_cast<std::uint16_t>(cell.box.width),
            static_cast<std::uint16_t>(cell.box.height)};
}

}  // namespace

Atlas make_atlas(const sdk::Context& context, std::span<const Character> characters,
                 const AtlasOptions& options) {
    std::vector<Cell> cells;
    std::map<std::pair<const Typeface*, hb_codepoint_t>, std::size_t> cell_of;
    for (const Character& character : characters) {
        if (cell_of.try_emplace({character.typeface, character.glyph}, cells.size()).second)
            cells.push_back({&character});
    }
    // Outlines are made twice, since all of a large font's would outweigh its atlas.
    for_each_cell(context, cells,
                  [&](Cell& cell) { cell.box = box_around(cell.outline(options.size), options.spread); });
    Level first = pack(context, cells, options);
    first.texels.resize(first.width * first.height);
    for_each_cell(context, cells, [&](const Cell& cell) {
        draw_distances(cell.outline(options.size), cell.box, options.spread,
                       std::span(first.texels).subspan(cell.y * first.width + cell.x), first.width);
    });

    Atlas atlas;
    for (const Character& character : characters)
        atlas.glyphs.push_back(
            describe(character, cells[cell_of.at({character.typeface, character.glyph})], options.size));
    atlas.levels.push_back(std::move(first));
    while (std::ssize(atlas.levels) < options.levels) atlas.levels.push_back(halve(atlas.levels.back()));
    return atlas;
}

}  // namespace kiln::processors::font
