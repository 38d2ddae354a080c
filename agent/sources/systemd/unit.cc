#include "agent/sources/systemd/unit.h"

#include <array>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/sources/systemd/syntax.h"

namespace cpuwarden {
namespace {

struct UnitFolder {
  std::string_view path;
  bool must_be_mounted;
};

// From the highest priority down. A pod can't mount the optional ones on every node: creating
// /run/systemd/system would make a host look as if it ran systemd.
constexpr auto kUnitFolders = std::to_array<UnitFolder>({{"/etc/systemd/system", true},
                                                         {"/run/systemd/system", false},
                                                         {"/usr/local/lib/systemd/system", false},
                                                         {"/usr/lib/systemd/system", true},
                                                         {"/lib/systemd/system", false}});

struct Directive {
  std::string value;
  std::string origin;
};

using Directives = std::map<std::string, std::vector<Directive>, std::less<>>;

// The unit's own file comes first, and is empty if there is none. Its drop-ins follow in order.
Result<std::vector<std::string>> find_unit_files(const std::string& name, HostFiles& files) {
  std::string unit;
  std::map<std::string, std::string> drop_ins;
  for (const auto& [folder, must_be_mounted] : kUnitFolders) {
    if (const auto found = files.find(std::string(folder)); !found) {
      if (found.error().code != ENOENT && must_be_mounted) {
        return propagate(found);
      }
      continue;
    }
    const std::string path = fmt::format("{}/{}.service", folder, name);
    if (const auto found = files.find(path);
        unit.empty() && (found || found.error().code != ENOENT)) {
      unit = path;
    }
    const auto entries = files.list(path + ".d");
    if (!entries && entries.error().code != ENOENT) {
      return propagate(entries);
    }
    for (const FolderEntry& entry : entries.value_or(std::vector<FolderEntry>{})) {
      if (entry.name.ends_with(".conf")) {
        drop_ins.try_emplace(entry.name, fmt::format("{}.d/{}", path, entry.name));
      }
    }
  }
  std::vector<std::string> paths = {unit};
  for (const auto& [file, path] : drop_ins) {
    paths.push_back(path);
  }
  return paths;
}

// Every directive that we use is a list, which an empty value resets.
void add_directives(std::string_view text, const std::string& origin, Directives& directives) {
  for (auto& [key, value] : parse_service_section(text)) {
    if (value.empty()) {
      directives.erase(key);
    } else {
      directives[key].push_back({std::move(value), origin});
    }
  }
}

std::string with_unit_name(std::string text, const std::string& name) {
  for (std::size_t at = 0; (at = text.find("%N")) != std::string::npos;) {
    text.replace(at, 2, name);
  }
  return text;
}

void add_environment_file(std::string_view value, HostFiles& files, Service& service) {
  const bool is_optional = strip_prefix(value, "-");
  const std::string path(value);
  const auto text = path.find_first_of("*?[%") == std::string::npos
                        ? files.read(path)
                        : fail("the pattern {} is not followed; pass --kubelet.flags", path);
  if (text) {
    service.last_environment_file = path;
    for (auto& [name, assigned] : parse_environment_file(*text)) {
      service.environment[name] = {std::move(assigned), path};
    }
  } else if (!is_optional ||
             text.error().code != ENOENT) {  // the file may override any variable so far
    service.environment.clear();
    service.last_environment_file.clear();
    service.unread_environment = text.error().message;
  }
}

// Files beat Environment= lines, wherever they stand.
void load_environment(const std::string& name, const Directives& directives, HostFiles& files,
                      Service& service) {
  for (const auto& [line, origin] : value_in(directives, "Environment")) {
    for (const std::string& pair : split_quoted(line)) {
      if (const std::size_t sign = pair.find('='); sign != std::string::npos) {
        service.environment[pair.substr(0, sign)] = {pair.substr(sign + 1), origin};
      }
    }
  }
  for (const Directive& file : value_in(directives, "EnvironmentFile")) {
    add_environment_file(with_unit_name(file.value, name), files, service);
  }
}

// ${NAME} is replaced inside its word.
Word substitute(std::string_view text, const std::string& origin, const Service& service) {
  Word word{.origin = origin};
  while (!text.empty()) {
    const std::size_t end = text.starts_with("${") ? text.find('}') : std::string_view::npos;
    if (end == std::string_view::npos) {
      word.text += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
      continue;
    }
    const Known<std::string> value = service.variable(text.substr(2, end - 2));
    if (!value.is_known()) {
      word.unknown_because = value.note();
      break;
    }
    word.text += value.value();
    word.origin = value.value().empty() ? word.origin : value.note();
    text.remove_prefix(end + 1);
  }
  return word;
}

// A word that is $NAME alone becomes the words of that variable.
Words expand_command(const Directive& command, const Service& service) {
  std::string_view line = command.value;
  line.remove_prefix(std::min(line.find_first_not_of("-@+!:"), line.size()));
  Words expanded;
  for (const std::string& text : split_quoted(line)) {
    if (!text.starts_with('$') || text.starts_with("${") || text.starts_with("$$")) {
      expanded.push_back(substitute(text, command.origin, service));
    } else if (const auto value = service.variable(text.substr(1)); value.is_known()) {
      for (std::string& part : split_quoted(value.value())) {
        expanded.push_back({.text = std::move(part), .origin = value.note()});
      }
    } else {
      expanded.push_back({.unknown_because = value.note(), .may_split = true});
    }
  }
  return expanded;
}

}  // namespace

Known<std::string> Service::variable(std::string_view name) const {
  if (const Known<std::string>* value = find_in(environment, name)) {
    return *value;
  }
  return unread_environment.empty() ? Known<std::string>("", "")
                                    : Known<std::string>::unknown(unread_environment);
}

Result<Service> load_service(const std::string& name, HostFiles& files,
                             std::string_view stock_unit) {
  const auto paths = find_unit_files(name, files);
  if (!paths) {
    return propagate(paths);
  }
  const std::unexpected<Error> no_unit(Error{fmt::format("no unit starts {}", name), ENOENT});
  Directives directives;
  for (const std::string& path : *paths) {
    const auto text = path.empty() ? std::string(stock_unit) : files.read(path);
    if (!text) {
      return propagate(text);
    }
    if (text->empty() && !path.empty() && path == paths->front()) {
      return no_unit;
    }
    add_directives(*text, path.empty() ? "the stock unit" : path, directives);
  }
  if (!directives.contains("ExecStart")) {
    return no_unit;
  }
  Service service;
  load_environment(name, directives, files, service);
  service.start = expand_command(directives.at("ExecStart").back(), service);
  for (const char* key : {"ExecStop", "ExecStopPost", "ExecCondition", "ExecStartPre"}) {
    for (const Directive& command : value_in(directives, key)) {
      service.between_runs.push_back(expand_command(command, service));
    }
  }
  return service;
}

bool is_enabled(const std::string& name, const HostFiles& files) {
  return files.find(fmt::format("/etc/systemd/system/multi-user.target.wants/{}.service", name))
      .has_value();
}

}  // namespace cpuwarden
