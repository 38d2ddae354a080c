#include "tests/support/monitoring.h"

#include <curl/curl.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/io/json_writer.h"
#include "tests/support/agent.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr std::string_view kExampleWebhook = "127.0.0.1:5001";

std::string loopback(int port) { return fmt::format("127.0.0.1:{}", port); }

// A file under deploy/, with each of these keys set to a second.
std::string hurried(const std::string& path, const std::set<std::string_view>& keys) {
  const std::string shipped = read_text(CPUWARDEN_SOURCE "/deploy/" + path);
  std::string text;
  for (const std::string_view line : split(shipped, '\n')) {
    const std::string_view key = line.substr(0, line.find(':'));
    text += keys.contains(trim(key)) ? fmt::format("{}: 1s\n", key) : fmt::format("{}\n", line);
  }
  return text;
}

std::string alertmanager_config(const std::string& webhook) {
  std::string text = hurried("alertmanager.yaml", {"group_wait", "group_interval"});
  for (auto at = text.find(kExampleWebhook); at != std::string::npos;
       at = text.find(kExampleWebhook, at + webhook.size())) {
    text.replace(at, kExampleWebhook.size(), webhook);
  }
  return text;
}

// Debian's build reads its templates from /usr/share, wherever it was unpacked. Such a copy gets
// its own folder there, in a mount namespace that ends with it.
Arguments alertmanager_command() {
  const std::string program = "prometheus-alertmanager";
  const std::string templates = "/share/prometheus/alertmanager/default.tmpl";
  const std::string found = run({"sh", "-c", "command -v " + program}).out;
  const std::string prefix = found.substr(0, found.rfind("/bin/"));
  if (exists("/usr" + templates) || !exists(prefix + templates)) {
    return {program};
  }
  return Arguments{"unshare", "--mount"} +
         (geteuid() == 0 ? Arguments{} : Arguments{"--map-root-user"}) +
         Arguments{"sh", "-c", R"(mount --bind "$0" /usr/share && exec "$@")", prefix + "/share",
                   program};
}

// Writes the rule files beside it.
std::string write_prometheus_config(const Scratch& files, const std::vector<Target>& targets,
                                    const std::string& alertmanager) {
  std::vector<std::string> groups;
  for (const auto& [address, node, token] : targets) {
    const std::string rules = node.empty() ? "cluster.yaml" : "agent.yaml";
    files.write("rules/" + rules,
                hurried("helm/cpuwarden/rules/" + rules, {"for", "keep_firing_for"}));
    groups.push_back(fmt::format(
        "{{targets: ['{}'], labels: {{{}}}}}", address,
        node.empty() ? "job: cpuwarden-cluster"
                     : fmt::format("job: cpuwarden, node: '{0}', instance: '{0}'", node)));
  }
  const std::string login = targets.empty() || targets.front().token.empty()
                                ? ""
                                : fmt::format(
                                      "scheme: https, tls_config: {{insecure_skip_verify: true}}, "
                                      "authorization: {{credentials: {}}}, ",
                                      targets.front().token);
  return files.write(
      "prometheus.yml",
      fmt::format(
          "global: {{scrape_interval: 1s, evaluation_interval: 1s}}\n"
          "rule_files: [rules/*.yaml]\n"
          "alerting: {{alertmanagers: [{{static_configs: [{{targets: ['{}']}}]}}]}}\n"
          "scrape_configs: [{{job_name: all, honor_labels: true, {}static_configs: [{}]}}]\n",
          alertmanager, login, join(groups, ", ")));
}

void await_ready(Process& server, const std::string& address) {
  if (!eventually(
          [&] { return !server.running() || http_get(address + "/-/ready").status == 200; }) ||
      !server.running()) {
    throw std::runtime_error("a server did not start:\n" + server.err());
  }
}

LabelMap map_of(Json object) {
  LabelMap map;
  for (const auto& [name, value] : object.members()) {
    map.emplace(name, value.text());
  }
  return map;
}

Notification decode(const std::string& body) {
  const Document json = must(Document::parse(body));
  Notification notification{.receiver = json["receiver"].text(), .group = json["groupKey"].text()};
  for (const Json alert : json["alerts"].items()) {
    notification.alerts.push_back(
        {alert["status"].text(), map_of(alert["labels"]), map_of(alert["annotations"])});
  }
  return notification;
}

std::string url_encoded(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.c_str(), 0), curl_free);
  return encoded.get();
}

}  // namespace

