#include "exporters/http/web_config.h"

#include <crypt.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "agent/base/choice.h"
#include "agent/io/documents.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

using Keys = std::initializer_list<std::string_view>;
// Go's name for something, and what GnuTLS's priority strings need for it.
using Translation = std::pair<std::string_view, std::string_view>;

constexpr auto kVersions = std::to_array<Translation>({{"TLS10", "+VERS-TLS1.0"},
                                                       {"TLS11", "+VERS-TLS1.1"},
                                                       {"TLS12", "+VERS-TLS1.2"},
                                                       {"TLS13", "+VERS-TLS1.3"}});
constexpr auto kCurves = std::to_array<Translation>({{"CurveP256", "+GROUP-SECP256R1"},
                                                     {"CurveP384", "+GROUP-SECP384R1"},
                                                     {"CurveP521", "+GROUP-SECP521R1"},
                                                     {"X25519", "+GROUP-X25519"}});
constexpr auto kSuites = std::to_array<Translation>({
    {"TLS_AES_128_GCM_SHA256", "+AES-128-GCM"},
    {"TLS_AES_256_GCM_SHA384", "+AES-256-GCM"},
    {"TLS_CHACHA20_POLY1305_SHA256", "+CHACHA20-POLY1305"},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", "+ECDHE-ECDSA:+AES-128-CBC"},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA", "+ECDHE-ECDSA:+AES-256-CBC"},
    {"TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", "+ECDHE-RSA:+AES-128-CBC"},
    {"TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA", "+ECDHE-RSA:+AES-256-CBC"},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "+ECDHE-ECDSA:+AES-128-GCM"},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "+ECDHE-ECDSA:+AES-256-GCM"},
    {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "+ECDHE-RSA:+AES-128-GCM"},
    {"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "+ECDHE-RSA:+AES-256-GCM"},
    {"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "+ECDHE-ECDSA:+CHACHA20-POLY1305"},
    {"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "+ECDHE-RSA:+CHACHA20-POLY1305"},
});

template <typename Value>
Result<Value> under(std::string_view key, Result<Value> result) {
  return result ? std::move(result) : fail("{}: {}", key, result.error().message);
}

// With no `known` keys, any key will do.
Status check_keys(Json section, Keys known) {
  if (section && !section.is_object()) {
    return fail("it is not a map; write KEY: VALUE below it");
  }
  for (const auto& [key, value] : known.size() > 0 ? section.members() : Json().members()) {
    if (const auto position = choice(key, known); !position) {
      return propagate(position);
    }
  }
  return {};
}

Result<std::vector<std::string>> list_at(Json section, std::string_view key) {
  if (section[key] && !section[key].is_array()) {
    return fail("{}: it is not a list; write [A, B]", key);
  }
  std::vector<std::string> texts;
  std::ranges::transform(section[key].items(), std::back_inserter(texts), &Json::text);
  return texts;
}

// The priority string for a list of names. It starts with `reset`, unless the list is empty.
Result<std::string> translate_list(Json section, std::string_view key, std::string_view reset,
                                   std::span<const Translation> table) {
  const auto names = list_at(section, key);
  if (!names || names->empty()) {
    return names ? Result<std::string>() : propagate(names);
  }
  std::string priorities(reset);
  for (const std::string& name : *names) {
    const auto position = under(key, choice(name, table | std::views::keys));
    if (!position) {
      return propagate(position);
    }
    priorities += fmt::format(":{}", table[*position].second);
  }
  return priorities;
}

Result<std::string> priorities_of(Json tls) {
  const auto version = [&](std::string_view key, std::string_view usual) {
    return under(key, choice(tls[key] ? tls[key].text() : usual, kVersions | std::views::keys));
  };
  const auto least = version("min_version", "TLS12");
  const auto most = least ? version("max_version", "TLS13") : least;
  if (!most || *least > *most) {
    return most ? fail("min_version: it is above max_version; lower it") : propagate(most);
  }
  const auto suites = translate_list(tls, "cipher_suites", ":-KX-ALL:-CIPHER-ALL", kSuites);
  const auto curves =
      suites ? translate_list(tls, "curve_preferences", ":-GROUP-ALL", kCurves) : suites;
  if (!curves) {
    return curves;
  }
  // Go offers no key exchange without an ephemeral curve.
  std::string priorities = "NORMAL:%SERVER_PRECEDENCE:-RSA:-DHE-RSA:-VERS-ALL";
  for (int i = *most; i >= *least; --i) {
    priorities += fmt::format(":{}", kVersions.at(i).second);
  }
  return priorities + *suites + *curves;
}

// The text of KEY, or of the file at KEY_file.
Result<std::string> pem_at(Json tls, const std::string& key, const std::string& folder) {
  const std::string file = tls[key + "_file"].text();
  if (file.empty()) {
    return tls[key].text();
  }
  auto text =
      under(key + "_file", read_file(file.starts_with('/') ? file : folder + file, kMebibyte));
  return text && text->empty() ? fail("{}_file: {} is empty", key, file) : text;
}

Status set_client_auth(Json tls, TlsSettings& settings) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"NoClientCert", "RequestClientCert", "RequireAnyClientCert", "RequireClientCert",
       "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"});
  const std::string type = tls["client_auth_type"].text();
  const auto position = under("client_auth_type", choice(type.empty() ? kTypes[0] : type, kTypes));
  const auto names = position ? list_at(tls, "client_allowed_sans") : propagate(position);
  if (!names) {
    return propagate(names);
  }
  settings.asks_for_certificate = *position > 0;
  settings.requires_certificate = type.starts_with("Require");
  settings.verifies_certificate = type.contains("Verify");
  settings.allowed_names = *names;
  if (!settings.asks_for_certificate && (!settings.client_authority.empty() || !names->empty())) {
    return fail(
        "client_auth_type: client_ca_file and client_allowed_sans need one, such as "
        "RequireAndVerifyClientCert");
  }
  return {};
}

