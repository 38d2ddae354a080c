// --web.config.file on the real binary. The certificates are OpenSSL's, and the client is curl.
#include "exporters/http/web_config.h"

#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/stranger.h"

namespace cpuwarden::test {
namespace {

const std::string kServerKeys =
    "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";
const std::string kAliceWithSesame =
    "basic_auth_users: {alice: $2y$04$abcdefghijklmnopqrstuuinwY/tkBVrn3xrxQI/TgnMHhkvl85RW}\n";

class WebConfigFile : public testing::Test {
 protected:
  void SetUp() override {
    issue("ca", {});
    issue("server", {"subjectAltName=IP:127.0.0.1"});
  }
  // With extensions, it is signed by ca.
  void issue(const std::string& name, const Arguments& extensions) const {
    Arguments command = {"openssl",
                         "req",
                         "-x509",
                         "-newkey",
                         "ec",
                         "-pkeyopt",
                         "ec_paramgen_curve:P-256",
                         "-nodes",
                         "-subj",
                         "/CN=" + name,
                         "-keyout",
                         node.path(name + ".key"),
                         "-out",
                         node.path(name + ".crt")};
    for (const std::string& extension : extensions) {
      command = command + Arguments{"-addext",           extension, "-CA",
                                    node.path("ca.crt"), "-CAkey",  node.path("ca.key")};
    }
    output_of(command);
  }
  void start(const std::string& config, const Arguments& flags = {}) {
    agent.emplace(node.flags() + flags +
                  Arguments{"--web.config.file", node.write("web.yml", config)});
  }
  Reply over_tls(const std::string& path, const Arguments& flags = {}) {
    return get_as_stranger("https://" + agent->address() + path,
                           Arguments{"--cacert", node.path("ca.crt")} + flags);
  }
  Arguments showing(const std::string& name) const {
    return {"--cert", node.path(name + ".crt"), "--key", node.path(name + ".key")};
  }

