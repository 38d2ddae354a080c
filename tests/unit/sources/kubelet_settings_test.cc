// How the kubelet's settings are found, on made-up files in each distribution's layout.
#include <filesystem>

#include "agent/sources/kubelet_config/config.h"
#include "agent/sources/kubelet_config/config_decoder.h"
#include "agent/sources/kubelet_config/saved_settings.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

class KubeletLaunch : public testing::Test {
 protected:
  std::string config(const std::string& path, const std::string& fields) {
    return node.write(path, "kind: KubeletConfiguration\n" + fields);
  }
  void unit(const std::string& lines, const std::string& file = "kubelet.service") {
    node.write("etc/systemd/system/" + file, "[Service]\n" + lines + "\n");
  }
  Result<KubeletConfig> try_read(const ConfigOverrides& overrides = {}) {
    HostFiles files(HostPaths::under(node.root()));
    const auto settings = read_kubelet_settings(files, overrides);
    return settings ? decode_config(*settings) : propagate(settings);
  }
  KubeletConfig read(const ConfigOverrides& overrides = {}) { return must(try_read(overrides)); }
  std::string reserved(const ConfigOverrides& overrides = {}) {
    const Known<CpuSet> cpus = read(overrides).reserved_cpus;
    return cpus.is_known() ? cpus.value().str() : "unknown: " + cpus.note();
  }

  Scratch node;
};

TEST_F(KubeletLaunch, ACopyWithOnlyKubeadmsOrOpenShiftsFileIsComplete) {
  for (const char* path : {"var/lib/kubelet/config.yaml", "etc/kubernetes/kubelet.conf"}) {
    config(path, "reservedSystemCPUs: 3");
    EXPECT_EQ(reserved(), "3") << path;
    EXPECT_TRUE(read().cfs_quota.is(true)) << path;
    node.remove(path);
  }
  node.write("etc/kubernetes/kubelet.conf", "kind: Config\n");
  EXPECT_TRUE(mentions(reserved(), "unknown: no systemd unit"));
}

TEST_F(KubeletLaunch, AnotherDistributionsFileWithoutItsUnitSaysNothing) {
  config("var/lib/kubelet/config.yaml", "reservedSystemCPUs: 3");
  config("etc/kubernetes/kubelet-config.yaml", "reservedSystemCPUs: 4");
  EXPECT_TRUE(mentions(reserved(), "unknown"));
  EXPECT_EQ(reserved({.flags = "--config /etc/kubernetes/kubelet-config.yaml"}), "4");
}

TEST_F(KubeletLaunch, FlagsBeatDropInsWhichBeatTheFile) {
  config("c.yaml",
         "reservedSystemCPUs: '0'\ncpuManagerPolicyOptions: {strict-cpu-reservation: 'true'}");
  config("d/20.conf", "reservedSystemCPUs: '2'");
  config("d/10.conf",
         "reservedSystemCPUs: '1'\ncpuManagerPolicyOptions: {full-pcpus-only: 'true'}");
  config("d/30.conf.bak", "reservedSystemCPUs: '7'");
  unit("ExecStart=/usr/bin/kubelet --config /c.yaml");
  EXPECT_EQ(reserved(), "0");
  unit("ExecStart=/usr/bin/kubelet --config /c.yaml --config-dir=/d");
  EXPECT_EQ(reserved(), "2");
  EXPECT_EQ(read().reserved_cpus.note(), "/d/20.conf");
  EXPECT_TRUE(read().strict_reservation.is(true));
  config("d/40.conf", "cpuManagerPolicyOptions: {strict-cpu-reservation: null}");
  EXPECT_TRUE(read().strict_reservation.is(false));
  unit("ExecStart=/usr/bin/kubelet --reserved_cpus 3 --config /c.yaml --config-dir=/d");
  EXPECT_EQ(reserved(), "3");
}

TEST_F(KubeletLaunch, APathWithANulByteIsNotCutShort) {
  config("d/10.conf", "reservedSystemCPUs: '1'");
  config("d/deeper/20.conf", "reservedSystemCPUs: '2'");
  unit(std::string("ExecStart=/usr/bin/kubelet --config-dir=/d") + '\0' + "x");
  EXPECT_FALSE(read().reserved_cpus.is_known());
  EXPECT_TRUE(mentions(read().reserved_cpus.note(), "NUL byte"));
}