Result<std::shared_ptr<const ServerTls>> read_tls(Json tls, const std::string& folder,
                                                  const std::shared_ptr<const ServerTls>& earlier) {
  const Status known =
      check_keys(tls, {"cert_file", "key_file", "client_ca_file", "cert", "key", "client_ca",
                       "client_auth_type", "client_allowed_sans", "min_version", "max_version",
                       "cipher_suites", "curve_preferences", "prefer_server_cipher_suites"});
  if (!known || tls.members().empty()) {
    return known ? Result<std::shared_ptr<const ServerTls>>() : propagate(known);
  }
  TlsSettings settings;
  for (const auto& [text, field] : {std::pair{pem_at(tls, "cert", folder), &settings.certificate},
                                    {pem_at(tls, "key", folder), &settings.key},
                                    {pem_at(tls, "client_ca", folder), &settings.client_authority},
                                    {priorities_of(tls), &settings.priorities}}) {
    if (!text) {
      return propagate(text);
    }
    *field = *text;
  }
  if (settings.certificate.empty() || settings.key.empty()) {
    const char* key = settings.certificate.empty() ? "cert" : "key";
    return fail("{0}_file: it is missing; give it, or the PEM text as {0}", key);
  }
  if (const Status set = set_client_auth(tls, settings); !set) {
    return propagate(set);
  }
  return earlier && earlier->settings() == settings ? earlier : ServerTls::load(settings);
}

// The hash stays out of errors, since it may be a password that was pasted in its place.
Status read_users(Json users, WebConfig& config) {
  constexpr std::size_t kBcryptLength = 60;
  for (const auto& [name, value] : users.members()) {
    const std::string hash = value.text();
    if (!hash.starts_with("$2") || hash.size() != kBcryptLength ||
        crypt_checksalt(hash.c_str()) == CRYPT_SALT_INVALID) {
      return fail("{} has no bcrypt hash; make one with `htpasswd -nBC 10 NAME`", excerpt(name));
    }
    config.users.emplace(name, hash);
  }
  return check_keys(users, {});
}

Status read_headers(Json http, WebConfig& config) {
  for (const auto& [name, value] : http["headers"].members()) {
    if (printable(value.text()) != value.text() || value.text().empty()) {
      return fail("headers: {}: give one line of text", excerpt(name));
    }
    config.headers.emplace(name, value.text());
  }
  const Status known = check_keys(http, {"http2", "headers"});
  return known ? under("headers",
                       check_keys(http["headers"], {"Content-Security-Policy", "X-Frame-Options",
                                                    "X-Content-Type-Options", "X-XSS-Protection",
                                                    "Strict-Transport-Security"}))
               : known;
}

