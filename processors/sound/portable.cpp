// Stands in for each part of libopus whose result depends on the CPU. The linker sends this plugin's
// uses of NAME to __wrap_NAME: CMakeLists.txt has the list.
#include <sleef.h>

#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker sets these names.
extern "C" {

// The C library's functions round differently with and without FMA. SLEEF's `cinz` ones never do.
double __wrap_cos(double x) {
    return Sleef_cinz_cosd1_u10purec(x);
}
double __wrap_exp(double x) {
    return Sleef_cinz_expd1_u10purec(x);
}
double __wrap_log(double x) {
    return Sleef_cinz_logd1_u10purec(x);
}
double __wrap_log10(double x) {
    return Sleef_cinz_log10d1_u10purec(x);
}
double __wrap_pow(double x, double y) {
    return Sleef_cinz_powd1_u10purec(x, y);
}
double __wrap_sin(double x) {
    return Sleef_cinz_sind1_u10purec(x);
}
void __wrap_sincos(double x, double* sine, double* cosine) {
    *sine = __wrap_sin(x);
    *cosine = __wrap_cos(x);
}

// The SSE2 search uses `rcpps` and `rsqrtps`, approximations on which Intel and AMD disagree.
float op_pvq_search_c(float* band, int* pulses, int pulse_count, int size, int arch);
float __wrap_op_pvq_search_sse2(float* band, int* pulses, int pulse_count, int size, int arch) {
    return op_pvq_search_c(band, pulses, pulse_count, size, arch);
}

// The baseline instruction set.
int __wrap_opus_select_arch() {
    return 0;
}

// The archive was compiled for programs, so it can only reach variables in its own module.
extern std::FILE* __real_stderr;
std::FILE* __wrap_stderr = __real_stderr;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
