// Checks a package of which nothing is known but its records and its files.
//
// Its parts are the binaries that use CUDA and that no other of its binaries is linked to. Parts
// whose paths differ only in their digits are builds to choose from, as cu12/ and cu13/ are, and
// the one that comes nearest to loading stands for them. Each part is opened after the framework
// that the package builds on, and gets any library of the packages that it requires.
//
// Only the package's Python code knows which parts it opens, and what it loads before. So a fault
// is a problem only if the package is meant for the GPU, and the fault hits its main part or most
// of its parts. Any other is a note.
#include "health/users.h"

#include "base/files.h"
#include "inventory/demands.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

bool is_frameworks_binary(const std::string& name) {
  return ranges::any_of(framework_kinds(), [&name](const FrameworkKind& kind) {
    return ranges::any_of(kind.binaries, [&name](const auto& it) { return base_name(it) == name; });
  });
}

class UserCheck {
public:
  UserCheck(CudaUser& user, const CheckedFramework* leader, const PackageList& installed,
            const Examiner& examiner)
      : user_(user), installed_(installed), examiner_(examiner),
        packages_(*examiner.context.packages),
        requirements_(packages_.requirements_of(user.package)), leader_(leader),
        is_for_gpu_(leader || declares_cuda(user.package, packages_)) {}

  std::set<std::string> run() {
    size_t plain = 0;
    for (const auto& [key, builds] : top_binaries(user_)) {
      if (ranges::none_of(builds, &Binary::uses_cuda))
        ++plain;
      else
        open_nearest(builds);
    }
    // A conda package declares what it needs, so there the rest are plug-ins for others to use.
    if (!is_for_gpu_ && user_.package.is_conda())
      return chosen_;
    for (Fault& fault : faults_)
      weigh(fault, is_for_gpu_ || plain == 0);
    for (const Binary& binary : user_.binaries)
      if (is_for_gpu_ && !binary.is_program && chosen_.contains(binary.path))
        check_names(binary);
    return chosen_;
  }

private:
  struct Fault {
    Finding finding;
    size_t parts = 0;
    bool hits_main_part = false;
  };

  const loader::LinkMap& start() {
    if (leader_ && leader_->needs.map)
      return *leader_->needs.map;
    return started_ ? *started_ : started_.emplace(examiner_.started(examiner_.python.path));
  }

  std::string preloaded(const std::string& name) {
    if (family_of(name) && !is_cuda_library(name))
      return ""; // A package can only have a stub of the driver.
    if (at_hand_.empty()) {
      PackageList near{user_.package};
      for (const Requirement& it : requirements_)
        if (const Package* other = installed_as(it.name, user_.package.is_conda(), installed_))
          near.push_back(*other);
      if (leader_)
        near.push_back(leader_->framework.package);
      for (const Package& package : near)
        for (const std::string& path : packages_.libraries_of(package))
          at_hand_.emplace(base_name(path), path);
    }
    if (auto found = at_hand_.find(name); found != at_hand_.end() && elf::read(found->second).ok())
      return found->second;
    bool knows_wheels = ranges::any_of(requirements_, [](const Requirement& it) {
      return it.name == "cuda-toolkit" || it.name == "cuda-pathfinder" ||
             it.name.starts_with("nvidia-cu");
    });
    return knows_wheels && family_of(name) ? wheel_copy(name, examiner_.python.packages) : "";
  }

  loader::Load load_of(const Binary& binary) {
    if (binary.is_program)
      return {examiner_.context.map_of(binary.path), "", loader::LinkMap::program,
              other_preloads(examiner_.context.environment)};
    return {start(), binary.path, loader::LinkMap::program, {}, binary.path};
  }

  void open_nearest(const Builds& builds) {
    if (ranges::all_of(builds,
                       [](const Binary* it) { return !it->named.empty() && !it->has_gpu_code; })) {
      for (const Binary* build : builds)
        chosen_.insert(build->path);
      return;
    }
    std::optional<std::pair<loader::Load, loader::Loaded>> nearest;
    std::pair<bool, size_t> least{true, SIZE_MAX};
    Strings files;
    for (const Binary* build : builds) {
      loader::Load load = load_of(*build);
      loader::Loaded loaded = make_with_help(
          load, [&](const std::string& name) { return build->is_program ? "" : preloaded(name); });
      std::pair distance{
          leader_ &&
              !cuda_of_sonames(build->needed).overlaps(leader_->framework.toolkits.whole_majors()),
          loaded.missing.size()};
      if (distance > least)
        continue;
      files.resize(distance < least ? 0 : files.size());
      least = distance;
      for (const Binary& binary : user_.binaries)
        if (loaded.map.find_file(binary.path) != loader::nobody)
          files.push_back(binary.path);
      nearest.emplace(std::move(load), std::move(loaded));
    }
    chosen_.insert(files.begin(), files.end());
    if (nearest)
      examine(nearest->first, nearest->second, builds);
  }