TEST_F(KubeletLaunch, AMapFlagReplacesTheFilesMapAndSumsAreRoundedOnce) {
  config("c.yaml",
         "kubeReserved: {cpu: 1.2}\nsystemReserved: {cpu: 700m}\ncpuManagerReconcilePeriod: 0s");
  EXPECT_TRUE(read({.flags = "--config=/c.yaml"}).reserved_count.is(2));
  EXPECT_TRUE(read({.flags = "--config=/c.yaml"}).reconcile_period.is(10s));
  const KubeletConfig flagged = read(
      {.flags =
           "--config=/c.yaml --kube-reserved=memory=2Gi,pid=100 "
           "--eviction-hard=memory.available<1Gi --reserved-memory 0:memory=1Gi;1:memory=2Gi"});
  EXPECT_TRUE(flagged.reserved_count.is(1));
  EXPECT_TRUE(flagged.unallocatable.is({{"memory", must(Quantity::parse("3Gi"))}}));
  EXPECT_EQ(flagged.reserved_memory.value().at(1).at("memory").binary(), "2Gi");
}

TEST_F(KubeletLaunch, VariablesAreExpandedAsSystemdDoes) {
  node.write("usr/lib/systemd/system/kubelet.service",
             "[Service]\nExecStart=/usr/bin/kubelet --reserved-cpus=7\n");
  unit(
      "EnvironmentFile=-/etc/default/kubelet\nEnvironment=\"EXTRA=--v 2 --reserved-cpus=1\" N=2\n"
      "# ExecStart=/usr/bin/kubelet --reserved-cpus=6\n"
      "ExecStart=\nExecStart=/usr/bin/kubelet --reserved-cpus=${N} \\\n  $EXTRA",
      "kubelet.service.d/10-own.conf");
  EXPECT_EQ(reserved(), "1");
  node.write("etc/default/kubelet", "EXTRA=\n");
  EXPECT_EQ(reserved(), "2");
  node.write("etc/default/kubelet", "# why\r\nEXTRA=\"--v 2 \\\n--reserved-cpus 3\"\r\n");
  EXPECT_EQ(reserved(), "3");
  EXPECT_EQ(read().reserved_cpus.note(), "/etc/default/kubelet");
}

TEST_F(KubeletLaunch, AnUnreadVariableHidesOnlyWhatItCouldChange) {
  config("c.yaml", "cpuManagerPolicy: static");
  unit(
      "EnvironmentFile=/etc/sizing.env\nExecStart=/usr/local/bin/kubenswrapper /usr/bin/kubelet "
      "--config=/c.yaml --system-reserved=cpu=${CPU}");
  EXPECT_TRUE(read().cpu_policy.is("static"));
  EXPECT_TRUE(mentions(read().reserved_count.note(), "/etc/sizing.env does not exist"));
  node.write("etc/sizing.env", "CPU=2500m");
  EXPECT_TRUE(read().reserved_count.is(3));
  unit("EnvironmentFile=/etc/other.env\nExecStart=/usr/bin/kubelet --config=/c.yaml $ARGS");
  EXPECT_FALSE(read().cpu_policy.is_known());
}

TEST_F(KubeletLaunch, AScriptMayAddAnyFlagAndAMaskedUnitStartsNothing) {
  unit("ExecStart=/opt/start-kubelet.sh");
  EXPECT_TRUE(mentions(reserved(), "may add flags; pass --kubelet.flags"));
  node.remove("etc/systemd/system/kubelet.service");
  node.write("usr/lib/systemd/system/kubelet.service",
             "[Service]\nExecStart=kubelet --reserved-cpus=7\n");
  EXPECT_EQ(reserved(), "7");
  std::filesystem::create_symlink("/dev/null", node.path("etc/systemd/system/kubelet.service"));
  EXPECT_TRUE(mentions(reserved(), "unknown"));
}

