#include "dsml/model_names.hpp"

#include <gtest/gtest.h>

namespace tooltrace::dsml {
namespace {

TEST(ModelNames, GiveTheirDialectOrNone) {
  for (const auto& [name, id] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"deepseek-ai/DeepSeek-V4.1-Flash", "v4.1"},
           {"deepseek-ai/DeepSeek-V4.1-Flash-1017", "v4.1-1017"},
           {"DeepSeek-V4.1-Flash-1214-Q4_K_M.gguf", "v4.1-1017"},
           {"accounts/fireworks/models/deepseek-v4p1", "v4.1"},
           {"/models/deepseek_v41.gguf", "v4.1"},
           {"dsv41-flash", "v4.1"},
           {"deepseek-ai/DeepSeek-V3.2-Exp", "v3.2"},
           {"deepseek-v4-flash", "v4-0731"},
           {"deepseek-v4-1m", "v4-0731"},
           {"deepseek-v4-1017", "v4-0731"},
           {"/data/v4.1/DeepSeek-V4-Pro", "v4-0731"},
           {"deepseek-v3.1", ""},
           {"gpt-4.1", ""},
           {"coder", ""}}) {
    const Dialect* const found = dialect_of_model(name);
    EXPECT_EQ(found == nullptr ? "" : found->id, id) << name;
  }
}

}  // namespace
}  // namespace tooltrace::dsml
