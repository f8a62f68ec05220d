// The `banner` processor, built in two versions. Its output shows which plugin and library made it.
#include "motto.hpp"

#include <kiln/processor.hpp>

namespace {

struct Banner {
    static constexpr std::string_view name = "banner";
    static constexpr unsigned version = BANNER_VERSION;

    void build(kiln::sdk::BuildContext& context) const {
        context.write(context.output(), "banner " + std::to_string(version) + ", " + kiln::tests::motto());
    }
};

}  // namespace

KILN_PLUGIN(Banner)