Status read_rate_limit(Json limit, WebConfig& config) {
  const Status known = check_keys(limit, {"burst", "interval"});
  const auto interval =
      under("interval", limit["interval"] ? parse_duration(limit["interval"].text()) : Duration{});
  if (!known || !interval || *interval == 0s) {
    return known && !interval ? propagate(interval) : known;
  }
  const std::int64_t burst = limit["burst"].integer().value_or(0);
  if (burst < 1 || burst > 1'000'000 || *interval > 1h) {
    return fail("give a burst from 1 to 1000000, and an interval of at most 1h");
  }
  config.rate_limit = {static_cast<int>(burst), *interval};
  return {};
}

Result<WebConfig> decode_web_config(Json root, const std::string& folder,
                                    const WebConfig& earlier) {
  WebConfig config;
  const auto tls =
      under("tls_server_config", read_tls(root["tls_server_config"], folder, earlier.tls));
  for (const Status& status : {
           check_keys(
               root, {"tls_server_config", "basic_auth_users", "http_server_config", "rate_limit"}),
           tls ? Status{} : propagate(tls),
           under("basic_auth_users", read_users(root["basic_auth_users"], config)),
           under("http_server_config", read_headers(root["http_server_config"], config)),
           under("rate_limit", read_rate_limit(root["rate_limit"], config)),
       }) {
    if (!status) {
      return propagate(status);
    }
  }
  config.tls = *tls;
  return config;
}

// A file that is being written looks the same as one from which a guard was taken.
std::string_view dropped_guard(const WebConfig& before, const WebConfig& after) {
  const auto has = [](const WebConfig& config, bool TlsSettings::* guard) {
    return config.tls && config.tls->settings().*guard;
  };
  if (before.tls && !after.tls) {
    return "tls_server_config";
  }
  for (const auto guard :
       {&TlsSettings::requires_certificate, &TlsSettings::verifies_certificate}) {
    if (has(before, guard) && !has(after, guard)) {
      return "client_auth_type";
    }
  }
  return !before.users.empty() && after.users.empty() ? "basic_auth_users" : "";
}

}  // namespace

Result<WebConfig> WebConfig::read(const std::string& path, const WebConfig& earlier) {
  const auto documents = read_documents(path, kMebibyte);
  if (!documents) {
    return propagate(documents);
  }
  if (documents->size() > 1) {
    return fail("{}: it has several documents; merge them", path);
  }
  return under(path, decode_web_config(documents->empty() ? Json() : documents->front().root(),
                                       path.substr(0, path.rfind('/') + 1), earlier));
}

Result<WebConfigWatch> WebConfigWatch::start(const WebOptions& options) {
  WebConfigWatch watch;
  watch.path_ = options.config_file;
  if (options.is_self_signed) {
    const auto settings = TlsSettings::self_signed();
    const auto tls = settings ? ServerTls::load(*settings) : propagate(settings);
    if (!tls) {
      return propagate(tls);
    }
    watch.config_.tls = watch.self_signed_ = *tls;
  }
  const Status loaded = watch.reload();
  return loaded ? Result<WebConfigWatch>(std::move(watch)) : propagate(loaded);
}

const WebConfig& WebConfigWatch::current(Instant now) {
  if (now - read_at_ >= 1s) {
    read_at_ = now;
    const Status loaded = reload();
    const std::string error = loaded ? "" : loaded.error().message;
    if (std::exchange(last_error_, error) != error && !loaded) {
      log::error("the earlier web config stays in force", {{"cause", error}});
    }
  }
  return config_;
}

Status WebConfigWatch::reload() {
  auto next = path_.empty() ? config_ : WebConfig::read(path_, config_);
  if (!next) {
    return propagate(next);
  }
  next->tls = next->tls ? next->tls : self_signed_;
  if (const std::string_view key = dropped_guard(config_, *next); !key.empty()) {
    return fail("{}: {}: the change would open the port; restart to make it", path_, key);
  }
  config_ = std::move(*next);
  return {};
}

}  // namespace cpuwarden
