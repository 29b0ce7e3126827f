// Finds the ranks that did not use the same files as the rest. Where processes have no rank, their
// hosts are compared in the same way. A "member" is such a rank or host.
#include "catalog/families.h"
#include "report/report.h"

namespace cudashim::report {
namespace {

constexpr size_t most_groups = 16;
constexpr size_t most_files = 16;
constexpr size_t most_differences = 1000;

using Files = std::map<UsedFile, NumberSet>;

// Keeps a size only where one path has several. Older logs have no sizes, which is no difference.
Files with_telling_sizes(const Files& files) {
  std::map<std::string_view, size_t> size_counts;
  for (const auto& [file, members] : files)
    size_counts[file.path] += file.size != absent;
  Files kept;
  for (const auto& [file, members] : files) {
    bool tells = size_counts[file.path] > 1;
    if (!tells || file.size != absent)
      for (NumberSet& all = kept[{file.path, tells ? file.size : absent}];
           long member : members.numbers())
        all.insert(member);
  }
  return kept;
}

// Members with the same files, as a tree: a node has its parent's files and one more.
struct Node {
  size_t parent;
  const UsedFile* file;
  size_t members = 0;
};

std::vector<const UsedFile*> files_at(const std::vector<Node>& nodes, size_t node) {
  std::vector<const UsedFile*> files;
  for (; node != 0; node = nodes[node].parent)
    files.push_back(nodes[node].file);
  ranges::reverse(files);
  return files;
}

std::optional<Difference> compare(const Fold& fold, const std::string& library, const Files& files,
                                  bool has_ranks) {
  std::vector<Node> nodes(1);
  std::unordered_map<long, size_t> node_of;
  for (const auto& [file, members] : files) {
    std::unordered_map<size_t, size_t> successors;
    for (long member : members.numbers()) {
      size_t& node = node_of[member];
      auto [next, is_new] = successors.try_emplace(node, nodes.size());
      if (is_new)
        nodes.push_back({node, &file});
      node = next->second;
    }
  }
  std::vector<size_t> groups;
  for (const auto& [member, node] : node_of)
    if (nodes[node].members++ == 0)
      groups.push_back(node);
  ranges::sort(groups, [&nodes](size_t a, size_t b) {
    return std::tie(nodes[b].members, a) < std::tie(nodes[a].members, b);
  });

  // Unrelated Python modules share file names, and rank 0 often imports a few more than the rest.
  // So outside CUDA a difference is one file in place of another.
  auto usual = files_at(nodes, groups[0]);
  auto by_name = [](const UsedFile* a, const UsedFile* b) { return *a < *b; };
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
    std::vector<UsedFile>& names = difference.groups.emplace_back().files;
    for (const UsedFile* file : files_at(nodes, node))
      if (names.size() <= most_files)
        names.push_back(names.size() < most_files ? *file : UsedFile{"..."});
  }
  bool has_majority = nodes[groups[0]].members > nodes[groups[1]].members;
  bool is_host_known = !has_ranks || !fold.ranks_repeat;
  NumberSet suspects;
  for (const auto& [member, node] : node_of) {
    auto place = places.find(node);
    if (place == places.end())
      continue;
    long host = has_ranks ? fold.host_of_rank.at(member) : member;
    if (place->second < most_groups) {
      if (is_host_known)
        difference.groups[place->second].hosts.insert(host);
      if (has_ranks)
        difference.groups[place->second].ranks.insert(member);
    }
    if (place->second > 0 && has_majority) {
      if (is_host_known)
        suspects.insert(host);
      if (has_ranks)
        difference.odd_ranks.insert(member);
    }
  }
  for (long host : suspects.numbers())
    if (!difference.groups[0].hosts.contains(host) && !fold.hosts[host].empty())
      difference.odd_hosts.insert(host);
  return difference;
}

} // namespace

std::vector<Difference> find_differences(const Fold& fold) {
  std::vector<Difference> differences;
  auto add = [&](bool has_ranks, bool cuda) {
    for (const auto& [library, files] : has_ranks ? fold.libraries : fold.libraries_by_host)
      if (files.size() > 1 && (family_of(library + ".so") != nullptr) == cuda &&
          differences.size() < most_differences &&
          ranges::find(differences, library, &Difference::library) == differences.end())
        if (std::optional<Difference> difference =
                compare(fold, library, with_telling_sizes(files), has_ranks))
          differences.push_back(std::move(*difference));
  };
  // Where a rank has been on several hosts, only the hosts can tell whose file a file was.
  add(!fold.ranks_repeat, true);
  add(fold.ranks_repeat, true);
  add(true, false);
  return differences;
}

} // namespace cudashim::report
