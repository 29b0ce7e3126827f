// Finds the ranks that did not use the same files as the rest.
#include "catalog/families.h"
#include "report/report.h"

namespace cudashim::report {
namespace {

constexpr size_t most_groups = 16;
constexpr size_t most_files = 16;
constexpr size_t most_differences = 1000;

using Files = std::map<std::string, NumberSet>;

// Ranks with the same files, as a tree: a node has its parent's files and one more.
struct Node {
  size_t parent;
  const std::string* file;
  size_t ranks = 0;
};

std::vector<const std::string*> files_at(const std::vector<Node>& nodes, size_t node) {
  std::vector<const std::string*> files;
  for (; node != 0; node = nodes[node].parent)
    files.push_back(nodes[node].file);
  ranges::reverse(files);
  return files;
}

std::optional<Difference> compare(const std::string& library, const Files& files) {
  std::vector<Node> nodes(1);
  std::unordered_map<long, size_t> node_of_rank;
  for (const auto& [file, ranks] : files) {
    std::unordered_map<size_t, size_t> successors;
    for (long rank : ranks.numbers()) {
      size_t& node = node_of_rank[rank];
      auto [next, is_new] = successors.try_emplace(node, nodes.size());
      if (is_new)
        nodes.push_back({node, &file});
      node = next->second;
    }
  }
  std::vector<size_t> groups;
  for (const auto& [rank, node] : node_of_rank)
    if (nodes[node].ranks++ == 0)
      groups.push_back(node);
  ranges::sort(groups, [&nodes](size_t a, size_t b) {
    return std::tie(nodes[b].ranks, a) < std::tie(nodes[a].ranks, b);
  });

  // Unrelated Python modules share file names, and rank 0 often imports a few more than the rest.
  // So outside CUDA a difference is one file in place of another.
  auto usual = files_at(nodes, groups[0]);
  auto by_name = [](const std::string* a, const std::string* b) { return *a < *b; };
  auto only_more_or_fewer = [&](size_t node) {
    auto own = files_at(nodes, node);
    return std::includes(own.begin(), own.end(), usual.begin(), usual.end(), by_name) ||
           std::includes(usual.begin(), usual.end(), own.begin(), own.end(), by_name);
  };
  if (!family_of(library + ".so"))
    groups.erase(std::remove_if(groups.begin() + 1, groups.end(), only_more_or_fewer),
                 groups.end());
  if (groups.size() < 2)
    return std::nullopt;

  Difference difference{library};
  std::unordered_map<size_t, size_t> places;
  for (size_t node : groups) {
    places.emplace(node, places.size());
    if (difference.groups.size() == most_groups) {
      ++difference.groups_left_out;
      continue;
    }
    Strings& names = difference.groups.emplace_back().files;
    for (const std::string* file : files_at(nodes, node))
      if (names.size() <= most_files)
        names.push_back(names.size() < most_files ? *file : "...");
  }
  bool has_majority = nodes[groups[0]].ranks > nodes[groups[1]].ranks;
  for (const auto& [rank, node] : node_of_rank) {
    auto place = places.find(node);
    if (place != places.end() && place->second < most_groups)
      difference.groups[place->second].ranks.insert(rank);
    if (place != places.end() && place->second > 0 && has_majority)
      difference.odd_ranks.insert(rank);
  }
  return difference;
}

} // namespace

std::vector<Difference> find_differences(const Fold& fold) {
  std::vector<Difference> differences;
  for (bool cuda : {true, false})
    for (const auto& [library, files] : fold.libraries)
      if (files.size() > 1 && (family_of(library + ".so") != nullptr) == cuda &&
          differences.size() < most_differences)
        if (std::optional<Difference> difference = compare(library, files))
          differences.push_back(std::move(*difference));
  return differences;
}

} // namespace cudashim::report