  void examine(const loader::Load& load, loader::Loaded& loaded, const Builds& builds) {
    ++parts_;
    for (const loader::Object& object : loaded.map.objects())
      if (object.file.soname.starts_with("lib") && is_cuda_library(object.file.soname))
        add_unique(user_.needs.used, object.file.path);
    std::erase_if(loaded.missing, [this](const loader::Missing& one) {
      return (leader_ && has(leader_->needs.missing, one.name)) ||
             (!is_cuda_library(one.name) && !is_frameworks_binary(one.name));
    });
    // Where several builds find their files, it is not known whose symbols count.
    if (builds.size() > 1 && loaded.missing.empty())
      return;
    bool is_main = is_main_part(builds[0]->path, user_.package);
    auto count = [&](Fault& fault) {
      ++fault.parts;
      fault.hits_main_part = fault.hits_main_part || is_main;
    };
    auto earlier = [this](const std::string& name) {
      return ranges::find_if(faults_, [&name](const Fault& it) { return it.finding.name == name; });
    };
    if (!loaded.missing.empty() && ranges::all_of(loaded.missing, [&](const loader::Missing& one) {
          return earlier(one.name) != faults_.end();
        })) {
      for (const loader::Missing& one : loaded.missing)
        count(*earlier(one.name));
      return;
    }
    Findings found = diagnose_load(examiner_, load, loaded);
    if (found.empty())
      found = suspects(load, loaded.map, *builds[0]);
    for (const Finding& finding : found) {
      auto known = earlier(finding.name);
      count(known == faults_.end() ? faults_.emplace_back(finding) : *known);
    }
  }

  // What will hurt although the part loads. The framework's own libraries were judged with it.
  Findings suspects(const loader::Load& load, const loader::LinkMap& map, const Binary& part) {
    auto is_cudas = [](const loader::Object& it) {
      return is_cuda_library(soname_as_shipped(it.file.soname));
    };
    if (std::none_of(map.objects().begin() + std::ssize(load.before.objects()), map.objects().end(),
                     is_cudas))
      return {};
    Findings found = examiner_.findings(subject::Loaded{map});
    std::erase_if(found, [this](const Finding& it) {
      return it.name == driver_soname ||
             (leader_ && ranges::count(leader_->needs.findings, it.name, &Finding::name) > 0);
    });
    if (auto finding = check_driver_age(map, user_.package.title(), cuda_of_sonames(part.needed)))
      found.push_back(*finding);
    return append(found, absent_parts(examiner_, part.path, map));
  }

  // A note for a main CUDA library that the binary names, if it would find no version that it
  // names.
  void check_names(const Binary& binary) {
    std::map<std::string, Strings> by_stem;
    for (const std::string& name : binary.named)
      if (has({"libcudart", "libcublas"}, stem_of(name)))
        by_stem[stem_of(name)].push_back(name);
    for (const auto& [stem, names] : by_stem) {
      loader::LinkMap map = start();
      map.open(binary.path, loader::LinkMap::program);
      int caller = map.find_file(binary.path);
      if (caller == loader::nobody || suffix_of(names.back()).empty() ||
          ranges::count(user_.needs.findings, names.back(), &Finding::name) > 0 ||
          ranges::any_of(names, [&](const std::string& name) {
            return map.find(name) != loader::nobody || map.search(name, caller).found ||
                   !preloaded(name).empty();
          }))
        continue;
      loader::Load load{map, names.back(), caller, {}, names.back()};
      loader::Loaded loaded = load.make();
      for (Finding& finding : diagnose_load(examiner_, load, loaded)) {
        finding.level = std::max(finding.level, Level::info);
        finding.matters = "only if the package opens the library by this name";
        user_.needs.findings.push_back(finding);
      }
    }
  }

  void weigh(Fault& fault, bool is_for_gpu) {
    Finding& finding = fault.finding;
    const Family* family = family_of(finding.name);
    bool is_needed = is_for_gpu && (fault.hits_main_part || fault.parts * 2 > parts_) &&
                     (!family || finding.cause.id == CauseId::other_package ||
                      !is_only_an_extra(*family, requirements_));
    // A back end for a library that the user has not installed, such as TensorRT.
    if (!is_needed && family && family->versioning == Versioning::own && finding.installed.empty())
      return;
    bool may_be_loaded = family && !user_.package.is_conda() &&
                         finding.event == Event::load_failed &&
                         !wheel_copy(finding.name, examiner_.python.packages).empty();
    if (!is_needed || may_be_loaded) {
      finding.level = std::max(finding.level, Level::info);
      finding.matters = may_be_loaded ? "only if nothing has loaded the library before this package"
                                      : "only if the job uses this part of the package";
    } else if (family && finding.event == Event::load_failed) {
      user_.needs.missing.push_back(finding.name);
    }
    user_.needs.findings.push_back(finding);
  }

  CudaUser& user_;
  const PackageList& installed_;
  const Examiner& examiner_;
  Packages& packages_;
  const std::vector<Requirement>& requirements_;
  const CheckedFramework* leader_;
  bool is_for_gpu_;
  std::optional<loader::LinkMap> started_;
  std::map<std::string, std::string> at_hand_; // Libraries by their file's name.
  std::set<std::string> chosen_;
  std::vector<Fault> faults_;
  size_t parts_ = 0;
};

} // namespace

std::set<std::string> check_loads(CudaUser& user, const CheckedFramework* leader,
                                  const PackageList& installed, const Examiner& examiner) {
  return UserCheck(user, leader, installed, examiner).run();
}

} // namespace cudashim
