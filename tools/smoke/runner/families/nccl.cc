// NCCL with one rank, in a process that has nothing to do with the job's own ranks.
//
// With one rank, a plain all-reduce is only a copy. A sum that first multiplies by a number is not:
// for that, NCCL launches a kernel of its own.
#include "base/files.h"
#include "base/process.h"
#include "smoke/runner/families.h"

#include <cstdlib>
#include <netinet/in.h>
#include <pwd.h>
#include <unistd.h>

namespace cudashim::smoke {
namespace {

constexpr size_t count = 1024;

constexpr std::pair<const char*, const char*> own_settings[] = {
    // Even one rank talks to itself through sockets. Keep them on the loopback interface.
    {"NCCL_SOCKET_IFNAME", "=lo"},
    {"NCCL_SOCKET_FAMILY", "AF_INET"},
    {"NCCL_NET", "Socket"},
    {"NCCL_IB_DISABLE", "1"},
    {"NCCL_OOB_NET_ENABLE", "0"},
    // RAS would listen on a fixed port, which belongs to the job.
    {"NCCL_RAS_ENABLE", "0"},
    // NCCL finds plugins by itself, and they may open the cluster's network or write files.
    {"NCCL_NET_PLUGIN", "none"},
    {"NCCL_GIN_PLUGIN", "none"},
    {"NCCL_RMA_PLUGIN", "none"},
    {"NCCL_ENV_PLUGIN", "none"},
    {"NCCL_TUNER_PLUGIN", "none"},
    {"NCCL_PROFILER_PLUGIN", "none"},
    // These need services or rights that a container may lack, and one rank has no use for them.
    {"NCCL_MNNVL_ENABLE", "0"},
    {"NCCL_NVLS_ENABLE", "0"},
    {"NCCL_CUMEM_ENABLE", "0"},
    {"NCCL_CUMEM_HOST_ENABLE", "0"},
    {"NCCL_GDRCOPY_ENABLE", "0"},
    {"NCCL_COMM_BLOCKING", "1"},
    {"NCCL_DEBUG", "WARN"},
    {"NCCL_DEBUG_FILE", "/dev/null"},
    {"NCCL_CONF_FILE", "/dev/null"},
};

// NCCL also takes variables from these files, unless they are set already. Nothing turns off the
// first, and only newer releases let NCCL_CONF_FILE replace the second.
Strings settings_files() {
  Strings files{"/etc/nccl.conf"};
  if (const passwd* user = getpwuid(getuid()))
    files.push_back(cat(user->pw_dir, "/.nccl.conf"));
  return files;
}

void leave_the_job() {
  for (const auto& [name, value] : current_environment())
    if (name.starts_with("NCCL_"))
      unsetenv(name.c_str());
  for (const std::string& file : settings_files())
    for (const auto& [name, value] : parse_environment(split(text_in(file, 1 << 20), '\n'))) {
      // No value undoes this one.
      if (name == "NCCL_COMM_ID")
        throw NoKernel(phrase("{} sets NCCL_COMM_ID, so a run could take the job's address", file));
      if (name.starts_with("NCCL_") && name.ends_with("_DUMP_FILE"))
        setenv(name.c_str(), "/dev/null", 1);
    }
  for (const auto& [name, value] : own_settings)
    setenv(name, value, 1);
}

// Where a firewall drops packets on the loopback interface, NCCL would retry for minutes, and the
// gate would take that for a hang. So the runner first connects to a socket of its own.
void require_loopback() {
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  timeval patience{.tv_sec = 3};
  Fd server(socket(AF_INET, SOCK_STREAM, 0)), client(socket(AF_INET, SOCK_STREAM, 0));
  if (!server || !client || bind(server.get(), address, size) != 0 ||
      listen(server.get(), 1) != 0 || getsockname(server.get(), address, &size) != 0 ||
      setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
      connect(client.get(), address, size) != 0)
    throw NoKernel(phrase("NCCL loaded, but needs a connection on the loopback interface: {}",
                          error_text(errno == EINPROGRESS ? ETIMEDOUT : errno)));
}

// NCCL's last warning says much more than its status.
std::string describe(const Library& nccl, const char* function, int status) {
  auto* last_error = nccl.find(ncclGetLastError);
  const char* warning = last_error ? last_error(nullptr) : nullptr;
  return refusal(phrase("{} returned {}", function, status), warning ? trim(warning) : "").what();
}

// To start, NCCL needs sockets, shared memory, NVML and a topology in /sys that it understands.
// Releases report their lack with different statuses, but never as an error of CUDA.
Handle start_one_rank(const Library& nccl, const Gpu& gpu) {
  Handle communicator = nullptr;
  int status = nccl.get(ncclCommInitAll)(&communicator, 1, &gpu.device.id);
  if (status == 0)
    return communicator;
  std::string error = describe(nccl, ncclCommInitAll.name, status);
  if (status != ncclUnhandledCudaError)
    throw NoKernel(phrase("NCCL cannot start on this machine: {}", error));
  // The memory may be the host's, which NCCL pins.
  if (contains(error, "out of memory") || contains(error, "busy or unavailable"))
    throw Skipped(phrase("{} is busy or full: {}", gpu.device.name, error));
  throw CallFailed(error);
}

} // namespace

Checked run_nccl(const Target& target, const Gpu& gpu) {
  leave_the_job();
  Library nccl = target.load();
  if (!nccl.find(ncclRedOpCreatePreMulSum))
    throw NoKernel("this NCCL loaded, but has no ncclRedOpCreatePreMulSum; before 2.11, an "
                   "all-reduce of one rank runs no kernel");
  require_loopback();
  float factor = 3;
  Floats input = small_integers(count, 1), expected = input;
  for (float& value : expected)
    value *= factor;
  float* from = gpu.upload(input);
  float* to = gpu.output(count);

  Handle communicator = start_one_rank(nccl, gpu);
  int operation = 0;
  nccl.call(ncclRedOpCreatePreMulSum, &operation, &factor, ncclFloat32, ncclScalarHostImmediate,
            communicator);
  if (int status =
          nccl.get(ncclAllReduce)(from, to, count, ncclFloat32, operation, communicator, nullptr))
    throw CallFailed(describe(nccl, ncclAllReduce.name, status));
  // The communicator is not destroyed. That waits for NCCL's threads, and so could hang after a
  // right result. NCCL has already unlinked its file in /dev/shm.
  return {"a scaled all-reduce of one rank",
          compare(ncclAllReduce.name, gpu.download(to, count), expected)};
}

} // namespace cudashim::smoke