  NodeFiles node;
  std::optional<Agent> agent;
};

TEST_F(WebConfigFile, TlsIsForStrangersAndPlainHttpOnlyForProbesAndLoopback) {
  start(kServerKeys + "http_server_config: {headers: {X-Frame-Options: deny}}");
  EXPECT_TRUE(mentions(over_tls("/metrics").body, "cpuwarden_build_info"));
  EXPECT_TRUE(mentions(over_tls("/metrics").body, "X-Frame-Options: deny"));
  EXPECT_EQ(over_tls("/api/v1/cpus").status, 403) << "TLS is no login";
  EXPECT_EQ(get_as_stranger(agent->address() + "/metrics").status, 403);
  EXPECT_EQ(get_as_stranger(agent->address() + "/healthz").status, 200);
  EXPECT_EQ(run({cpuwarden_binary(), "top", "--agent", agent->address()}).status, 0);
}

TEST_F(WebConfigFile, ASelfSignedCertificateNeedsNoFile) {
  agent.emplace(node.flags() + Arguments{"--web.self-signed"});
  EXPECT_EQ(over_tls("/metrics", {"--insecure"}).status, 200);
  EXPECT_EQ(over_tls("/metrics").status, 0);
  EXPECT_EQ(get_as_stranger(agent->address() + "/metrics").status, 403);
}

TEST_F(WebConfigFile, VersionsSuitesAndCurvesAreHeeded) {
  start(kServerKeys +
        "  max_version: TLS12\n  curve_preferences: [CurveP256]\n"
        "  cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]");
  EXPECT_EQ(over_tls("/metrics").status, 200);
  EXPECT_EQ(over_tls("/metrics", {"--tlsv1.3"}).status, 0);
  EXPECT_EQ(over_tls("/metrics", {"--ciphers", "ECDHE-ECDSA-AES128-GCM-SHA256"}).status, 0);
  EXPECT_EQ(over_tls("/metrics", {"--curves", "X25519"}).status, 0);
  start(kServerKeys + "  min_version: TLS13");
  EXPECT_EQ(over_tls("/metrics").status, 200);
  EXPECT_EQ(over_tls("/metrics", {"--tls-max", "1.2"}).status, 0);
}

TEST_F(WebConfigFile, OnlyAVerifiedClientCertificateIsALogin) {
  issue("sre", {"subjectAltName=DNS:sre"});
  issue("forged", {});
  issue("of-a-server", {"extendedKeyUsage=serverAuth"});
  // Without a certificate, with the authority's, and with two wrong ones.
  for (const auto& [type, expected] :
       std::map<std::string, std::vector<long>>{{"RequestClientCert", {403, 403, 403, 403}},
                                                {"RequireAnyClientCert", {0, 403, 403, 403}},
                                                {"VerifyClientCertIfGiven", {403, 200, 0, 0}},
                                                {"RequireAndVerifyClientCert", {0, 200, 0, 0}}}) {
    start(fmt::format("{}  client_ca_file: ca.crt\n  client_auth_type: {}", kServerKeys, type));
    for (const char* version : {"1.2", "1.3"}) {
      std::vector<long> statuses;
      for (const Arguments& client :
           {Arguments{}, showing("sre"), showing("forged"), showing("of-a-server")}) {
        statuses.push_back(
            over_tls("/api/v1/cpus", client + Arguments{"--tls-max", version}).status);
      }
      EXPECT_EQ(statuses, expected) << type << " on TLS " << version;
    }
  }
}

TEST_F(WebConfigFile, AClientMustHaveAnAllowedName) {
  issue("by-name", {"subjectAltName=DNS:sre"});
  issue("by-address", {"subjectAltName=IP:10.0.0.1"});
  issue("other", {"subjectAltName=DNS:sre.other"});
  start(kServerKeys +
        "  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n"
        "  client_allowed_sans: [sre, 10.0.0.1]");
  EXPECT_EQ(over_tls("/", showing("by-name")).status, 200);
  EXPECT_EQ(over_tls("/", showing("by-address")).status, 200);
  EXPECT_EQ(over_tls("/", showing("other")).status, 0);
}

TEST_F(WebConfigFile, APasswordGuardsMetricsToo) {
  start(kServerKeys + kAliceWithSesame, {"--web.auth=none"});
  for (const char* path : {"/metrics", "/api/v1/history"}) {
    EXPECT_EQ(over_tls(path, {"-u", "alice:sesame"}).status, 200);
    EXPECT_TRUE(mentions(over_tls(path).body, "WWW-Authenticate: Basic"));
    for (const char* login : {"alice:wrong", "alice:", "bob:sesame", ":sesame"}) {
      EXPECT_EQ(over_tls(path, {"-u", login}).status, 401) << login;
    }
  }
  EXPECT_EQ(over_tls("/healthz").status, 200);
}

TEST_F(WebConfigFile, TheRateLimitSparesTheProbes) {
  start("rate_limit: {burst: 2, interval: 1h}");
  for (const long expected : {200, 200, 429}) {
    EXPECT_EQ(agent->get("/metrics").status, expected);
  }
  EXPECT_EQ(agent->get("/healthz").status, 200);
}

TEST_F(WebConfigFile, ARenewedCertificateAndAChangedUserArePickedUp) {
  start(kServerKeys + kAliceWithSesame);
  const Arguments alice = {"-u", "alice:sesame"};
  ASSERT_EQ(over_tls("/metrics", alice).status, 200);
  issue("ca", {});
  EXPECT_EQ(over_tls("/metrics", alice).status, 0);
  issue("server", {"subjectAltName=IP:127.0.0.1"});
  EXPECT_TRUE(eventually([&] { return over_tls("/metrics", alice).status == 200; }));
  node.write(
      "web.yml",
      kServerKeys +
          "basic_auth_users: {bob: $2y$04$abcdefghijklmnopqrstuuinwY/tkBVrn3xrxQI/TgnMHhkvl85RW}");
  EXPECT_TRUE(eventually([&] { return over_tls("/metrics", alice).status == 401; }));
}

TEST_F(WebConfigFile, AFileThatGoesBadOrEmptyNeverOpensThePort) {
  start(kServerKeys + kAliceWithSesame);
  for (const auto& [text, logged] :
       std::map<std::string, std::string>{{"", "tls_server_config: the change"},
                                          {kServerKeys, "basic_auth_users: the change"},
                                          {"basic_users: {}", "'basic_users'"}}) {
    node.write("web.yml", text);
    EXPECT_TRUE(eventually([&] {
      EXPECT_EQ(over_tls("/metrics").status, 401);
      return agent->log().contains(logged);
    })) << agent->log();
  }
}

TEST_F(WebConfigFile, ABadFileIsAnErrorThatNamesTheKey) {
  for (const auto& [text, key] : std::vector<std::pair<std::string, std::string>>{
           {"tls_config: {}", "tls_config"},
           {"tls_server_config: yes", "tls_server_config"},
           {"tls_server_config: {cert_file: server.crt}", "key_file"},
           {"tls_server_config: {client_auth_type: RequireAnyClientCert}", "cert_file"},
           {"tls_server_config: {cert_file: gone, key_file: server.key}", "cert_file"},
           {"tls_server_config: {cert_file: server.crt, key_file: ca.key}", "key_file"},
           {kServerKeys + "  certfile: a", "certfile"},
           {kServerKeys + "  client_ca_file: ca.crt", "client_auth_type"},
           {kServerKeys + "  client_auth_type: Always", "client_auth_type"},
           {kServerKeys + "  client_auth_type: RequireAndVerifyClientCert", "client_ca_file"},
           {kServerKeys + "  client_allowed_sans: sre", "client_allowed_sans"},
           {kServerKeys + "  min_version: 1.3", "min_version"},
           {kServerKeys + "  max_version: TLS11", "min_version"},
           {kServerKeys + "  cipher_suites: [RC4]", "cipher_suites"},
           {"basic_auth_users: {alice: sesame}", "basic_auth_users: 'alice'"},
           {"basic_auth_users: [alice]", "basic_auth_users"},
           {"http_server_config: {headers: {Server: x}}", "headers"},
           {"rate_limit: {interval: soon}", "interval"}}) {
    const Finished done =
        run({cpuwarden_binary(), "run", "--web.config.file", node.write("web.yml", text)});
    EXPECT_EQ(done.status, 2) << text;
    EXPECT_TRUE(mentions(done.err, key));
    EXPECT_FALSE(done.err.contains("sesame"));
  }
}

}  // namespace
}  // namespace cpuwarden::test
