#include "agent/kube/exec_credential.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/base/choice.h"
#include "agent/io/documents.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

// The pointers point into `texts`.
std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> plugin_environment(const ExecPlugin& plugin, bool is_interactive) {
  JsonObject spec;
  spec.flag("interactive", is_interactive);
  if (!plugin.cluster.empty()) {
    spec.raw("cluster", plugin.cluster);
  }
  StringMap added = plugin.variables;
  added["KUBERNETES_EXEC_INFO"] = JsonObject()
                                      .text("apiVersion", plugin.api_version)
                                      .text("kind", "ExecCredential")
                                      .object("spec", spec)
                                      .str();
  std::vector<std::string> all;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    if (!added.contains(split(*entry, '=').front())) {
      all.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : added) {
    all.push_back(fmt::format("{}={}", name, value));
  }
  return all;
}

Result<pid_t> spawn_plugin(const ExecPlugin& plugin, bool is_interactive, const UniqueFd& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  if (!is_interactive) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // `top` blocks the signals of the terminal, and the child must not inherit that.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> command = plugin.command;
  std::vector<std::string> variables = plugin_environment(plugin, is_interactive);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.front().c_str(), &actions, &attributes,
                   null_terminated(command).data(), null_terminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return fail("can't be run: {}. {}", errno_text(error),
                plugin.install_hint.empty() ? "Install it, or correct the kubeconfig's exec.command"
                                            : join(words(plugin.install_hint), " "));
  }
  return child;
}

Result<std::string> plugin_output(const ExecPlugin& plugin) {
  const bool is_interactive = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !is_interactive) {
    return fail("needs a terminal on standard input, since its interactiveMode is Always");
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return system_failure("make", "a pipe");
  }
  UniqueFd from_child(ends[0]);
  const auto child = spawn_plugin(plugin, is_interactive, UniqueFd(ends[1]));
  if (!child) {
    return propagate(child);
  }
  auto output = read_all(from_child, "its output", kMebibyte);
  from_child = UniqueFd();  // so that a child with more to say does not block
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(*child, &status, 0));
  if (output && status != 0) {
    return fail("ended with status {}. Log in again, and check that `kubectl get nodes` works",
                WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
  return output;
}

// No error quotes the output, which may hold a secret.
Result<ExecCredential> decode_credential(const std::string& output, const ExecPlugin& plugin) {
  const auto documents = parse_documents(output).value_or(std::vector<Document>{});
  const Json answer = documents.empty() ? Json{} : documents.front().root();
  if (answer["apiVersion"].text() != plugin.api_version) {
    return fail("printed no ExecCredential of {}. Upgrade it, or correct exec.apiVersion",
                plugin.api_version);
  }
  const Json status = answer["status"];
  ExecCredential credential{.token = status["token"].text(),
                            .certificate = status["clientCertificateData"].text(),
                            .key = status["clientKeyData"].text(),
                            .expires = parse_rfc3339(status["expirationTimestamp"].text())};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return fail("printed neither a token nor a certificate with its key. Log in again");
  }
  return credential;
}

}  // namespace

Result<ExecCredential> run_exec_plugin(const ExecPlugin& plugin) {
  if (const auto known = choice(plugin.api_version, {"client.authentication.k8s.io/v1",
                                                     "client.authentication.k8s.io/v1beta1"});
      !known) {
    return fail("the kubeconfig's exec.apiVersion {}; have your provider's tool write it again",
                known.error().message);
  }
  const auto output = plugin_output(plugin);
  auto credential = output ? decode_credential(*output, plugin) : propagate(output);
  return credential ? credential
                    : fail("the credential plugin {} {}", excerpt(plugin.command.front()),
                           credential.error().message);
}

}  // namespace cpuwarden
