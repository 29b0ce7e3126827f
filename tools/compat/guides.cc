// The loader maps a file's needs breadth first, and that order decides which definition of a symbol
// wins. So the missing library cannot simply be loaded first: it would be bound alone. It must be
// mapped in its own turn, as part of the one load.
//
// A guide does that. It is a library without code, which stands just before one file in the
// loader's list. It has the same needs in the same order, and the same run path, but gives a path
// for each name that is redirected. The loader works through the guide first, and then finds that
// the file's needs are all there. Every file on the way to a redirected name gets one. For
// ext -> (a, b) and b -> (missing, c):
//
//   guide of ext: ext, a, guide of b, b          guide of b: /somewhere/missing
//
// At a program's start, LD_PRELOAD takes the place of the first guide.
#include "compat/guides.h"

#include "base/files.h"
#include "compat/alias.h"

#include <set>

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Load;
using loader::nobody;

// A guide's soname is also the one symbol that it defines, and no other guide has it.
Alias make_guide(const Strings& needed, const std::string& run_path = "", bool is_runpath = false) {
  std::string mark =
      "cudashim_guide_" + digest(cat(join(needed, "\n"), '\n', run_path, is_runpath ? "1" : "0"));
  return {.soname = mark,
          .versions = {elf::guide_mark},
          .functions = {{AliasFunction::Kind::mark, mark, elf::guide_mark}},
          .needed = needed,
          .run_path = run_path,
          .is_runpath = is_runpath};
}

LinkMap::Steering steering_of(const Plan& plan) {
  LinkMap::Steering steering;
  for (const Step& step : plan.steps) {
    Strings& files = steering[step.decision >= 0        ? plan.decisions[step.decision].missing.name
                              : step.alias_name.empty() ? step.library.soname
                                                        : step.alias_name];
    // The target is listed too. As only the alias's need, it would be mapped a round too late.
    files = {step.library.path()};
    if (!step.alias_name.empty())
      files.insert(files.begin(), step.alias_path);
  }
  return steering;
}

Strings late_parts_in(const Plan& plan) {
  Strings paths;
  for (const Step& step : plan.steps)
    if (step.keep)
      paths.push_back(step.load_path());
  return paths;
}

// The process after the load and the late parts. This also steers each name that the plan found but
// the loader would miss, because in its order the first file to need the name has no way to it.
LinkMap follow_plan(const Load& load, const Plan& plan, LinkMap::Steering& steering) {
  for (;;) {
    auto [map, missing] = load.make(steering);
    map.steer(steering);
    for (const std::string& path : late_parts_in(plan))
      append(missing, map.open(path, LinkMap::program));
    size_t known = steering.size();
    for (const loader::Missing& one : missing)
      if (int object = plan.map.find(one.name); object != nobody)
        steering.emplace(one.name, Strings{plan.map.file(object).path});
    if (steering.size() == known)
      return map;
  }
}

// What the loader is to map for one file.
struct Needs {
  Strings files; // Up to the last that it would not get right by itself.
  // Those that have no soname. The loader learns their names when a search ends at the same file.
  Strings nameless;
};

class GuideWriter {
public:
  GuideWriter(const Load& load, const Plan& plan, Cache& cache)
      : steering_(steering_of(plan)), map_(follow_plan(load, plan, steering_)), load_(load),
        late_parts_(late_parts_in(plan)), cache_(cache) {}

  // The loader maps the preloads, and then the needs of the program and of each preload in turn.
  Guidance for_start() {
    auto [files, nameless] = needs_of(LinkMap::program);
    Strings later;
    for (const std::string& name : load_.preloads) {
      Needs needs = map_.find(name) != nobody ? needs_of(map_.find(name)) : Needs{};
      append(later, needs.files);
      append(nameless, needs.nameless);
    }
    if (!later.empty())
      append(append(files, map_.file(LinkMap::program).needed), later);
    // No guide can stand before the program.
    Directions directions;
    for (const std::string& path : nameless)
      directions.library_path.push_back(checked(cache_.folder_with_link(path)));
    for (const std::string& file : append(files, way_to_late_parts()))
      add_unique(directions.preloads, plain(file));
    return conclude(directions);
  }

