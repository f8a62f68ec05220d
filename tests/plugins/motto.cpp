#include "motto.hpp"

const char* kiln::tests::motto() {
    return MOTTO;
}
