#include "agent/base/text.h"
#include "agent/kube/url.h"
#include "exporters/page/sections.h"

namespace cpuwarden {

std::string whole_page(std::string_view title, const Html& body) {
  Html page;
  page.add(R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">)"
           R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
           R"(style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">)"
           R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
           R"(<link rel="icon" href="data:,"><title>{} - cpuwarden</title><style>{}</style></head>)"
           "<body>{}</body></html>\n",
           title, join(words(page_style()), " "), body);
  return std::move(page).str();
}

std::string pod_address(const PodName& pod, std::string_view route) {
  return fmt::format("{}?namespace={}&pod={}", route, url_encode(pod.ns), url_encode(pod.name));
}

std::string range_parameters(TimeRange range) {
  return fmt::format("&since={}&until={}", rfc3339(range.since), rfc3339(range.until));
}

Html pod_name(const PodName& pod) {
  return pod.ns.empty() ? Html().add("{}", pod.name) : Html().add("{}/<wbr>{}", pod.ns, pod.name);
}

Html pod_link(const PodName& pod, std::string_view more_parameters) {
  return pod.name.empty() ? Html()
                          : Html().add(R"(<a href="{}{}">{}</a>)", pod_address(pod),
                                       more_parameters, pod_name(pod));
}

Html command_to_copy(std::string_view command) {
  return command.empty() ? Html() : Html().add(R"(<code class="command">{}</code>)", command);
}

Html remedy_paragraphs(const Remedy& remedy) {
  Html html;
  if (!remedy.summary.empty()) {
    html.add("<p><b>Next:</b> {}</p>{}", remedy.describe(), command_to_copy(remedy.command));
  }
  if (!remedy.undo.empty()) {
    html.add("<details><summary>To undo it</summary>{}</details>", command_to_copy(remedy.undo));
  }
  return html;
}

std::string page_time(WallTime time, int digits) {
  std::string text = rfc3339(time, digits);
  text.pop_back();
  return text.replace(text.find('T'), 1, " ");
}

}  // namespace cpuwarden