std::string monitoring_obstacle() {
  for (const char* program :
       {"prometheus", "promtool", "prometheus-alertmanager", "amtool", "curl"}) {
    if (!is_installed(program)) {
      return program;
    }
  }
  const bool starts = run(alertmanager_command() + Arguments{"--version"}).status == 0;
  return starts ? "" : "an installed prometheus-alertmanager, or a mount namespace for it";
}

// Keeps the body of each request.
class Alertmanager::Webhook {
 public:
  Webhook() {
    const sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    daemon_.reset(MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, nullptr, nullptr, &receive,
                                   this, MHD_OPTION_SOCK_ADDR, &local, MHD_OPTION_END));
    if (!daemon_) {
      throw std::runtime_error("the webhook did not start");
    }
  }

  [[nodiscard]] std::string address() const {
    return loopback(MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_BIND_PORT)->port);
  }

  std::vector<std::string> bodies() {
    const std::scoped_lock lock(mutex_);
    return bodies_;
  }

 private:
  // Called for the headers, for each part of the body, and once more at its end.
  static MHD_Result receive(void* context, MHD_Connection* connection, const char* /*url*/,
                            const char* /*method*/, const char* /*version*/, const char* data,
                            std::size_t* size, void** begun) {
    Webhook& self = *static_cast<Webhook*>(context);
    std::string& body = self.arriving_[connection];
    if (std::exchange(*begun, context) == nullptr) {
      body.clear();
      return MHD_YES;
    }
    if (*size > 0) {
      body.append(data, std::exchange(*size, 0));
      return MHD_YES;
    }
    const std::scoped_lock lock(self.mutex_);
    self.bodies_.push_back(body);
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> empty(
        MHD_create_response_from_buffer(0, nullptr, MHD_RESPMEM_PERSISTENT), MHD_destroy_response);
    return MHD_queue_response(connection, MHD_HTTP_OK, empty.get());
  }

  std::map<MHD_Connection*, std::string> arriving_;
  std::mutex mutex_;
  std::vector<std::string> bodies_;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, MHD_stop_daemon};
};

Alertmanager::Alertmanager()
    : webhook_(std::make_unique<Webhook>()),
      address_(loopback(free_port())),
      process_(alertmanager_command() +
               Arguments{"--config.file",
                         files_.write("alertmanager.yml", alertmanager_config(webhook_->address())),
                         "--storage.path", files_.path("data"), "--web.listen-address", address_,
                         "--cluster.listen-address="}) {
  await_ready(process_, address_);
}

Alertmanager::~Alertmanager() = default;

void Alertmanager::post(const LabelMap& labels) const {
  JsonObject json;
  for (const auto& [name, value] : labels) {
    json.text(name, value);
  }
  output_of({"curl", "-sS", "--fail-with-body", "--noproxy", "*", "--json",
             json_array({JsonObject().object("labels", json).str()}), address_ + "/api/v2/alerts"});
}

std::vector<Notification> Alertmanager::notifications() const {
  std::vector<Notification> all;
  std::ranges::transform(webhook_->bodies(), std::back_inserter(all), decode);
  return all;
}

std::vector<Alert> Alertmanager::notified(const std::string& status, const LabelMap& labels) const {
  std::vector<Alert> found;
  for (const Notification& notification : notifications()) {
    std::ranges::copy_if(notification.alerts, std::back_inserter(found), [&](const Alert& alert) {
      return alert.status == status && std::ranges::includes(alert.labels, labels);
    });
  }
  return found;
}

Monitoring::Monitoring(const std::vector<Target>& targets)
    : address_(loopback(free_port())),
      process_({"prometheus", "--config.file",
                write_prometheus_config(files_, targets, alertmanager_.address()),
                "--storage.tsdb.path", files_.path("data"), "--web.listen-address", address_,
                "--rules.alert.resend-delay", "1s"}) {
  await_ready(process_, address_);
}

Document Monitoring::api(const std::string& path, const LabelMap& parameters) const {
  std::vector<std::string> pairs;
  pairs.reserve(parameters.size());
  for (const auto& [name, value] : parameters) {
    pairs.push_back(url_encoded(name) + "=" + url_encoded(value));
  }
  return must(Document::parse(
      http_get(fmt::format("{}/api/v1/{}?{}", address_, path, join(pairs, "&"))).body));
}

Alert Monitoring::await(const std::string& status, const LabelMap& labels) const {
  if (!eventually([&] { return !alertmanager_.notified(status, labels).empty(); }, 3min)) {
    throw std::runtime_error(fmt::format("no such alert was notified as {}:\n{}\n{}", status,
                                         api("alerts").root().dump(), process_.err()));
  }
  return alertmanager_.notified(status, labels).back();
}

}  // namespace cpuwarden::test
