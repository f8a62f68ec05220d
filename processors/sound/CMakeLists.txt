pkg_check_modules(sound_libraries REQUIRED IMPORTED_TARGET libebur128 ogg sleef sndfile soxr vorbis)
find_library(OPUS_ARCHIVE libopus.a REQUIRED)

kiln_processor(sound
  container.cpp encoder.cpp loudness.cpp mixer.cpp portable.cpp resampler.cpp sound.cpp source.cpp vorbis.cpp)
target_link_libraries(kiln_sound PRIVATE ${OPUS_ARCHIVE} PkgConfig::sound_libraries)

# libopus is linked statically so that portable.cpp can replace these.
set(replaced cos exp log log10 pow sin sincos op_pvq_search_sse2 opus_select_arch stderr)
list(TRANSFORM replaced PREPEND LINKER:--wrap=)
target_link_options(kiln_sound PRIVATE ${replaced} LINKER:--exclude-libs=libopus.a)
