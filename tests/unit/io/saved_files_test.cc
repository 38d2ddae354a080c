// Each file that people write, as their editors and shells save it.
#include "agent/base/text.h"
#include "agent/daemon/ignore_format.h"
#include "agent/io/documents.h"
#include "agent/kube/connection.h"
#include "agent/kube/saved_objects.h"
#include "agent/sources/kubelet_config/config.h"
#include "agent/sources/kubelet_config/config_decoder.h"
#include "agent/sources/objects/saved_view.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

struct SavedFile {
  const char* name;
  std::string clean;
  std::string anchored;
  std::string meaning;
  // What the product makes of it, or its error.
  std::string (*read)(const std::string& path);
};

std::string read_objects(const std::string& path) {
  const ObjectView view = read_saved_view({path}, "worker");
  return view.pods.state != SourceState::kOk
             ? view.pods.detail
             : view.objects.pods.at("u").containers.at(0).limits.at("cpu").decimal();
}

std::string read_connection(const std::string& path) {
  const auto connection = read_kubeconfig(path);
  return connection ? connection->server + " " + connection->token.data : error_of(connection);
}

std::string read_reservation(const std::string& path) {
  HostFiles files(HostPaths::under(path + ".none"));
  const auto settings = read_kubelet_settings(files, {.paths = {path}});
  const auto config = settings ? decode_config(*settings) : propagate(settings);
  return config ? fmt::format("{} {}", config->cpu_policy.value(), config->reserved_count.value())
                : error_of(config);
}

std::string read_rules(const std::string& path) {
  const auto rules = parse_ignore_rules(read_text(path));
  return rules ? fmt::format("{} {}", rules->size(), rules->at(1).silence.reason) : error_of(rules);
}

const std::vector<SavedFile> kSavedFiles = {
    {"Objects", R"(apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: worker}}
- apiVersion: v1
  kind: Pod
  metadata: {name: a, uid: u}
  spec:
    nodeName: worker
    containers:
    - resources:
        limits:
          cpu: 1.5
)",
     R"(apiVersion: &v v1
kind: List
items:
- &node {apiVersion: *v, kind: Node, metadata: {name: &n worker}}
- {<<: *node, kind: Pod, metadata: {name: a, uid: u},
   spec: {nodeName: *n, containers: [{resources: {requests: &r {cpu: 1.5}, limits: *r}}]}}
)",
     "1500m", read_objects},
    {"Kubeconfig", R"(current-context: a
contexts:
- {name: a, context: {cluster: a, user: a}}
clusters:
- name: a
  cluster:
    server: https://api.example
users:
- name: a
  user:
    token: >-
      secret
)",
     R"(current-context: &a a
contexts: [{name: *a, context: {cluster: *a, user: *a}}]
clusters: [&c {name: b, cluster: {server: "https://api.example"}}, {<<: *c, name: *a}]
users: [{name: *a, user: {token: secret}}]
)",
     "https://api.example secret", read_connection},
    {"KubeletConfig", R"(kind: KubeletConfiguration
cpuManagerPolicy: static
kubeReserved:
  cpu: 600m
systemReserved:
  cpu: 600m
)",
     "kind: KubeletConfiguration\ncpuManagerPolicy: static\n"
     "kubeReserved: &r {cpu: 600m}\nsystemReserved: *r\n",
     "static 2", read_reservation},
    {"IgnoreFile", R"(version: 1
ignore:
- {kind: epp_drift, reason: planned, expires: 2100-01-31}
- kind: core_leaked
  reason: planned
  expires: 2100-01-31
)",
     "version: 1\nignore:\n- &r {kind: epp_drift, reason: planned, expires: 2100-01-31}\n"
     "- {<<: *r, kind: core_leaked}\n",
     "2 planned", read_rules}};

std::string with_line_ends(std::string_view text, std::string_view end) {
  return join(split(text, '\n'), end);
}

std::string as_powershell_saves(std::string_view text) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : with_line_ends(text, "\r\n")) {
    bytes += std::string{letter, '\0'};
  }
  return bytes;
}

class AsPeopleSaveIt : public testing::TestWithParam<SavedFile> {
 protected:
  [[nodiscard]] std::string outcome(const std::string& text) const {
    return GetParam().read(folder.write("file", text));
  }

  Scratch folder;
  std::string clean = GetParam().clean;
  std::string json = must(parse_documents(clean)).at(0).root().dump();
};

TEST_P(AsPeopleSaveIt, MeansWhatTheCleanOneDoes) {
  for (const std::string& text : {clean, GetParam().anchored, json}) {
    for (const std::string& saved :
         {text, "\uFEFF" + text, with_line_ends(text, "\r\n"),
          "\uFEFF" + with_line_ends(text, "\r\n"), as_powershell_saves(text),
          std::string(trim(text)), "# caf\u00E9\n\n" + text + "\n# end",
          "---\n---\n# none\n---\n" + text + "\n---\n", "%YAML 1.1\n---\n" + text + "\n...\n"}) {
      EXPECT_EQ(outcome(saved), GetParam().meaning) << saved;
    }
  }
  EXPECT_EQ(outcome("// why\n" + json + " /* end */"), GetParam().meaning);
}

TEST_P(AsPeopleSaveIt, OrIsRefusedWithTheCause) {
  EXPECT_TRUE(mentions(outcome(clean + "more:\n\tby: tab\n"), "not tabs"));
  // The kubelet itself takes a repeated key.
  const bool is_kubelets = GetParam().read == read_reservation;
  EXPECT_TRUE(mentions(outcome(clean + clean), is_kubelets ? GetParam().meaning : "twice"));
  EXPECT_TRUE(mentions(outcome(clean + "more: *nowhere\n"), "anchor"));
  EXPECT_TRUE(mentions(outcome(as_powershell_saves(clean) + "x"), "damaged UTF-16"));
  EXPECT_TRUE(mentions(outcome(json.substr(0, json.size() - 1)), "line 1"));
}

INSTANTIATE_TEST_SUITE_P(Each, AsPeopleSaveIt, testing::ValuesIn(kSavedFiles),
                         [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace cpuwarden::test
