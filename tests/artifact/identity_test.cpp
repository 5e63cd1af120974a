#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "artifact/identity.hpp"
#include "kit/program.hpp"
#include "kit/property.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::string little(std::uint64_t value, std::size_t size = 8) {
  std::string bytes;
  for (std::size_t index = 0; index < size; ++index) bytes += static_cast<char>((value >> (8 * index)) & 0xFFU);
  return bytes;
}

std::string text(std::string_view bytes) { return little(bytes.size()) + std::string(bytes); }

/// A Q8_0 tensor of 64 values, and an F32 one of 8.
std::string gguf(std::string_view token = "｜DSML｜", std::string_view chat_template = "<｜DSML｜tool_calls>") {
  std::string file = "GGUF" + little(3, 4) + little(2) + little(3);
  file += text("general.name") + little(8, 4) + text("DeepSeek V4 Flash");
  file += text("tokenizer.ggml.tokens") + little(9, 4) + little(8, 4) + little(2) + text("a") + text(token);
  file += text("tokenizer.chat_template") + little(8, 4) + text(chat_template);
  file += text("w") + little(2, 4) + little(32) + little(2) + little(8, 4) + little(0);
  file += text("n") + little(1, 4) + little(8) + little(0, 4) + little(96);
  return file + std::string(((32 - (file.size() % 32)) % 32) + 96 + 32, '\0');
}

json identity_of(const std::string& path) {
  return json::parse(artifact::identify(path, [](std::uint64_t, std::uint64_t) {}).line);
}

json identity_of_bytes(const std::string& bytes) {
  const TempDir folder;
  write_file(folder / "m.gguf", bytes);
  return identity_of(folder / "m.gguf");
}

TEST(Artifact, AGgufGivesItsNamesHashAndMix) {
  const TempDir folder;
  write_file(folder / "m.gguf", gguf());
  const json line = json::parse(run({"artifact", folder / "m.gguf"}).out);
  EXPECT_EQ(line["artifact_sha256"], run_shell("sha256sum " + (folder / "m.gguf")).out.substr(0, 64));
  EXPECT_EQ(line["quantization"], json({{"Q8_0", 68}, {"F32", 32}}));
  EXPECT_EQ(line["model"], "DeepSeek V4 Flash");
  EXPECT_EQ(line["warnings"], json::array());
  EXPECT_THAT(line.dump(), testing::Not(HasSubstr(folder.path().string())));
  const json retemplated = identity_of_bytes(gguf("｜DSML｜", "<｜DSML｜function_calls>"));
  EXPECT_EQ(retemplated["tokenizer_revision"], line["tokenizer_revision"]);
  EXPECT_THAT(retemplated["warnings"].dump(), HasSubstr("DSML of V3.2, and the model is V4"));
  EXPECT_THAT(identity_of_bytes(gguf("b"))["warnings"].dump(), HasSubstr("lacks the token"));
}

TEST(Artifact, EveryCutAndAForeignFileGiveAClearError) {
  const std::string whole = gguf();
  for (std::size_t size = 4; size < whole.size(); ++size)
    EXPECT_THAT([&] { identity_of_bytes(whole.substr(0, size)); },
                testing::ThrowsMessage<Error>(HasSubstr("it is cut")))
        << size;
  EXPECT_THAT([] { identity_of_bytes("PK\3\4 and so on"); },
              testing::ThrowsMessage<Error>(HasSubstr("not a GGUF file")));
  const TempDir folder;
  write_file(folder / "m-00002-of-00002.gguf", whole);
  expect_refusal({"artifact", folder / "m-00002-of-00002.gguf"},
                 "m-00001-of-00002.gguf: this part of the split is missing");
}

TEST(Artifact, DamageIsAnErrorOrAnIdentityAndNeverACrash) {
  for_all(500, [](Choices& choices) -> std::string {
    std::string bytes = gguf();
    for (int change = 0; change < 3; ++change)
      bytes[choices.below(bytes.size())] = static_cast<char>(choices.below(256));
    try {
      return identity_of_bytes(bytes).contains("artifact_sha256") ? "" : "no hash";
    } catch (const Error& failure) {
      return contains(failure.what(), "m.gguf: it") ? "" : failure.what();
    }
  });
}

TEST(Artifact, AFolderGivesItsRevisionAndWarnsOfAMissingScaleFormat) {
  const TempDir cache;
  const std::string commit(40, 'c');
  const fs::path folder = cache.path() / "models--deepseek-ai--DeepSeek-V4-Flash/snapshots" / commit;
  fs::create_directories(folder / "encoding");
  const std::string weights =
      text(R"({"__metadata__":{},"w":{"dtype":"F8_E4M3","shape":[4],"data_offsets":[0,4]}})") + "1234";
  for (const std::string name : {"a.safetensors", "b.safetensors"}) write_file(folder / name, weights);
  write_file(folder / "config.json",
             "\uFEFF{\"model_type\":\"deepseek_v4\",\r\n\"quantization_config\":{\"quant_method\":\"awq\"}}");
  write_file(folder / "tokenizer.json", R"({"added_tokens":[{"content":"\uff5cDSML\uff5c"}]})");
  write_file(folder / "encoding/encoding_dsv4.py", "dsml = '｜DSML｜'\nblock = \"tool_calls\"");
  const json line = identity_of(folder);
  EXPECT_EQ(line["model_revision"], commit);
  EXPECT_EQ(line["model_repository"], "deepseek-ai/DeepSeek-V4-Flash");
  EXPECT_EQ(line["quantization"], json({{"F8_E4M3", 8}}));
  EXPECT_EQ(line["dsml"], "V4");
  EXPECT_EQ(line["artifact_sha256"],
            run_shell("cd " + folder.string() + " && sha256sum *.safetensors | sha256sum").out.substr(0, 64));
  EXPECT_THAT(line["warnings"], testing::ElementsAre(testing::ResultOf([](const json& each) { return each.dump(); },
                                                                       HasSubstr("scale_fmt"))));
  write_file(folder / "b.safetensors", weights.substr(0, weights.size() - 1));
  expect_refusal({"artifact", folder}, "b.safetensors: it is cut");
}

}  // namespace
}  // namespace tooltrace::kit
