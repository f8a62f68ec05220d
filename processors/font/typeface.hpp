// A font file's glyphs and metrics, unhinted. Any number of threads may use one at once.
#pragma once

#include "processors/font/font_generated.h"
#include "processors/font/outline.hpp"

#include <hb.h>
#include <kiln/context.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace kiln::processors::font {

// Owns a HarfBuzz object.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Typeface {
public:
    // `index` chooses within a collection.
    Typeface(const sdk::Reader& context, std::string_view name, unsigned index);

    // Each is like "wght=700". Throws if the font has no such axis or value.
    void vary(std::span<const std::string> variations);

    bool has_table(const char* tag) const;
    std::optional<hb_codepoint_t> find(char32_t character) const;
    Outline outline(hb_codepoint_t glyph, int size) const;
    float advance(hb_codepoint_t glyph) const;
    cooked::LineMetrics metrics() const;

    // Its positions are in the font's own units.
    hb_font_t* handle() const { return font_.get(); }
    float to_ems(hb_position_t units) const { return static_cast<float>(units) / units_per_em_; }

private:
    Owned<hb_font_t> font_{nullptr, hb_font_destroy};
    Owned<hb_draw_funcs_t> drawing_{hb_draw_funcs_create(), hb_draw_funcs_destroy};
    float units_per_em_ = 0;
};

}  // namespace kiln::processors::font
