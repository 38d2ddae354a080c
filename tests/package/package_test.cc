// What `make packages` and `make install` give, used away from the checkout.
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cli/commands.h"
#include "agent/io/documents.h"
#include "agent/io/file.h"
#include "agent/io/json.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/live_node.h"
#include "tests/support/release.h"

namespace cpuwarden::test {
namespace {

const std::string kSource = CPUWARDEN_SOURCE;

class Package : public testing::Test {
 protected:
  void SetUp() override { NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle()); }

  static void expect_the_main_job(const std::string& binary) {
    const std::string shown = output_of({"env", "-C", "/", kSource + "/scripts/demo", binary});
    EXPECT_TRUE(mentions(shown, "core_leaked"));
    EXPECT_TRUE(mentions(shown, "from performance to balance_power"));
  }

  // With `root` as all there is: no libc, shell, /etc or /proc but its own.
  void expect_a_leak_found_inside(const std::string& binary) const {
    root.make_folder("node");
    output_of({"tar", "-C", root.path("node"), "-xf", fixture("nodes/deleted-pod.tar.gz")});
    const Finished check =
        run({"chroot", root.root(), binary, "check", "--path.rootfs", "/node", "--grace", "0"});
    EXPECT_EQ(check.status, 1) << check.err;
    EXPECT_TRUE(mentions(check.out, "core_leaked"));
  }

  void expect_a_fleet_to_answer(const Arguments& plugin) const {
    FleetApi api;
    api.add_agent("worker", serving(R"({"schema": 1, "findings": []})"));
    root.write("kubeconfig", read_text(api.kubeconfig()));
    const bool is_inside = plugin.front() == "chroot";
    EXPECT_TRUE(
        mentions(output_of(plugin + Arguments{"findings", "--kubeconfig",
                                              is_inside ? "/kubeconfig" : root.path("kubeconfig")}),
                 "1 of 1 agent answered"));
  }

  void unpack_deb() const { output_of({"dpkg-deb", "-R", release_file(".deb"), root.path("deb")}); }

  [[nodiscard]] std::string completions(const Arguments& words) const {
    return std::string(trim(output_of(
        Arguments{
            "bash", "-c",
            R"(. "$0"; COMP_WORDS=(cpuwarden "$@") COMP_CWORD=$#; _cpuwarden; echo "${COMPREPLY[@]}")",
            root.path("deb/usr/share/bash-completion/completions/cpuwarden")} +
        words)));
  }

