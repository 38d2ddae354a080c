#include "tests/support/fleet_api.h"

#include <poll.h>
#include <sys/socket.h>

#include "agent/base/text.h"
#include "agent/io/json_writer.h"

namespace cpuwarden::test {
namespace {

constexpr std::size_t kObjectsInAPage = 500;

bool await_input(const UniqueFd& socket, const std::stop_token& stop) {
  for (pollfd wait{.fd = socket.get(), .events = POLLIN}; !stop.stop_requested();) {
    if (poll(&wait, 1, 50) == 1) {
      return true;
    }
  }
  return false;
}

Reply page_of(const std::vector<std::pair<std::string, std::string>>& objects, std::string_view ns,
              std::string_view path) {
  const std::size_t token = path.find("continue=");
  std::size_t next = token == std::string_view::npos
                         ? 0
                         : parse_number<std::size_t>(path.substr(token + 9)).value_or(0);
  std::vector<std::string_view> items;
  for (; next < objects.size() && items.size() < kObjectsInAPage; ++next) {
    if (ns.empty() || objects[next].first == ns) {
      items.emplace_back(objects[next].second);
    }
  }
  return {200, fmt::format(R"({{"metadata":{{"continue":"{}"}},"items":[{}]}})",
                           next < objects.size() ? std::to_string(next) : "", join(items, ","))};
}

}  // namespace

AgentStandIn serving(const std::string& body, long status) {
  return [=](const std::string& /*path*/) { return Reply{status, body}; };
}

AgentStandIn forwarding_to(const AgentClient& agent) {
  return [&agent](const std::string& path) { return agent.get(path); };
}

Reply api_failure(long status, const std::string& message) {
  return {status, JsonObject().text("kind", "Status").text("message", message).str()};
}

FleetApi::FleetApi() : acceptor_([this](const std::stop_token& stop) { accept_clients(stop); }) {
  files_.write("kubeconfig", kubeconfig_for(listener_));
}

void FleetApi::add_node(const std::string& name, const std::string& status) {
  const std::scoped_lock lock(mutex_);
  nodes_.emplace_back("",
                      fmt::format(R"({{"metadata":{{"name":"{}"}},"status":{}}})", name, status));
}

void FleetApi::add_pod(const ListedPod& pod, AgentStandIn agent) {
  const std::scoped_lock lock(mutex_);
  pods_.emplace_back(
      pod.ns,
      fmt::format(
          R"({{"metadata":{{"namespace":"{}","name":"{}","annotations":{},"labels":{{"app.kubernetes.io/component":"{}",)"
          R"("app.kubernetes.io/version":"0.0.9"}}}},)"
          R"("spec":{{"nodeName":"{}","containers":[{{"name":"cpuwarden","args":{}}}]}},"status":{}}})",
          pod.ns, pod.name, pod.annotations, pod.component, pod.node, pod.args, pod.status));
  agents_[(pod.annotations.contains("https") ? "https:" : "") + pod.name + ":10190"] =
      std::move(agent);
}

void FleetApi::add_agent(const std::string& node, AgentStandIn agent) {
  add_node(node);
  add_pod({.name = "agent-" + node, .node = node}, std::move(agent));
}

Finished FleetApi::plugin(const Arguments& arguments, const std::string& input) const {
  return run(Arguments{"env", "KUBECONFIG=" + kubeconfig(), CPUWARDEN_PLUGIN} + arguments, input);
}

void FleetApi::accept_clients(const std::stop_token& stop) {
  for (std::vector<std::jthread> clients; await_input(listener_, stop);) {
    clients.emplace_back(
        [this, stop, client = UniqueFd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))] {
          serve_client(client, stop);
          shutdown(client.get(), SHUT_RDWR);
        });
  }
}

void FleetApi::serve_client(const UniqueFd& client, const std::stop_token& stop) {
  while (await_input(client, stop)) {
    std::string request = receive_text(client, "\r\n\r\n");
    const std::size_t size =
        request.find("\r\n\r\n") + 4 + number_after(request, "Content-Length:").value_or(0);
    while (!request.empty() && request.size() < size && await_input(client, stop)) {
      request += receive_text(client, "}");
    }
    if (words(request).size() < 2) {
      return;
    }
    if (const Reply reply = answer(request); reply.status != 0) {
      send_text(client, fmt::format("HTTP/1.1 {} X\r\nContent-Type: application/json\r\n"
                                    "Content-Length: {}\r\n\r\n{}",
                                    reply.status, reply.body.size(), reply.body));
    }
  }
}

Reply FleetApi::answer(const std::string& request) {
  std::unique_lock lock(mutex_);
  if (Reply refusal = gate(request); refusal.status != 0) {
    return refusal;
  }
  const std::string_view path = words(request)[1];
  const auto parts = split(path, '/');  // /api/v1/namespaces/NAMESPACE/pods/POD:PORT/proxy/...
  if (parts.size() > 8) {
    lock.unlock();
    return proxy(std::string(parts[6]), std::string(path.substr(path.find("/proxy/") + 6)));
  }
  return page_of(parts.back().starts_with("nodes") ? nodes_ : pods_,
                 parts.size() > 4 ? parts[4] : "", path);
}

Reply FleetApi::proxy(const std::string& pod, const std::string& path) {
  std::unique_lock lock(mutex_);
  const AgentStandIn agent = agents_[pod];
  most_at_a_time_ = std::max(most_at_a_time_.load(), ++at_a_time_);
  lock.unlock();
  Reply reply = agent ? agent(path) : api_failure(404, "pods not found");
  lock.lock();
  --at_a_time_;
  return reply;
}

}  // namespace cpuwarden::test
