#include "processors/font/kerning.hpp"

#include <hb-ot.h>

#include <array>
#include <map>

namespace kiln::processors::font {
namespace {

struct Candidate : Character {
    hb_script_t script = HB_SCRIPT_COMMON;
    hb_position_t advance = 0;
};

// The glyphs that GPOS kerning mentions.
Owned<hb_set_t> kerned_glyphs(hb_face_t* face) {
    constexpr std::array<hb_tag_t, 2> features{HB_TAG('k', 'e', 'r', 'n'), HB_TAG_NONE};
    const Owned<hb_set_t> lookups(hb_set_create(), hb_set_destroy);
    Owned<hb_set_t> glyphs(hb_set_create(), hb_set_destroy);
    hb_ot_layout_collect_lookups(face, HB_OT_TAG_GPOS, nullptr, nullptr, features.data(), lookups.get());
    for (hb_codepoint_t lookup = HB_SET_VALUE_INVALID; hb_set_next(lookups.get(), &lookup) != 0;)
        hb_ot_layout_lookup_collect_glyphs(face, HB_OT_TAG_GPOS, lookup, nullptr, glyphs.get(), glyphs.get(),
                                           nullptr);
    return glyphs;
}

// The work grows with the square of their number, so this leaves out what cannot be kerned.
std::vector<Candidate> candidates_among(std::span<const Character> characters) {
    hb_unicode_funcs_t* unicode = hb_unicode_funcs_get_default();
    std::map<const Typeface*, Owned<hb_set_t>> kerned;
    std::vector<Candidate> candidates;
    for (const Character& character : characters) {
        const Typeface& typeface = *character.typeface;
        if (!kerned.contains(&typeface))
            kerned.emplace(&typeface, kerned_glyphs(hb_font_get_face(typeface.handle())));
        const hb_set_t* glyphs = kerned.at(&typeface).get();
        hb_script_t script = hb_unicode_script(unicode, character.code_point);
        // Without GPOS kerning there may be a `kern` table, whose glyphs HarfBuzz does not list.
        const bool possible =
            hb_set_is_empty(glyphs) != 0
                ? typeface.has_table("kern") && script != HB_SCRIPT_HAN && script != HB_SCRIPT_HANGUL
                : hb_set_has(glyphs, character.glyph) != 0;
        const hb_position_t advance = hb_font_get_glyph_h_advance(typeface.handle(), character.glyph);
        if (!possible || advance == 0 || script == HB_SCRIPT_INHERITED) continue;
        if (script == HB_SCRIPT_HIRAGANA) script = HB_SCRIPT_KATAKANA;
        if (script == HB_SCRIPT_UNKNOWN) script = HB_SCRIPT_COMMON;
        candidates.push_back({character, script, advance});
    }
    return candidates;
}

// All but kerning is off, since the game draws each character's own glyph.
constexpr auto features = [] {
    constexpr std::array<std::string_view, 6> tags{"calt", "ccmp", "clig", "liga", "locl", "rlig"};
    std::array<hb_feature_t, tags.size()> off{};
    for (std::size_t i = 0; i < tags.size(); ++i)
        off[i] = {HB_TAG(tags[i][0], tags[i][1], tags[i][2], tags[i][3]), 0, HB_FEATURE_GLOBAL_START,
                  HB_FEATURE_GLOBAL_END};
    return off;
}();

hb_position_t kerning_between(const Candidate& left, const Candidate& right, hb_buffer_t* buffer) {
    if (left.typeface != right.typeface) return 0;
    hb_script_t script = left.script == HB_SCRIPT_COMMON ? right.script : left.script;
    if (right.script != script && right.script != HB_SCRIPT_COMMON) return 0;
    // Many fonts kern digits and punctuation only as part of a script.
    if (script == HB_SCRIPT_COMMON) script = HB_SCRIPT_LATIN;
    const bool backwards = hb_script_get_horizontal_direction(script) == HB_DIRECTION_RTL;
    std::array<hb_codepoint_t, 2> text{left.code_point, right.code_point};
    if (backwards) std::swap(text[0], text[1]);

    hb_buffer_clear_contents(buffer);
    hb_buffer_add_codepoints(buffer, text.data(), 2, 0, 2);
    hb_buffer_set_script(buffer, script);
    hb_buffer_set_direction(buffer, backwards ? HB_DIRECTION_RTL : HB_DIRECTION_LTR);
    constexpr std::array<const char*, 2> shapers{"ot", nullptr};
    hb_shape_full(left.typeface->handle(), buffer, features.data(), features.size(), shapers.data());

    unsigned count = 0;
    const hb_glyph_info_t* glyphs = hb_buffer_get_glyph_infos(buffer, &count);
    if (count != 2 || glyphs[0].codepoint != left.glyph || glyphs[1].codepoint != right.glyph) return 0;
    const hb_glyph_position_t* places = hb_buffer_get_glyph_positions(buffer, nullptr);
    if (places[0].x_advance == 0) return 0;  // A mark
    return places[0].x_advance - places[0].x_offset + places[1].x_offset - left.advance;
}

}  // namespace

std::vector<cooked::KerningPair> find_kerning(const sdk::Context& context,
                                              std::span<const Character> characters) {
    const std::vector<Candidate> candidates = candidates_among(characters);
    std::vector<std::vector<cooked::KerningPair>> rows(candidates.size());
    context.spread(candidates.size(), [&](std::size_t row) {
        const Owned<hb_buffer_t> buffer(hb_buffer_create(), hb_buffer_destroy);
        const Candidate& left = candidates[row];
        for (const Candidate& right : candidates) {
            if (const hb_position_t units = kerning_between(left, right, buffer.get()); units != 0)
                rows[row].emplace_back(left.code_point, right.code_point, left.typeface->to_ems(units));
        }
    });
    std::vector<cooked::KerningPair> pairs;
    for (const auto& row : rows) pairs.insert(pairs.end(), row.begin(), row.end());
    return pairs;
}

}  // namespace kiln::processors::font