TEST_F(KubeletLaunch, RancherTakesKubeletArgAndKeepsNoToken) {
  unit(
      "Environment=K3S_TOKEN=hunter2\nExecStart=/usr/local/bin/k3s agent --token hunter2 "
      "--kubelet-arg cpu-cfs-quota=false",
      "k3s-agent.service");
  node.write("etc/rancher/k3s/config.yaml", "token: hunter2\nkubelet-arg: [reserved-cpus=0-1]");
  node.write("etc/rancher/k3s/config.yaml.d/1.yaml", "kubelet-arg+: cpu-manager-policy=static");
  EXPECT_EQ(reserved(), "0-1");
  EXPECT_TRUE(read().cpu_policy.is("static"));
  EXPECT_TRUE(read().cfs_quota.is(false));
  EXPECT_FALSE(format_saved_settings({.running = read().settings}).contains("hunter2"));

  node.write("etc/rancher/k3s/config.yaml", "token: [hunter2");
  EXPECT_TRUE(mentions(reserved(), "not valid YAML"));
  EXPECT_FALSE(format_saved_settings({.running = read().settings}).contains("hunter2"));
}

TEST_F(KubeletLaunch, K0sWritesItsConfigInOneOfTwoPlacesAndTakesExtraArguments) {
  unit("ExecStart=/usr/local/bin/k0s worker --data-dir=/data --token-file=/t", "k0sworker.service");
  config("data/kubelet-config.yaml", "reservedSystemCPUs: '1'");
  EXPECT_EQ(reserved(), "1");
  config("run/k0s/kubelet/config.yaml", "reservedSystemCPUs: '2'");
  EXPECT_EQ(reserved(), "2");
  unit(R"(ExecStart=/usr/local/bin/k0s worker "--kubelet-extra-args=--v=2 --reserved-cpus=3")",
       "k0sworker.service");
  EXPECT_EQ(reserved(), "3");
}

TEST_F(KubeletLaunch, TheLastOfARepeatedKeyCountsAndNoIsFalse) {
  config("var/lib/kubelet/config.yaml",
         "reservedSystemCPUs: '1'\ncpuCFSQuota: No\nreservedSystemCPUs: '2'");
  EXPECT_EQ(reserved(), "2");
  EXPECT_TRUE(read().cfs_quota.is(false));
}

TEST_F(KubeletLaunch, CommandsBeforeTheStartMayRemoveCheckpoints) {
  const auto removed = [&](const std::string& command) {
    unit("ExecStartPre=" + command + "\nExecStart=kubelet --root-dir=/data");
    const auto setting = read().settings.at("removedAtStart");
    return setting.value_or("unknown");
  };
  EXPECT_EQ(removed("-/bin/rm -f /data/cpu_manager_state"), "cpu_manager_state");
  EXPECT_EQ(removed("/bin/sh -c 'rm -f /data/*_state'"),
            "cpu_manager_state,dra_manager_state,memory_manager_state");
  EXPECT_EQ(removed("/bin/rm -f /data/*_state"), "");
  EXPECT_EQ(removed("/bin/rm -f /var/lib/kubelet/cpu_manager_state"), "");
  EXPECT_EQ(removed("/bin/mkdir -p /data"), "");
  EXPECT_EQ(removed("/opt/prepare"), "unknown");
  EXPECT_EQ(find_root_dir(HostPaths::under(node.root()), {}), "/data");
}

TEST_F(KubeletLaunch, ErrorsNameTheFileAndTheField) {
  const std::string path = config("my.yaml", "reservedSystemCPUs: 0..3");
  EXPECT_TRUE(
      mentions(error_of(try_read({.paths = {path}})), "my.yaml: reservedSystemCPUs: '0..3'"));
  EXPECT_TRUE(mentions(error_of(try_read({.paths = {path + "x"}})), "correct --kubelet.config"));
}

TEST(SavedKubeletSettings, OfVersion1OpenWhole) {
  const std::string sample = fixture("state/kubelet-v1.json");
  const SavedSettings saved = must(read_saved_settings(sample));
  EXPECT_TRUE(saved.running.at("reservedSystemCPUs").is("0-1"));
  EXPECT_FALSE(saved.running.at("systemReserved").is_known());
  EXPECT_EQ(format_saved_settings(saved), read_text(sample));
}

}  // namespace
}  // namespace cpuwarden::test
