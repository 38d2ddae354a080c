#include "tests/support/agent.h"

#include <curl/curl.h>

#include <algorithm>

#include "agent/base/text.h"
#include "tests/support/loopback.h"
#include "tests/support/must.h"

namespace cpuwarden::test {

Reply http_get(const std::string& url, const std::string& token) {
  Reply reply;
  const curl_write_callback keep = [](char* data, std::size_t, std::size_t size, void* body) {
    static_cast<std::string*>(body)->append(data, size);
    return size;
  };
  CURL* curl = curl_easy_init();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
  if (!token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  if (curl_easy_perform(curl) == CURLE_OK) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  }
  curl_easy_cleanup(curl);
  return reply;
}

int free_port() { return port_of(listen_on_loopback()); }

std::optional<double> metric_in(std::string_view scrape, std::string_view name,
                                const std::vector<std::string>& labels) {
  std::optional<double> sum;
  for (std::string_view line : split(scrape, '\n')) {
    if (strip_prefix(line, "cpuwarden_") && line.substr(0, line.find_first_of("{ ")) == name &&
        std::ranges::all_of(labels,
                            [&](const std::string& label) { return line.contains(label); })) {
      sum = sum.value_or(0) + std::stod(std::string(words(line).back()));
    }
  }
  return sum;
}

std::vector<Json> findings_of(const Document& report, std::string_view kind) {
  std::vector<Json> found = report["findings"].items();
  std::erase_if(found, [&](Json finding) { return finding["kind"].text() != kind; });
  return found;
}

std::vector<std::string> findings_above_info(const Document& report) {
  std::vector<std::string> found;
  for (const Json finding : report["findings"].items()) {
    if (finding["severity"].text() != "info") {
      found.push_back(finding.dump());
    }
  }
  return found;
}

Agent::Agent(const Arguments& flags, const Arguments& wrapper, const std::string& command)
    : Process(wrapper +
              Arguments{cpuwarden_binary(), command, "--web.listen-address", "127.0.0.1:0"} +
              flags) {
  const bool ready = eventually([&] {
    const std::string log = err();
    const std::size_t start = log.find(" port=");
    if (start != std::string::npos) {
      port_ = words(std::string_view(log).substr(start + 6)).front();
    }
    return !running() ||
           (!port_.empty() && http_get("127.0.0.1:" + port_ + "/readyz").status == 200);
  });
  if (!ready || !running()) {
    throw std::runtime_error("the agent did not start:\n" + err());
  }
}

std::optional<double> AgentClient::metric(std::string_view name,
                                          const std::vector<std::string>& labels) const {
  return metric_in(get("/metrics").body, name, labels);
}

Document AgentClient::report() const { return must(Document::parse(get("/api/v1/findings").body)); }

Json AgentClient::await_finding(std::string_view kind, std::string_view part) {
  Json found;
  const auto has_come = [&] {
    const Document current = report();
    for (const Json finding : findings_of(current, kind)) {
      if (!found && finding.dump().contains(part)) {
        found = finding;
        reports_.push_back(current);
      }
    }
    return static_cast<bool>(found);
  };
  if (!eventually(has_come, 3min)) {
    throw std::runtime_error(fmt::format("no {} with '{}' came:\n{}", kind, part, log()));
  }
  return found;
}

}  // namespace cpuwarden::test
