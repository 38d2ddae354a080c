#pragma once

#include <string>

#include "agent/io/file.h"
#include "agent/io/json.h"
#include "tests/support/process.h"

namespace cpuwarden::test {

// A headless Chromium with one tab, driven over the DevTools protocol. It reaches only loopback.
class Browser {
 public:
  struct Screen {
    int width = 1280;
    bool is_dark = false;
  };

  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  // Returns once the page has loaded.
  void open(const std::string& url, Screen screen);
  // The expression's value, as text.
  std::string evaluate(const std::string& expression);
  // Of the whole page, as a PNG.
  void save_screenshot(const std::string& path);

 private:
  Document call(const std::string& method, const std::string& parameters);
  Document receive();

  Scratch files_;
  UniqueFd commands_;
  UniqueFd answers_;
  Process process_;
  std::string unread_;
  std::string session_;
  int last_id_ = 0;
};

}  // namespace cpuwarden::test
