// What can speak against a target that has the right functions: the process, the machine, or the
// name that was asked for. Each check returns an empty Judgement if it has no objection.
#pragma once

#include "compat/judge.h"
#include "inventory/builds.h"

namespace cudashim {

// What no rule can override, not even force:. Empty if there is nothing.
Message why_impossible(const loader::LinkMap& map, const RequiredSymbols& required,
                       const Library& target);
// Outside CUDA, nothing says which library an unversioned import is from. So one that `target`
// lacks is no objection if its dependencies have it, or another missing library. This drops those.
void drop_imports_from_others(const loader::LinkMap& before, Inventory& inventory,
                              const loader::Missing& missing, const Library& target,
                              RequiredSymbols& required);
// Whether `target` is the version that the program means by `wanted`, a name without a version.
Judgement judge_bare_name(const std::string& wanted, const BareName& meant, const Library& target);
// Whether the driver can load the GPU code that the program has brought itself.
Judgement judge_own_code(const RequiredSymbols& required, const Limits& limits);
// Whether `target`, and each part that it opens later, has code for the GPUs. `limits` is called
// only if one of them has GPU code.
Judgement judge_target_code(Inventory& inventory, const RequiredSymbols& required,
                            const Library& target, const std::function<Limits()>& limits);

// Whether the program's strings name an architecture that its own NVRTC takes and `target` not.
Judgement judge_architectures_named(const RequiredSymbols& required, const Library& target);
// The same for the GPU, which is what most programs compile for. `capability` is 0 if unknown.
Judgement judge_gpu_too_new(const RequiredSymbols& required, const Library& target, int capability);
// Whether a redirect would leave the process with an NVRTC that is newer than its nvJitLink.
Judgement judge_compiler_and_linker(const loader::LinkMap& map, Inventory& inventory,
                                    const RequiredSymbols& required, const Library& target);

// "7.5" for 75.
std::string capability_text(int capability);

// Some libraries share private data, and so must all be of one release: cuBLAS and cuBLASLt, the
// parts of cuDNN, and NVRTC and its builtins. Each of these is a group.
// Whether `target` goes with the libraries that the process has or is about to get.
Judgement judge_beside_loaded(const loader::LinkMap& map, Inventory& inventory,
                              const RequiredSymbols& required, const Library& target);
// False for a library that another one of its group calls, such as cuBLASLt or a part of cuDNN.
bool leads_its_group(const std::string& name);
// The parts that `library` opens by itself later on, each with the name that it will ask for.
std::vector<std::pair<std::string, Library>> late_parts_of(Inventory& inventory,
                                                           const Library& library);

} // namespace cudashim
