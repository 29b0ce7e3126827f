// XLA and Triton compile while a job runs. They test whether their tools exist
// instead of starting them, so no launch fails: these checks look where they would look.
#pragma once

#include "catalog/frameworks.h"
#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// The value of --xla_gpu_cuda_data_dir in XLA_FLAGS.
std::optional<std::string> xla_data_folder(const Environment& environment);

// `kind` has one of the two. `packages` is the folder that has that framework, or "".
Findings check_compiler(const FrameworkKind& kind, const std::string& packages,
                        Inventory& inventory);

// The CUDA release that ptxas, nvcc, nvlink or fatbinary names in its own text. It is not run.
Span release_of_tool(const std::string& path);

// The variable that names another copy of one of Triton's tools, such as TRITON_PTXAS_PATH.
std::string triton_variable(const std::string& tool);
// Has XLA look for its tools below `root`.
Fix add_data_flag(const std::string& root);

} // namespace cudashim
