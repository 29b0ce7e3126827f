# Builds the command and the tests with ASan and UBSan, for scripts/sanitize. Code that is loaded
# into other programs cannot have them.
#
# The shim hides a crash of its helper from the job, and so from a test. Every report therefore goes
# to a file in reports/, where scripts/sanitize finds it.
add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

set(options "\"log_path=${PROJECT_BINARY_DIR}/reports/report:print_stacktrace=1\"")
file(CONFIGURE OUTPUT sanitizer_options.cc CONTENT "
extern \"C\" const char* __asan_default_options(void) { return ${options}; }
extern \"C\" const char* __ubsan_default_options(void) { return ${options}; }
")

add_library(sanitizers INTERFACE)
target_sources(sanitizers INTERFACE ${PROJECT_BINARY_DIR}/sanitizer_options.cc)
target_link_options(sanitizers INTERFACE -fsanitize=address,undefined -static-libasan -static-libubsan)
