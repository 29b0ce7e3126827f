#include "health/checks.h"

#include "base/files.h"
#include "health/health.h"

#include <deque>

namespace cudashim {
namespace {

using loader::LinkMap;

constexpr size_t deepest = 256;

std::string how_found(const LinkMap& map, const std::string& name, int requester, int object,
                      int first) {
  if (object < first || map.objects()[object].present)
    return "loaded already";
  if (contains(name, "/"))
    return "its path";
  loader::Search search = map.search(name, requester);
  return search.found && map.find_file(search.found->path) == object ? search.places.back().source
                                                                     : "loaded already";
}

} // namespace

Branch grow_tree(const LinkMap& map, const std::vector<loader::Missing>& missing,
                 const std::string& name, int root, int first) {
  if (map.objects().size() + missing.size() >= LinkMap::most_objects)
    throw BadRequest(
        phrase("{} needs more than the limit of {} libraries", name, LinkMap::most_objects));
  Branch tree{name};
  if (root == loader::nobody)
    return tree;
  tree.path = map.file(root).path;
  if (root != LinkMap::program)
    tree.found_by = how_found(map, name, LinkMap::program, root, first);

  struct Pending {
    Branch* branch;
    int object;
    size_t depth;
  };
  std::vector<bool> shown(map.objects().size());
  shown[root] = true;
  // Breadth first, as the loader goes.
  for (std::deque<Pending> queue{{&tree, root, 0}}; !queue.empty(); queue.pop_front()) {
    auto [branch, object, depth] = queue.front();
    if (depth > deepest)
      throw BadRequest(phrase("{} has dependencies deeper than the limit of {}", name, deepest));
    const elf::File& file = map.file(object);
    branch->below.reserve(file.needed.size()); // The queue points into it.
    for (const std::string& needed : file.needed) {
      int provider = map.provider(needed, object);
      auto is_this = [&, requester = object](const loader::Missing& one) {
        return one.requester == requester && one.name == needed;
      };
      if (provider == loader::nobody || ranges::any_of(missing, is_this)) {
        branch->below.push_back({needed, "", "", file.path});
      } else if (!shown[provider]) {
        // An earlier object that missed it must not be shown as having found it.
        if (provider >= first && map.objects()[provider].parent > object)
          continue;
        shown[provider] = true;
        branch->below.push_back({needed, map.file(provider).path,
                                 how_found(map, needed, object, provider, first), file.path});
        queue.push_back({&branch->below.back(), provider, depth + 1});
      }
    }
  }
  return tree;
}

std::string draw_tree(const Branch& branch, const std::string& indent) {
  static const bool utf8 = locale_is_utf8();
  std::string text = paint(branch.path.empty() ? Colour::red : Colour::bold, branch.name);
  if (branch.path.empty())
    text += "  " + paint(Colour::red, "missing");
  else if (branch.path != branch.name)
    text += "  " + printable(branch.path);
  if (!branch.found_by.empty() && branch.found_by != "its path")
    text += "  " + paint(Colour::faint, cat('(', branch.found_by, ')'));
  text += '\n';
  for (const Branch& next : branch.below) {
    bool last = &next == &branch.below.back();
    text += indent + (utf8 ? (last ? "└─ " : "├─ ") : (last ? "`- " : "|- "));
    text += draw_tree(next, indent + (last ? "   " : utf8 ? "│  " : "|  "));
  }
  return text;
}

} // namespace cudashim
