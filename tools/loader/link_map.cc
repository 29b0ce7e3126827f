#include "loader/link_map.h"

#include "base/arch.h"
#include "base/files.h"

#include <sys/stat.h>

namespace cudashim::loader {
namespace {

Object object_from(elf::File file, int parent, bool is_needed) {
  Strings names{file.path};
  if (!file.soname.empty())
    names.push_back(file.soname);
  return {std::move(file), names, parent, is_needed};
}

std::string interpreter_of(const elf::File& file) {
  return file.interpreter.empty() ? arch::interpreter : file.interpreter;
}

// The kernel tells the loader a program's path with its links resolved, and $ORIGIN comes from
// that.
elf::File read_program(const std::string& path) {
  std::string real = real_path(path);
  return elf::read(real.empty() ? path : real);
}

} // namespace

LinkMap::LinkMap(const std::string& program_path, const std::string& library_path)
    : LinkMap(read_program(program_path), library_path) {}

LinkMap::LinkMap(elf::File root, const std::string& library_path)
    : system_(std::make_shared<System>(read_system(interpreter_of(root)))) {
  add(object_from(std::move(root), nobody, false));
  std::string entries = library_path;
  ranges::replace(entries, ';', ':');
  for (const std::string& entry : split(entries, ':'))
    add_unique(library_path_, entry.empty() ? "." : expand(entry, file(program)));
}

int LinkMap::add(Object object) {
  int index = static_cast<int>(objects_.size());
  for (const std::string& name : object.names)
    by_name_.emplace(name, index);
  if (object.file.ok())
    by_file_.emplace(std::pair{object.file.device, object.file.inode}, index);
  objects_.push_back(std::move(object));
  return index;
}

void LinkMap::add_present(const std::string& path) {
  objects_[program].present = true;
  if (!contains(path, "/"))
    return; // The program and the vDSO have no path here.
  Object object = object_from(elf::read(absolute_path(path)), nobody, false);
  object.present = true;
  for (const std::string& name : {object.file.soname, base_name(path)}) {
    auto earlier = ranges::find_if(
        objects_, [&name](const Object& other) { return has(other.file.needed, name); });
    if (earlier == objects_.end() || find(name) != nobody)
      continue;
    object.parent = static_cast<int>(earlier - objects_.begin());
    object.is_needed = true;
    add_unique(object.names, name);
    break;
  }
  add(std::move(object));
}

std::vector<Missing> LinkMap::open(const std::string& name, int caller, bool is_needed) {
  std::vector<Missing> missing;
  size_t first = objects_.size();
  request(name, caller, is_needed, missing);
  follow_needs(first, missing);
  return missing;
}

std::vector<Missing> LinkMap::start(const Strings& preloads) {
  std::vector<Missing> missing;
  add_present(interpreter_of(file(program)));
  objects_[program].present = false;
  for (const std::string& preload : preloads)
    if (!preload.empty())
      request(preload, program, true, missing);
  missing.clear(); // The loader only warns of these.
  follow_needs(program, missing);
  return missing;
}

void LinkMap::add_name(int object, const std::string& name) {
  add_unique(objects_[object].names, name);
  int& first = by_name_.emplace(name, object).first->second;
  first = std::min(first, object);
}

void LinkMap::request(const std::string& name, int requester, bool is_needed,
                      std::vector<Missing>& missing) {
  bool given_up =
      ranges::any_of(missing, [&name](const Missing& earlier) { return earlier.name == name; });
  if ((given_up && !search_again_) || provider(name, requester) != nobody ||
      objects_.size() + missing.size() >= most_objects)
    return;
  auto steered = steering_.find(name);
  if (steered != steering_.end() && !steered->second.empty()) {
    steered_for_[name] = requester;
    for (const std::string& path : steered->second)
      if (is_needed || path == steered->second[0])
        add_name(add_found(elf::read(path), requester, is_needed), path);
    add_name(find(steered->second[0]), expand(name, file(requester)));
    return;
  }
  Search result = search(name, requester);
  if (result.found && steered == steering_.end())
    add_name(add_found(std::move(*result.found), requester, is_needed),
             expand(name, file(requester)));
  else if (!given_up)
    missing.push_back({name, requester, is_needed, std::move(result)});
}

int LinkMap::steered_for(const std::string& name) const {
  auto found = steered_for_.find(name);
  return found == steered_for_.end() ? nobody : found->second;
}

int LinkMap::add_found(elf::File file, int requester, bool is_needed) {
  auto known = by_file_.find({file.device, file.inode});
  return known != by_file_.end() ? known->second
                                 : add(object_from(std::move(file), requester, is_needed));
}

// Breadth first, as the loader goes: the first object to need a name decides where it is looked
// for.
void LinkMap::follow_needs(size_t first, std::vector<Missing>& missing) {
  for (size_t object = first; object < objects_.size(); ++object)
    for (const std::string& name : Strings(objects_[object].file.needed))
      request(name, static_cast<int>(object), true, missing);
}

int LinkMap::find(const std::string& name) const {
  auto found = by_name_.find(name);
  return found == by_name_.end() ? nobody : found->second;
}

int LinkMap::find_file(const std::string& path) const {
  if (int object = find(path); object != nobody)
    return object;
  struct stat status;
  auto found = stat(path.c_str(), &status) == 0 ? by_file_.find({status.st_dev, status.st_ino})
                                                : by_file_.end();
  return found == by_file_.end() ? nobody : found->second;
}

int LinkMap::provider(const std::string& name, int requester) const {
  return find(contains(name, "$") ? expand(name, file(requester)) : name);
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
      again(provider(name, next), again);
    order.push_back(next);
  };
  visit(object, visit);
  return order;
}

} // namespace cudashim::loader
