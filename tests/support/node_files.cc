#include "tests/support/node_files.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/io/json_writer.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

const std::string kCpus = "sys/devices/system/cpu";

// The kernel's hexadecimal mask of the online CPUs in one aligned group.
std::string mask_of_group(int cpu, int group_size, const CpuSet& online) {
  std::string mask;
  for (int word = (online.size() - 1) / 32; word >= 0; --word) {
    std::uint32_t bits = 0;
    for (int bit = 0; bit < 32; ++bit) {
      const int other = (word * 32) + bit;
      bits |= online.contains(other) && other / group_size == cpu / group_size ? 1U << bit : 0;
    }
    mask += fmt::format("{:08x}{}", bits, word > 0 ? "," : "\n");
  }
  return mask;
}

}  // namespace

std::string uid_of(const std::string& pod) {
  const std::string hash = fmt::format("{:016x}", fnv1a_64(pod));
  return fmt::format("{}-0000-4000-8000-0000{}", hash.substr(0, 8), hash.substr(8));
}

std::string id_of(const std::string& pod, const std::string& container) {
  return fmt::format("{0:016x}{0:016x}{0:016x}{0:016x}", fnv1a_64(pod + "/" + container));
}

NodeFiles::NodeFiles(int cpu_count) : online_(cpus(fmt::format("0-{}", cpu_count - 1))) {
  write_topology();
  set_epp(online_, "balance_power");
  write("proc/uptime", "86400.00 0.00\n");
  write("proc/sys/kernel/hostname", "worker\n");
  write("proc/sys/kernel/random/boot_id", "boot-1\n");
  write("var/lib/kubelet/config.yaml",
        "kind: KubeletConfiguration\ncpuManagerPolicy: static\nreservedSystemCPUs: \"0\"\n");
  write("sys/fs/cgroup/cgroup.controllers", "cpuset cpu\n");
  make_folder("sys/fs/cgroup/kubepods.slice");
  make_folder("var/log/pods");
  make_folder("var/log/containers");
  save_checkpoint();
}

void NodeFiles::write_topology() const {
  for (const char* list : {"online", "present", "possible"}) {
    write(fmt::format("{}/{}", kCpus, list), online_.str() + "\n");
  }
  for (const int cpu : online_) {
    const std::string folder = fmt::format("{}/cpu{}/topology/", kCpus, cpu);
    write(folder + "core_cpus", mask_of_group(cpu, 2, online_));
    write(folder + "package_cpus", mask_of_group(cpu, 4, online_));
    write(folder + "core_id", fmt::format("{}\n", cpu % 4 / 2));
    write(folder + "physical_package_id", fmt::format("{}\n", cpu / 4));
    write(fmt::format("sys/devices/system/node/node{}/cpumap", cpu / 4),
          mask_of_group(cpu, 4, online_));
    write(fmt::format("sys/devices/system/node/node{}/meminfo", cpu / 4),
          "Node 0 MemTotal: 4194304 kB\n");
    write(cpufreq(cpu, "scaling_governor"), "powersave\n");
  }
}

Arguments NodeFiles::flags() const {
  return {"--path.rootfs", root(), "--path.state", path("state")};
}

void NodeFiles::save_checkpoint() const {
  CpuSet shared = online_;
  JsonObject entries;
  for (const auto& [pod, held] : assigned_) {
    entries.object(uid_of(pod), JsonObject().text("app", held.str()));
    shared -= held;
  }
  must(replace_file(path("var/lib/kubelet/cpu_manager_state"),
                    JsonObject()
                        .text("policyName", "static")
                        .text("defaultCpuSet", shared.str())
                        .object("entries", entries)
                        .number("checksum", 0)
                        .str()));
}

void NodeFiles::assign(const std::string& pod, const CpuSet& cpus) {
  std::erase_if(assigned_, [&](const auto& other) { return other.second.intersects(cpus); });
  assigned_[pod] = cpus;
  save_checkpoint();
}

void NodeFiles::release(const std::string& pod) {
  assigned_.erase(pod);
  save_checkpoint();
}

void NodeFiles::name(const std::string& pod, const std::string& container,
                     const std::string& id) const {
  make_folder(fmt::format("var/log/pods/default_{}_{}/{}", pod, uid_of(pod), container));
  write(fmt::format("var/log/containers/{}_default_{}-{}.log", pod, container,
                    id.empty() ? id_of(pod, container) : id),
        "");
}

std::string NodeFiles::cgroup_of(const std::string& pod) {
  std::string uid = uid_of(pod);
  std::ranges::replace(uid, '-', '_');
  return fmt::format("sys/fs/cgroup/kubepods.slice/kubepods-pod{}.slice", uid);
}

void NodeFiles::add_cgroup(const std::string& folder, const CpuSet& cpus, bool has_tasks) const {
  write(folder + "/cpuset.cpus.effective", cpus.str() + "\n");
  write(folder + "/cgroup.events", fmt::format("populated {:d}\nfrozen 0\n", has_tasks));
}

void NodeFiles::start(const std::string& pod, const CpuSet& cpus) const {
  name(pod);
  add_cgroup(cgroup_of(pod), online_);
  add_cgroup(fmt::format("{}/cri-containerd-{}.scope", cgroup_of(pod), id_of(pod, "sandbox")),
             online_);
  add_cgroup(fmt::format("{}/cri-containerd-{}.scope", cgroup_of(pod), id_of(pod)), cpus);
}

void NodeFiles::pin(const std::string& pod, const CpuSet& cpus) {
  assign(pod, cpus);
  start(pod, cpus);
}

std::string NodeFiles::cpufreq(int cpu, std::string_view file) {
  return fmt::format("{}/cpu{}/cpufreq/{}", kCpus, cpu, file);
}

void NodeFiles::set_epp(const CpuSet& cpus, const std::string& value) const {
  for (const int cpu : cpus) {
    write(cpufreq(cpu), value + "\n");
  }
}

CpuSet NodeFiles::cpus_at(const std::string& value) const {
  CpuSet found;
  for (const int cpu : online_) {
    if (epp(cpu) == value) {
      found.add(cpu);
    }
  }
  return found;
}

}  // namespace cpuwarden::test
