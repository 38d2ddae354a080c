#include "tests/support/browser.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "agent/io/json_writer.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr int kBrowserWaitMilliseconds = 120'000;

// Opened for both directions, so that opening does not wait for the browser.
UniqueFd make_pipe_at(const std::string& path) {
  mkfifo(path.c_str(), 0600);
  return UniqueFd(::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

}  // namespace

Browser::Browser()
    : commands_(make_pipe_at(files_.path("commands"))),
      answers_(make_pipe_at(files_.path("answers"))),
      process_({"sh", "-c", R"(cd "$0" && HOME=$0 exec chromium "$@" 3<commands 4>answers)",
                files_.root(), "--headless", "--remote-debugging-pipe", "--user-data-dir=profile",
                "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
                "--disable-background-networking", "--disable-component-update",
                "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "about:blank"}) {
  const Document tab = call("Target.createTarget", R"({"url": "about:blank"})");
  session_ = call("Target.attachToTarget", JsonObject()
                                               .text("targetId", tab["result"]["targetId"].text())
                                               .flag("flatten", true)
                                               .str())["result"]["sessionId"]
                 .text();
}

// It leaves when its pipe closes, and ends its helper processes first.
Browser::~Browser() {
  commands_ = UniqueFd();
  eventually([&] { return !process_.running(); });
}

void Browser::open(const std::string& url, Screen screen) {
  call("Emulation.setDeviceMetricsOverride",
       fmt::format(R"({{"width": {}, "height": 400, "deviceScaleFactor": 1, "mobile": false}})",
                   screen.width));
  call("Emulation.setEmulatedMedia",
       fmt::format(R"({{"features": [{{"name": "prefers-color-scheme", "value": "{}"}}]}})",
                   screen.is_dark ? "dark" : "light"));
  call("Page.navigate", JsonObject().text("url", url).str());
  if (!eventually([&] { return evaluate("location + document.readyState") == url + "complete"; })) {
    throw std::runtime_error("Chromium did not load " + url);
  }
}

std::string Browser::evaluate(const std::string& expression) {
  const Document answer =
      call("Runtime.evaluate", JsonObject().text("expression", expression).str());
  if (answer["result"]["exceptionDetails"]) {
    throw std::runtime_error(answer.root().dump());
  }
  return answer["result"]["result"]["value"].text();
}

void Browser::save_screenshot(const std::string& path) {
  const Document shot =
      call("Page.captureScreenshot",
           fmt::format(R"({{"captureBeyondViewport": true, "clip": {{"x": 0, "y": 0, "width": {}, )"
                       R"("height": {}, "scale": 1}}}})",
                       evaluate("innerWidth"), evaluate("document.documentElement.scrollHeight")));
  write_text(path, output_of({"base64", "-d"}, shot["result"]["data"].text()));
}

Document Browser::call(const std::string& method, const std::string& parameters) {
  const std::string message = JsonObject()
                                  .number("id", ++last_id_)
                                  .text_if_set("sessionId", session_)
                                  .text("method", method)
                                  .raw("params", parameters)
                                  .str() +
                              '\0';
  if (write(commands_.get(), message.data(), message.size()) != std::ssize(message)) {
    throw std::runtime_error("cannot write to Chromium");
  }
  Document answer = receive();
  while (answer["id"].integer() != last_id_) {
    answer = receive();
  }
  if (answer["error"]) {
    throw std::runtime_error(method + ": " + answer["error"].dump());
  }
  return answer;
}

Document Browser::receive() {
  std::array<char, 65536> buffer{};
  while (!unread_.contains('\0')) {
    pollfd wait{.fd = answers_.get(), .events = POLLIN};
    const ssize_t size = poll(&wait, 1, kBrowserWaitMilliseconds) == 1
                             ? read(answers_.get(), buffer.data(), buffer.size())
                             : 0;
    if (size <= 0) {
      throw std::runtime_error("Chromium does not answer:\n" + process_.err());
    }
    unread_.append(buffer.data(), size);
  }
  const std::string message = unread_.substr(0, unread_.find('\0'));
  unread_.erase(0, message.size() + 1);
  return must(Document::parse(message));
}

}  // namespace cpuwarden::test
