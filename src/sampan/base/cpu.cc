#include "sampan/base/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "sampan/base/flags.h"
#include "sampan/base/integers.h"

namespace sampan {
namespace {

// In CPUs, rounded up. A cgroup without a quota says "max" or -1.
int64_t quota_of(const std::filesystem::path& cgroup, int64_t unlimited) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {  // Version 2, else version 1.
    std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : unlimited;
}

}  // namespace

int available_cpus() {
  cpu_set_t affinity;
  int64_t cpus = sched_getaffinity(0, sizeof affinity, &affinity) == 0 ? CPU_COUNT(&affinity)
                                                                       : sysconf(_SC_NPROCESSORS_ONLN);

  // Each line is "id:controllers:path", and a quota anywhere along the path applies.
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path cgroup = "/sys/fs/cgroup/" + controllers;
    cpus = std::min(cpus, quota_of(cgroup, cpus));
    for (const auto& part : std::filesystem::path(path).relative_path())
      cpus = std::min(cpus, quota_of(cgroup /= part, cpus));
  }
  return static_cast<int>(std::max<int64_t>(cpus, 1));
}

int threads_for(int requested) {
  const Flag& flag = flags().paddle_num_threads;
  if (requested == 0 && flag.is_set()) requested = static_cast<int>(flag.integer());
  return requested > 0 ? std::min(requested, available_cpus()) : available_cpus();
}

int64_t l2_cache_size() {
  constexpr int64_t kTypical = int64_t{512} << 10;  // For a system that does not say.
  static const int64_t size = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return size > 0 ? size : kTypical;
}

#if defined(__x86_64__)
FlushDenormals::FlushDenormals() : saved_mode_(__builtin_ia32_stmxcsr()) {
  constexpr unsigned kFlushResultsAndOperands = 0x8040;
  __builtin_ia32_ldmxcsr(saved_mode_ | kFlushResultsAndOperands);
}

FlushDenormals::~FlushDenormals() { __builtin_ia32_ldmxcsr(saved_mode_); }
#else
FlushDenormals::FlushDenormals() = default;
FlushDenormals::~FlushDenormals() = default;
#endif

}  // namespace sampan
