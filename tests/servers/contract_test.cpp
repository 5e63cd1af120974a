#include "servers/contract.hpp"

#include <gmock/gmock.h>

#include <string>

#include "kit/chat.hpp"
#include "protocol/request_reader.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;

std::string objection_by(const servers::Identity& identity, const std::string& body) {
  const json::Document document(body);
  return servers::objection_of(identity, protocol::read_request(Protocol::chat, body), document.root(), false)
      .value_or(servers::Objection{})
      .message;
}

TEST(EngineContract, OnlyOldReleasesRefuseReplayedArgumentsThatAreNotJson) {
  const std::string cut = request({user(), assistant({call(kCallId, R"({"path": ")")}), result()});
  EXPECT_THAT(objection_by({"vllm", "0.20.2"}, cut), HasSubstr("line 1 column"));
  EXPECT_THAT(objection_by({"sglang", "0.5.18"}, cut), HasSubstr("must be valid JSON"));
  for (const servers::Identity& identity :
       {servers::Identity{"vllm", "0.36.0"}, {"sglang", "0.5.23"}, {"vllm", ""}, {"sglang", ""}})
    EXPECT_EQ(objection_by(identity, cut), "") << identity.server << identity.version;
}

TEST(EngineContract, NewSglangHasTheHostedRulesForToolsAndResults) {
  const std::string unanswered = request({user(), assistant({call()}), user()});
  std::string dotted = request({user()});
  replace_all(dotted, R"("name":"write")", R"("name":"fs.write")");
  EXPECT_THAT(objection_by({"sglang", "0.5.23"}, unanswered), HasSubstr("must be followed by tool messages"));
  EXPECT_THAT(objection_by({"sglang", "0.5.23"}, dotted), HasSubstr("does not match pattern"));
  for (const std::string& body : {unanswered, dotted}) {
    EXPECT_EQ(objection_by({"sglang", "0.5.18"}, body), "");
    EXPECT_EQ(objection_by({"vllm", "0.36.0"}, body), "");
  }
}

TEST(EngineContract, NewSglangLacksTheHostedRulesForReasoningAndForcedCalls) {
  EXPECT_EQ(objection_by({"sglang", "0.5.23"},
                         request({user(), assistant({call()}, ""), result()}, R"(,"tool_choice":"required")")),
            "");
}

}  // namespace
}  // namespace tooltrace::kit
