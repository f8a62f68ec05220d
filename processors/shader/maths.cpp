// The functions with which glslang and the optimiser fold constants, such as pow(0.5, 2.2).
//
// The C library picks its own by the processor's instruction set, and they differ in the last bit. The
// linker's --wrap puts these in their place: quadruple precision is computed with integers everywhere.
namespace kiln::processors::shader {

#if __LDBL_MANT_DIG__ == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

// <cmath> declares the quadruple functions only to some compilers.
#define KILN_UNARY(name)                                   \
    Quad quad_##name(Quad x) asm(#name "f128");            \
    double portable_##name(double x) asm("__wrap_" #name); \
    double portable_##name(double x) {                     \
        return static_cast<double>(quad_##name(x));        \
    }

#define KILN_BINARY(name)                                            \
    Quad quad_##name(Quad x, Quad y) asm(#name "f128");              \
    double portable_##name(double x, double y) asm("__wrap_" #name); \
    double portable_##name(double x, double y) {                     \
        return static_cast<double>(quad_##name(x, y));               \
    }

KILN_UNARY(acos)
KILN_UNARY(asin)
KILN_UNARY(atan)
KILN_UNARY(cos)
KILN_UNARY(exp)
KILN_UNARY(exp2)
KILN_UNARY(log)
KILN_UNARY(log2)
KILN_UNARY(sin)
KILN_UNARY(tan)
KILN_BINARY(atan2)
KILN_BINARY(pow)

}  // namespace kiln::processors::shader
