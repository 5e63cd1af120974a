#include <gmock/gmock.h>

#include "kit/program.hpp"

namespace tooltrace::kit {
namespace {

TEST(Migration, AStoreOfVersion1OpensWhole) {
  const TempDir folder;
  fs::copy_file(source_dir() / "tests/data/store-v1.db", folder / "old.db");
  EXPECT_EQ(run({"traces", "export", "--all", "--store", folder / "old.db"}).out,
            read_file(source_dir() / "tests/data/store-v1.jsonl"));
  EXPECT_THAT(run({"traces", "list", "--store", folder / "old.db"}).out, testing::HasSubstr("broken at history"));
  expect_refusal({"replay", "--store", folder / "old.db"}, "--upstream");
}

}  // namespace
}  // namespace tooltrace::kit