  // The first guide is opened by itself, and so names its own file too.
  Guidance for_dlopen() {
    int root = map_.provider(load_.name, load_.caller);
    if (root == nobody)
      return {.obstacle = phrase("cudashim cannot read {}", load_.name)};
    Directions directions{.keep = late_parts_};
    bool is_steered = map_.steered_for(load_.name) != nobody;
    if (is_steered)
      directions.use = map_.file(root).path;
    Needs needs = needs_of(root);
    if (append(needs.files, way_to_late_parts()).empty())
      return is_steered ? conclude(directions) : Guidance{.obstacle = why_nothing_is_to_load()};
    if (is_in_a_cycle(root))
      return {.obstacle = phrase("{} is needed by one of its own dependencies, so their "
                                 "constructors would run in another order",
                                 base_name(load_.name))};
    // The loader keeps the path as it is first given.
    bool is_path = !is_steered && contains(load_.given, "/") && !contains(load_.given, "$");
    Strings files = searches_for(needs.nameless);
    files.push_back(is_path ? load_.given : map_.file(root).path);
    Alias guide = guide_of(root, append(files, needs.files));
    directions.guide = store(guide);
    directions.mark = guide.soname;
    return conclude(directions);
  }

private:
  // What is not redirected goes by name, so that the loader decides on it and not the model.
  Needs needs_of(int object) {
    Needs needs;
    size_t length = 0;
    auto add = [&](int file, const std::string& name) {
      if (is_brought_by(object, file) && add_guides_of(file, needs.files))
        length = needs.files.size() + 1;
      needs.files.push_back(name);
    };
    for (const std::string& name : map_.file(object).needed) {
      auto steered = steering_.find(name);
      if (steered == steering_.end() || map_.steered_for(name) != object) {
        if (int file = map_.provider(name, object); file != nobody)
          add(file, contains(name, "$") ? map_.file(file).path : name);
        continue;
      }
      for (const std::string& path : steered->second)
        add(map_.find(path), path);
      length = needs.files.size();
      if (const std::string& path = steered->second[0];
          elf::read(path).soname != name && base_name(path) == name)
        needs.nameless.push_back(path);
    }
    needs.files.resize(length);
    return needs;
  }

  // Before glibc 2.23, a library that may not be unloaded stays after its load has failed.
  std::string why_nothing_is_to_load() const {
    for (const loader::Object& object : load_.before.objects())
      for (const std::string& name : object.file.needed)
        if (steering_.contains(name) && load_.before.find(name) == nobody)
          return phrase("this glibc has kept {} half loaded", object.file.path);
    return "cudashim cannot tell which library needs it";
  }

  // For each file, a guide that does nothing but find it by its name.
  Strings searches_for(const Strings& paths) {
    Strings guides;
    for (const std::string& path : paths)
      guides.push_back(store(make_guide({base_name(path)}, without_colon(dir_name(path)))));
    return guides;
  }

  // Adds what must stand before `object` in a list. False if nothing must.
  bool add_guides_of(int object, Strings& list) {
    Needs needs = needs_of(object);
    if (!needs.files.empty())
      append(append(list, {store(guide_of(object, needs.files))}), searches_for(needs.nameless));
    return !needs.files.empty();
  }

  // Late parts come with the load, because a constructor may already open one. They must be mapped
  // last, so they hang on a chain of guides that is longer than any chain of the load itself.
  Strings way_to_late_parts() {
    Strings files;
    for (const std::string& path : late_parts_) {
      if (int object = map_.find_file(path); is_brought_by(LinkMap::program, object))
        add_guides_of(object, files);
      files.push_back(path);
    }
    size_t depth = 0;
    for (int object = std::ssize(load_.before.objects()); object < std::ssize(map_.objects());
         ++object)
      depth = std::max(depth, map_.chain(object).size());
    for (size_t link = 0; link < depth && !files.empty(); ++link)
      files = {store(make_guide(files))};
    return files;
  }

  // True once for each file.
  bool is_brought_by(int object, int file) {
    return file >= std::ssize(load_.before.objects()) && map_.objects()[file].parent == object &&
           seen_.insert(file).second;
  }

  // The loader runs the constructors of the file that is opened last of all, even if one of its
  // dependencies needs it in turn. Behind a guide it would not.
  bool is_in_a_cycle(int root) const {
    for (int object : map_.closure(root))
      for (const std::string& name : map_.file(object).needed)
        if (object != root && map_.provider(name, object) == root)
          return true;
    return false;
  }

  Alias guide_of(int object, const Strings& needs) {
    const elf::File& file = map_.file(object);
    Strings folders = map_.run_path(file);
    for (std::string& folder : folders)
      folder = without_colon(folder);
    return make_guide(needs, join(folders, ":"), file.runpath.has_value());
  }

  std::string without_colon(const std::string& folder) {
    return contains(folder, ":") ? plain(folder) : folder;
  }
  std::string plain(const std::string& path) { return checked(cache_.plain_path_to(path)); }
  std::string store(const Alias& guide) { return checked(cache_.store_guide(write_alias(guide))); }
  std::string checked(const std::string& path) {
    failed_ = failed_ || path.empty();
    return path;
  }
  Guidance conclude(const Directions& directions) const {
    return {directions,
            failed_ ? "the files that lead the loader to it cannot be written to any cache folder"
                    : ""};
  }

  LinkMap::Steering steering_;
  LinkMap map_;
  const Load& load_;
  Strings late_parts_;
  Cache& cache_;
  std::set<int> seen_;
  bool failed_ = false;
};

} // namespace

Guidance write_guides(const Load& load, const Plan& plan, Cache& cache) {
  GuideWriter writer(load, plan, cache);
  return load.at_start() ? writer.for_start() : writer.for_dlopen();
}

} // namespace cudashim
