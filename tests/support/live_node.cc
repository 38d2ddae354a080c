#include "tests/support/live_node.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <thread>
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/support/must.h"

namespace cpuwarden::test {

std::string kernel_test_obstacle() {
  if (geteuid() != 0) {
    return "root";
  }
  if (!must(read_cpu_list("/sys/devices/system/cpu/online")).covers({0, kPinnedCpu})) {
    return "two CPUs";
  }
  return detect_cgroup_layout("/sys/fs/cgroup") ? "" : "a cgroup filesystem";
}

std::vector<std::string> cgroup_roots() {
  std::vector<std::string> roots = {"/sys/fs/cgroup"};
  if (const auto layout = detect_cgroup_layout(roots.front()); layout && !layout->unified.empty()) {
    roots.push_back(layout->unified);
  }
  return roots;
}

void move_to_cpu(int cpu, pid_t thread) {
  cpu_set_t mask{};
  CPU_SET(cpu, &mask);
  sched_setaffinity(thread, sizeof(mask), &mask);
}

LiveNode::LiveNode(const std::string& cgroup_root)
    : NodeFiles(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))),
      layout_(must(detect_cgroup_layout(cgroup_root))),
      unit_(root().substr(root().rfind('/') + 1)) {
  sched_getaffinity(0, sizeof(affinity_), &affinity_);
  make_cgroup(top());
  make_cgroup(top() + "/kubepods");
}

LiveNode::~LiveNode() {
  remove_cgroup(top());
  sched_setaffinity(0, sizeof(affinity_), &affinity_);
}

Arguments LiveNode::flags() const {
  return NodeFiles::flags() + Arguments{"--path.cgroupfs", layout_.root, "--bpf", "required"};
}

std::string LiveNode::pod_folder(const std::string& pod) const {
  return top() + "/kubepods/pod" + uid_of(pod);
}

void LiveNode::make_cgroup(const std::string& folder) const {
  must(make_folders(folder));
  if (layout_.v1) {  // a v1 cpuset starts empty and takes no task
    const std::string parent = folder.substr(0, folder.rfind('/'));
    for (const char* file : {"/cpuset.cpus", "/cpuset.mems"}) {
      write_text(folder + file, read_text(parent + file));
    }
  }
}

void LiveNode::remove_cgroup(const std::string& folder) const {
  for (const auto& child :
       list_folder(folder, Listing::kFolders).value_or(std::vector<FolderEntry>{})) {
    remove_cgroup(folder + "/" + child.name);
  }
  eventually([&] { return rmdir(folder.c_str()) == 0 || errno != EBUSY; }, 10s);
}

std::string LiveNode::add_container(const std::string& pod, const std::string& instance) const {
  name(pod, "app", id_of(pod, instance));
  if (!exists(pod_folder(pod))) {
    make_cgroup(pod_folder(pod));
  }
  std::string folder = pod_folder(pod) + "/" + id_of(pod, instance);
  make_cgroup(folder);
  return folder;
}

Worker::Worker(const std::string& cgroup, int cpu, const char* name,
               const std::function<void()>& work)
    : pid_(fork()) {
  if (pid_ < 0) {
    throw std::runtime_error("cannot fork");
  }
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, name);
    std::ignore = raise(SIGSTOP);
    work();
    _exit(0);
  }
  waitpid(pid_, nullptr, WUNTRACED);
  write_text(cgroup + "/cgroup.procs", std::to_string(pid_));
  move_to_cpu(cpu, pid_);  // after the move to the cgroup, which resets the affinity
  run_time_outside_ = run_time();
  run_delay_outside_ = run_delay();
  kill(pid_, SIGCONT);
}

Worker::~Worker() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Worker::pause() const {
  kill(pid_, SIGSTOP);
  waitpid(pid_, nullptr, WUNTRACED);
}

void Worker::end() const {
  kill(pid_, SIGKILL);
  siginfo_t ended{};
  waitid(P_PID, pid_, &ended, WEXITED | WNOWAIT);
}

Duration Worker::run_time() const { return run_time_of(pid_) - run_time_outside_; }

Duration run_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(process, &clock);
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Duration Worker::run_delay() const {
  const std::string fields = read_text(fmt::format("/proc/{}/schedstat", pid_));
  return Duration(parse_number<std::int64_t>(words(fields).at(1)).value_or(0)) - run_delay_outside_;
}

void work_for(Duration time) {
  const auto used = [] {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
  };
  for (const Duration end = used() + time; used() < end;) {
  }
}

void use_both_cpus() {
  cpu_set_t both{};
  CPU_SET(0, &both);
  CPU_SET(1, &both);
  sched_setaffinity(0, sizeof(both), &both);
}

void in_threads(unsigned count, const std::function<void(unsigned)>& work) {
  for (unsigned i = 1; i < count; ++i) {
    std::thread(work, i).detach();
  }
  work(0);
}

Arguments in_container(const std::string& container, int cpu) {
  return {"sh", "-c", fmt::format(R"(echo $$ >"$0/cgroup.procs" && exec taskset -c {} "$@")", cpu),
          container};
}

void spin() {
  while (true) {
    spin_for(1s);
  }
}

void spin_for(Duration time) {
  const Instant end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
  }
}

}  // namespace cpuwarden::test
