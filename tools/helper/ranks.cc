// The first rank to make a finding's marker shows the finding. Markers lie in a folder that is
// named after the launcher's process on this host (torchrun, mpirun or its daemon, slurmstepd), so
// a later job never meets them, and they can be removed once that process is gone.
#include "base/files.h"
#include "helper/helper.h"

#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr int deepest = 64;
// For folders whose launcher cannot be looked up: another host's, container's or boot's.
constexpr time_t longest_life = 7 * 86400;

// One of these shows that a launcher set the rank. A shell loop that sets RANK outlives its jobs.
constexpr const char* job_variables[] = {"TORCHELASTIC_RUN_ID", "OMPI_MCA_ess_base_jobid",
                                         "PMIX_NAMESPACE", "PMI_SIZE", "SLURM_STEP_ID"};

std::string place_in_job(const Environment& environment) {
  std::string place = value_of(environment, "LOCAL_RANK");
  for (const char* name : rank_variables)
    place += ' ' + value_of(environment, name);
  for (const char* name : job_variables)
    place += ' ' + value_of(environment, name);
  return place;
}

// The nearest ancestor that is not part of this rank, or 0.
long launcher_of(long pid, const Environment& environment) {
  std::string place = place_in_job(environment);
  for (int depth = 0; depth < deepest && (pid = status_of(pid).parent) > 0; ++depth)
    if (place_in_job(environment_of(pid)) != place)
      return pid;
  return 0;
}

std::string read_link(const std::string& path) {
  std::error_code error;
  return std::filesystem::read_symlink(path, error);
}

// Within this, a pid and a start time name one process.
std::string pid_space() {
  return digest(cat(text_in("/proc/sys/kernel/random/boot_id", 64), host_name(),
                    read_link("/proc/self/ns/pid")));
}

std::string markers_root(const Environment& environment) {
  for (const std::string& base : temporary_folders(environment)) {
    std::string root = cat(base, "/cudashim-ranks-", geteuid());
    struct stat status;
    if ((mkdir(root.c_str(), 0700) == 0 || errno == EEXIST) && lstat(root.c_str(), &status) == 0 &&
        S_ISDIR(status.st_mode) && why_not_private(root).empty())
      return root;
  }
  return "";
}

void sweep(const std::string& root, const std::string& space) {
  for (const std::string& name : list_folder(root)) {
    std::string folder = cat(root, '/', name);
    Strings parts = split(name, '-');
    struct stat status;
    if (parts.size() == 3 && lstat(folder.c_str(), &status) == 0 &&
        (parts[0] == space ? status_of(parse_number(parts[1]).value_or(0)).start_time != parts[2]
                           : status.st_mtime + longest_life < time(nullptr)))
      remove_tree(folder);
  }
}

// "" if the ranks have nowhere to meet.
std::string markers_folder(long launcher, const Environment& environment) {
  std::string start = status_of(launcher).start_time;
  std::string root = start.empty() ? "" : markers_root(environment);
  if (root.empty())
    return "";
  std::string space = pid_space();
  std::string folder = cat(root, '/', space, '-', launcher, '-', start);
  if (mkdir(folder.c_str(), 0700) == 0)
    sweep(root, space);
  return folder;
}

// Who will read the record: one attempt of one job and, if stderr is a file, only that file.
std::string audience(long pid, long launcher, const Environment& environment) {
  std::string key = cat(value_of(environment, "SLURM_JOB_ID"), ' ',
                        value_of(environment, "TORCHELASTIC_RESTART_COUNT"), ' ',
                        dir_name(dir_name(value_of(environment, "TORCHELASTIC_ERROR_FILE"))));
  for (const char* name : job_variables)
    key += ' ' + value_of(environment, name);
  // With `cudashim run` around the launcher, all records go to its stderr.
  std::string session = value_of(environment, "CUDASHIM_SESSION");
  bool gathered =
      !session.empty() && session == value_of(environment_of(launcher), "CUDASHIM_SESSION");
  struct stat status;
  if (!gathered && stat(cat("/proc/", pid, "/fd/2").c_str(), &status) == 0 &&
      !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) && !S_ISCHR(status.st_mode))
    key += cat(' ', status.st_dev, ' ', status.st_ino);
  else if (!gathered && read_link(cat("/proc/", pid, "/fd/2")) == "/dev/null")
    key += " nobody";
  return key;
}

} // namespace

void share_among_ranks(Helper& helper) {
  const Settings& settings = helper.context.settings;
  const Environment& environment = helper.context.environment;
  Findings& findings = helper.answer.findings;
  auto is_shown = [&](const Finding& finding) { return finding.level <= settings.level; };
  auto is_set = [&](const char* name) { return environment.contains(name); };
  std::string rank = rank_in(environment);
  if (rank.empty() || settings.json || !settings.log_file.empty() ||
      settings.level >= Level::debug || ranges::none_of(findings, is_shown) ||
      ranges::none_of(job_variables, is_set))
    return;

  long pid = helper.pid;
  long launcher = launcher_of(pid, environment);
  std::string folder = markers_folder(launcher, environment);
  if (folder.empty())
    return;
  std::string readers = audience(pid, launcher, environment);
  for (Finding& finding : findings) {
    if (!is_shown(finding))
      continue;
    std::string marker = cat(folder, '/', digest(cat(readers, '\n', key_of(finding))));
    if (symlink(rank.c_str(), marker.c_str()) == 0)
      finding.rows.emplace_back(
          "rank", phrase("{} on {}; other ranks there do not repeat this", rank, host_name()));
    else if (std::string first = read_link(marker); !first.empty() && first != rank)
      finding.level = Level::debug;
  }
}

} // namespace cudashim
