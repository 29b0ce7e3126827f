#include "loader/link_map.h"

#include "base/files.h"

#include <algorithm>

namespace cudashim::loader {
namespace {

constexpr size_t most_objects = 10000;

Object object_from(elf::File file, int parent, bool is_needed) {
  Strings names{file.path};
  if (!file.soname.empty())
    names.push_back(file.soname);
  return {std::move(file), names, parent, is_needed};
}

} // namespace

LinkMap::LinkMap(const std::string& program_path, const std::string& library_path) {
  std::string real = real_path(program_path);
  objects_.push_back(object_from(elf::read(real.empty() ? program_path : real), nobody, false));
  std::string interpreter = file(program).interpreter;
  system_ = std::make_shared<System>(
      read_system(interpreter.empty() ? "/lib64/ld-linux-x86-64.so.2" : interpreter));
  std::string entries = library_path;
  std::replace(entries.begin(), entries.end(), ';', ':');
  for (const std::string& entry : split(entries, ':'))
    add_unique(library_path_, entry.empty() ? "." : expand(entry, file(program)));
}

void LinkMap::add_present(const std::string& path) {
  objects_[program].present = true;
  if (!contains(path, "/"))
    return; // The program and the vDSO have no path here.
  Object object = object_from(elf::read(absolute_path(path)), nobody, false);
  object.present = true;
  for (const Object& earlier : objects_) {
    for (const std::string& name : {object.file.soname, base_name(path)}) {
      if (object.is_needed || !has(earlier.file.needed, name) || find(name) != nobody)
        continue;
      object.parent = &earlier - objects_.data();
      object.is_needed = true;
      add_unique(object.names, name);
    }
  }
  objects_.push_back(std::move(object));
}

std::vector<Missing> LinkMap::open(const std::string& name, int caller) {
  std::vector<Missing> missing;
  size_t first = objects_.size();
  request(name, caller, false, missing);
  follow_needs(first, missing);
  return missing;
}

std::vector<Missing> LinkMap::start(const Strings& preloads) {
  std::vector<Missing> missing;
  add_present(file(program).interpreter);
  objects_[program].present = false;
  for (const std::string& preload : preloads)
    request(preload, program, true, missing);
  missing.clear(); // The loader only warns of these.
  follow_needs(program, missing);
  return missing;
}

void LinkMap::add_name(int object, const std::string& name) {
  add_unique(objects_[object].names, name);
}

void LinkMap::request(const std::string& name, int requester, bool is_needed,
                      std::vector<Missing>& missing) {
  bool given_up = std::any_of(missing.begin(), missing.end(),
                              [&name](const Missing& earlier) { return earlier.name == name; });
  if (given_up || find(name) != nobody || objects_.size() >= most_objects)
    return;
  Search result = search(name, requester);
  if (!result.found) {
    missing.push_back({name, requester, is_needed, std::move(result)});
    return;
  }
  int object = find_file(result.found->path);
  if (object == nobody) {
    object = static_cast<int>(objects_.size());
    objects_.push_back(object_from(std::move(*result.found), requester, is_needed));
  }
  add_name(object, name);
}

// Breadth first, as the loader goes: the first object to need a name decides where it is looked
// for.
void LinkMap::follow_needs(size_t first, std::vector<Missing>& missing) {
  for (size_t object = first; object < objects_.size(); ++object)
    for (const std::string& name : Strings(objects_[object].file.needed))
      request(name, static_cast<int>(object), true, missing);
}

int LinkMap::find(const std::string& name) const {
  for (const Object& object : objects_)
    if (has(object.names, name))
      return &object - objects_.data();
  return nobody;
}

int LinkMap::find_file(const std::string& path) const {
  if (int object = find(path); object != nobody)
    return object;
  // Comparing sonames first spares a stat of every object.
  std::string soname = elf::read(path).soname;
  for (const Object& object : objects_)
    if (object.file.soname == soname && same_file(object.file.path, path))
      return &object - objects_.data();
  return nobody;
}

Strings LinkMap::chain(int object) const {
  Strings paths;
  for (; object > program; object = objects_[object].parent)
    paths.push_back(file(object).path);
  paths.push_back(file(program).path);
  return paths;
}

std::vector<int> LinkMap::closure(int object) const {
  std::vector<int> order;
  std::vector<bool> seen(objects_.size());
  auto visit = [&](int next, auto& again) -> void {
    if (next == nobody || seen[next])
      return;
    seen[next] = true;
    for (const std::string& name : file(next).needed)
      again(find(name), again);
    order.push_back(next);
  };
  visit(object, visit);
  return order;
}

} // namespace cudashim::loader