  Scratch root;
};

TEST_F(Package, TheBundleNeedsNothingInstalled) {
  output_of({"tar", "-C", root.root(), "--strip-components=1", "-xf", release_file(".tar.gz")});
  expect_a_leak_found_inside("/cpuwarden");
  expect_a_fleet_to_answer({"chroot", root.root(), "/kubectl-cpuwarden"});

  const Scratch elsewhere;
  output_of({"ln", "-s", root.path("cpuwarden"), elsewhere.path("linked")});
  expect_the_main_job(elsewhere.path("linked"));

  output_of({"cp", root.path("cpuwarden"), elsewhere.path("copied")});
  const Finished copied = run({elsewhere.path("copied"), "--version"});
  EXPECT_EQ(copied.status, 2);
  EXPECT_TRUE(mentions(copied.err, "keep the bundle's folder whole"));
}

// It follows the steps of `krew install`: the sum, the files, and a link to the program.
TEST_F(Package, KrewsManifestDescribesTheBundle) {
  const std::string archive = release_file(".tar.gz");
  const auto manifest =
      must(read_documents(archive.substr(0, archive.rfind('/')) + "/cpuwarden.yaml"));
  const Json spec = manifest.at(0)["spec"];
  const Json platform = spec["platforms"].items().at(0);
  EXPECT_EQ(spec["version"].text(), fmt::format("v{}", version()));
  EXPECT_EQ(platform["sha256"].text(), output_of({"sha256sum", archive}).substr(0, 64));
  EXPECT_TRUE(platform["uri"].text().ends_with(archive.substr(archive.rfind('/'))));

  const Scratch unpacked;
  output_of({"tar", "-C", unpacked.root(), "-xf", archive});
  EXPECT_EQ(output_of({"find", unpacked.root(), "-type", "l"}), "") << "krew refuses links";
  root.make_folder("store");
  for (const Json files : platform["files"].items()) {
    output_of({"sh", "-c", R"(mv "$0"/$1 "$2")", unpacked.root(), files["from"].text(),
               root.path("store/" + files["to"].text())});
  }
  output_of({"ln", "-s", root.path("store/" + platform["bin"].text()), root.path("linked")});
  expect_a_fleet_to_answer({root.path("linked")});
}

TEST_F(Package, TheImageHoldsOneProgramAndIsReproducible) {
  const Scratch layout;
  output_of({"tar", "-C", layout.root(), "-xf", release_file("image.tar")});
  const auto blob = [&](Json descriptor) {
    const std::string digest(split(descriptor["digest"].text(), ':').back());
    std::string path = layout.path("blobs/sha256/" + digest);
    EXPECT_TRUE(output_of({"sha256sum", path}).starts_with(digest));
    EXPECT_EQ(descriptor["size"].text(), std::to_string(read_text(path).size()));
    return path;
  };
  const Document index = must(Document::parse(layout.read("index.json")));
  const Document manifest =
      must(Document::parse(read_text(blob(index["manifests"].items().at(0)))));
  output_of({"tar", "-C", root.root(), "-xf", blob(manifest["layers"].items().at(0))});
  EXPECT_EQ(output_of({"find", root.root(), "-type", "f", "-executable", "!", "-name", "ld-*"}),
            root.path("usr/bin/cpuwarden\n"));
  expect_a_leak_found_inside("/usr/bin/cpuwarden");

  const Scratch again;
  output_of({"cp", cpuwarden_binary(), again.root()});
  const std::string second(trim(output_of({kSource + "/scripts/image", again.root()})));
  EXPECT_EQ(run({"cmp", second, release_file("image.tar")}).status, 0);
}

TEST_F(Package, EachHasABillOfMaterialsWithVersionsAndLicences) {
  for (const char* ending : {".deb", ".tar.gz", "image.tar"}) {
    const std::string package = release_file(ending);
    const Document bill = must(Document::parse(read_text(package + ".cdx.json")));
    EXPECT_EQ(bill["metadata"]["component"]["hashes"].items().at(0)["content"].text(),
              output_of({"sha256sum", package}).substr(0, 64));
    std::map<std::string, std::string> licences;
    for (const Json library : bill["components"].items()) {
      const std::string name = library["name"].text();
      EXPECT_EQ(library["version"].text(), output_of({"dpkg-query", "-Wf", "${Version}", name}));
      EXPECT_FALSE(library["licenses"].items().empty()) << name;
      licences[name] = library["licenses"].dump();
    }
    EXPECT_TRUE(mentions(licences["libgnutls30"], "LGPL")) << "loaded";
    EXPECT_TRUE(mentions(licences["libarchive-dev"], "BSD-2-clause")) << "linked in";
    EXPECT_TRUE(mentions(licences["rapidjson-dev"], "Expat")) << "only headers";
  }
}

TEST_F(Package, TheDebRunsTheMainJobAndGuardsItsSettings) {
  unpack_deb();
  expect_the_main_job(root.path("deb/usr/bin/cpuwarden"));
  EXPECT_TRUE(mentions(root.read("deb/DEBIAN/control"), "libcurl4"));
  EXPECT_TRUE(exists(root.path("deb" + root.read("deb/DEBIAN/conffiles"))));
}

TEST_F(Package, TheDebsPluginCompletesAndHoldsNoneOfTheAgentsLibraries) {
  unpack_deb();
  const std::string plugin = root.path("deb/usr/bin/kubectl-cpuwarden");
  expect_a_fleet_to_answer({plugin});
  EXPECT_TRUE(
      output_of({"env", "PATH=" + root.path("deb/usr/bin"), "kubectl_complete-cpuwarden", "pre"})
          .starts_with("preflight\t"));
  for (const char* library : {"libbpf.so", "libmicrohttpd.so", "HWLOC_"}) {
    EXPECT_TRUE(read_text(root.path("deb/usr/bin/cpuwarden")).contains(library)) << library;
    EXPECT_FALSE(read_text(plugin).contains(library)) << library;
  }
}

TEST_F(Package, TheManPageCoversEveryCommandAndFlag) {
  unpack_deb();
  const Finished page =
      run({"groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"},
          output_of({"zcat", root.path("deb/usr/share/man/man1/cpuwarden.1.gz")}));
  EXPECT_EQ(page.err, "");
  for (const CommandInfo& command : all_commands()) {
    EXPECT_TRUE(mentions(page.out, command.summary));
  }
  for (const Flag& flag : all_flags()) {
    EXPECT_TRUE(mentions(page.out, flag.is_positional() ? flag.value_name : flag.name));
  }
}

TEST_F(Package, BashCompletesCommandsFlagsAndValues) {
  unpack_deb();
  EXPECT_EQ(completions({"pre"}), "preflight");
  EXPECT_EQ(completions({"check", "--fail"}), "--fail-on");
  EXPECT_EQ(completions({"revert", "--fail"}), "");
  EXPECT_EQ(completions({"run", "--epp.shared", "bal"}), "balance_performance balance_power");
  EXPECT_EQ(completions({"run", "--bpf", "=", "r"}), "required");
  EXPECT_EQ(completions({"run", "--correct", "epp,p"}), "epp,power-workloads");
  EXPECT_EQ(completions({"check", "--path.rootfs", root.path("de")}), root.path("deb"));
  EXPECT_EQ(completions({"check", "--grace", ""}), "");
}

// Through a commit, so that a file which .gitignore hides by mistake is missed here too.
TEST_F(Package, ACloneBuildsInstallsAndRuns) {
  const Arguments git = {
      "git", "--git-dir=" + root.path("origin"), "--work-tree=" + kSource, "-c", "user.name=test",
      "-c",  "user.email=test@localhost"};
  output_of({"git", "init", "--bare", root.path("origin")});
  output_of(git + Arguments{"add", "--all"});
  output_of(git + Arguments{"commit", "--no-gpg-sign", "--message=All"});
  output_of({"git", "clone", "file://" + root.path("origin"), root.path("a clone")});

  output_of({"make", "-C", root.path("a clone"), "install", "PREFIX=" + root.path("local")});
  root.remove("a clone");
  EXPECT_TRUE(exists(root.path("local/lib/systemd/system/cpuwarden.service")));
  expect_the_main_job(root.path("local/bin/cpuwarden"));
  expect_a_fleet_to_answer({root.path("local/bin/kubectl-cpuwarden")});
}

}  // namespace
}  // namespace cpuwarden::test
