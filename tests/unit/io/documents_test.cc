#include "agent/io/documents.h"

#include <sys/stat.h>

#include "agent/io/json_writer.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

std::string as_json(std::string_view text) {
  std::string all;
  for (const Document& document : must(parse_documents(text))) {
    all += document.root().dump();
  }
  return all;
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : ascii) {
    bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  }
  return bytes;
}

TEST(Documents, ReadAlikeHoweverTheyWereSaved) {
  for (const std::string& text : std::vector<std::string>{
           "a: 1\nb: [x]\n", R"({"a": 1, "b": ["x"]})", "\uFEFFa: 1\r\nb:\r\n- x\r\n",
           "\xEF\xBB\xBF{\"a\": 1,\r\n\t\"b\": [\"x\"]}\r\n", "a: 1\rb: [x]\r",
           "# note\n---\n---\na: 1 # why\nb: ['x']\n...\n---\n", utf16("a: 1\r\nb: [x]", false),
           utf16("a: 1\nb: [x]", true), "// note\n{\"a\": 1, /* \" */ \"b\": [\"x\"]} // end"}) {
    EXPECT_EQ(as_json(text), R"({"a":1,"b":["x"]})") << text;
  }
}

TEST(Documents, SlashesInAStringAreNoComment) {
  EXPECT_EQ(as_json("// note\n{\"a\": \"https://x/*\"}"), R"({"a":"https://x/*"})");
}

TEST(Documents, SeveralInOneFile) {
  EXPECT_EQ(as_json("a: 1\n---\na: 2\n"), R"({"a":1}{"a":2})");
  EXPECT_EQ(as_json("{\"a\": \"}\\\"\"}\n{\"a\": 2}"), R"({"a":"}\""}{"a":2})");
}

TEST(Documents, AnchorsAndMergesAreExpanded) {
  EXPECT_EQ(as_json("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\n"),
            R"({"a":{"p":1,"q":2},"b":{"q":3,"p":1}})");
}

TEST(Documents, ScalarsKeepTheirText) {
  EXPECT_EQ(as_json("[0.10, 007, '1', true, 'true', ~]"), R"(["0.10","007","1",true,"true",null])");
}

TEST(Documents, BadInputNamesItsCause) {
  EXPECT_TRUE(mentions(error_of(parse_documents("a: 1\nb: [\n")), "line 3"));
  EXPECT_TRUE(mentions(error_of(parse_documents("kind: A\nkind: B\n")), "twice"));
  EXPECT_TRUE(mentions(error_of(parse_documents(std::string(500, '['))), "nested deeper"));
  EXPECT_TRUE(mentions(error_of(parse_documents(std::string("\x1f\x8b\x08\0\0", 5))), "binary"));
  EXPECT_FALSE(parse_documents("{\"a\": 1},"));
  EXPECT_FALSE(parse_documents("a: &x [*x]"));
}

TEST(Documents, AnAliasBombIsRefused) {
  std::string bomb = "a0: &a0 [x,x,x,x,x,x,x,x]\n";
  for (int i = 1; i < 30; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1},*a{1},*a{1},*a{1}]\n", i, i - 1);
  }
  EXPECT_TRUE(mentions(error_of(parse_documents(bomb)), "aliases expand past"));
}

TEST(Files, OnlyRegularFilesWithinTheLimitAreRead) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo(scratch.path("fifo").c_str(), 0600), 0);
  EXPECT_TRUE(mentions(error_of(read_file(scratch.path("fifo"))), "a pipe"));
  EXPECT_TRUE(mentions(error_of(read_file(scratch.root())), "a folder"));
  const std::string big = scratch.write("big", std::string(kMebibyte + 1, 'x'));
  EXPECT_TRUE(mentions(error_of(read_file(big, kMebibyte)), "limit of 1 MiB"));
}

TEST(JsonWriter, AnyBytesMakeValidJson) {
  const Document read = must(Document::parse(JsonObject().text("k", "\"\\\n\x1b\xff").str()));
  EXPECT_EQ(read["k"].text(), "\"\\\n\x1b\uFFFD");
}

// `kubectl get -o kyaml` prints a whole list as one flow mapping.
TEST(Documents, KyamlOfSeveralMebibytesLoads) {
  std::string text = "---\n{\n  apiVersion: \"v1\",\n  items: [";
  std::size_t count = 0;
  for (; text.size() < 3 * kMebibyte; ++count) {
    text += fmt::format("{{\n    metadata: {{\n      name: \"pod-{}\",\n    }},\n  }}, ", count);
  }
  const auto documents = must(parse_documents(text + "],\n  kind: \"List\",\n}\n"));
  EXPECT_EQ(documents.at(0)["items"].items().size(), count);
  EXPECT_EQ(documents.at(0)["kind"].text(), "List");
}

TEST(Documents, TabsAndLatin1OutsideValuesDoNoHarm) {
  for (const char* text :
       {"a: 1\t\n\t\nb: [x]\n\t", "a:\t1\n\t# note\nb: [x]", "# caf\xe9\na: 1\nb: [x]"}) {
    EXPECT_EQ(as_json(text), R"({"a":1,"b":["x"]})") << text;
  }
}

}  // namespace
}  // namespace cpuwarden::test
