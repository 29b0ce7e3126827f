# The folders follow a question's way through the tool. Each depends only on those before it.
add_library(cudashim_base STATIC base/files.cc base/process.cc base/strings.cc)
target_include_directories(cudashim_base PUBLIC . ../shim)
