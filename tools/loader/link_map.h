// A model of glibc's loader: which objects a process has, and what opening another would bring in.
// The real loader stops at the first name that it misses. This one goes on, and finds them all.
#pragma once

#include "elf/file.h"
#include "loader/system.h"

#include <memory>

namespace cudashim::loader {

constexpr int nobody = -1;

struct Object {
  elf::File file;
  Strings names;          // What it answers to without a search.
  int parent = nobody;    // Who asked for it.
  bool is_needed = false; // By DT_NEEDED, which passes RPATH on. dlopen does not.
  bool present = false;   // Loaded already, not just in the model.
};

struct Place {
  std::string folder;
  std::string source; // "LD_LIBRARY_PATH", "RUNPATH of libx.so".
};

struct Search {
  std::vector<Place> places;
  std::vector<elf::File> rejected; // Files of that name that the loader could not use.
  std::optional<elf::File> found;
  // The folder need not exist yet.
  bool includes(const std::string& folder) const;
};

struct Missing {
  std::string name;
  int requester;
  bool is_needed; // Otherwise it is the very name that was opened.
  Search search;
};

class LinkMap {
public:
  static constexpr int program = 0;
  static constexpr size_t most_objects = 10000; // Further ones are left out.

  LinkMap(const std::string& program_path, const std::string& library_path);
  // A library in the program's place, as `ld.so --list` has it.
  LinkMap(elf::File root, const std::string& library_path);

  // A name that one object misses may still be found for a later one, which has another run path.
  // The load fails all the same, so the search is repeated only on request.
  void search_again_for_missing() { search_again_ = true; }

  // The files that a name stands for, in place of a search. The first answers to the name, and is
  // the only one for a name that is opened. With no file, the name counts as missing, and its
  // `search` tells what would have been found.
  using Steering = std::map<std::string, Strings>;
  void steer(Steering steering) { steering_ = std::move(steering); }
  // The object whose request for `name` was steered, or nobody.
  int steered_for(const std::string& name) const;

  // Adds an object that is loaded already. Call it in load order.
  void add_present(const std::string& path);
  // As dlopen would. Returns the names that are not to be had, each once.
  // With `is_needed`, as if `caller` were linked to it.
  std::vector<Missing> open(const std::string& name, int caller, bool is_needed = false);
  // As the start of the program would, after LD_PRELOAD.
  std::vector<Missing> start(const Strings& preloads);
  // From now on `object` also answers to `name`, as it does behind an alias.
  void add_name(int object, const std::string& name);

  Search search(const std::string& name, int requester) const;
  // The same for an object that is not in the map.
  Search search(const std::string& name, const elf::File& file) const {
    return search(name, file, nobody);
  }
  Strings run_path(const elf::File& file) const;

  int find(const std::string& name) const;
  int find_file(const std::string& path) const;
  // The object that serves one of the DT_NEEDED names of `requester`.
  int provider(const std::string& name, int requester) const;
  // Paths from `object` up to the program.
  Strings chain(int object) const;
  // `object` and all that it needs, each after its own needs.
  std::vector<int> closure(int object) const;

  const std::vector<Object>& objects() const { return objects_; }
  const elf::File& file(int object) const { return objects_[object].file; }
  const Strings& library_path() const { return library_path_; }
  const System& system() const { return *system_; }

  std::string assumed_driver; // For a process on another machine: that driver's version.

private:
  // `requester` inherits the RPATH of `parent`, and of those that needed `parent`.
  Search search(const std::string& name, const elf::File& requester, int parent) const;
  std::string expand(std::string text, const elf::File& holder) const;
  int add(Object object);
  int add_found(elf::File file, int requester, bool is_needed);
  const Strings& subfolders_in(const std::string& folder) const;
  void request(const std::string& name, int requester, bool is_needed,
               std::vector<Missing>& missing);
  void follow_needs(size_t first, std::vector<Missing>& missing);

  std::vector<Object> objects_;
  Strings library_path_;
  std::shared_ptr<const System> system_;
  // The first object with a name, and with a device and inode.
  std::map<std::string, int, std::less<>> by_name_;
  std::map<std::pair<uint64_t, uint64_t>, int> by_file_;
  mutable std::map<std::string, Strings> subfolders_; // Those that exist, by folder.
  Steering steering_;
  std::map<std::string, int> steered_for_;
  bool search_again_ = false;
};

} // namespace cudashim::loader
