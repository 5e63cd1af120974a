#include "gateway/request_encoding.hpp"

#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/wire.hpp"
#include "store/packing.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using Decompression = gateway::Decompressed::Outcome;

std::string compressed_as(std::string_view encoding, const std::string& text) {
  // The store's packing is one byte and a zstd frame.
  if (encoding == "zstd") return store::pack(text).substr(1);
  const TempDir folder;
  write_file(folder / "body", text);
  return run_shell("gzip -1 < " + (folder / "body")).out;
}

TEST(RequestEncoding, ABodyIsReadWholeOrNotAtAll) {
  const std::string text(200'000, 'a');
  for (const std::string_view encoding : {"gzip", "zstd"}) {
    const std::string body = compressed_as(encoding, text);
    EXPECT_EQ(gateway::decompress_request(encoding, body, text.size()).body, text);
    EXPECT_EQ(gateway::decompress_request(encoding, body + body, 2 * text.size()).body, text + text);
    EXPECT_EQ(gateway::decompress_request(encoding, body, text.size() - 1).outcome, Decompression::too_large);
    for (const std::string& damaged : {body.substr(0, body.size() - 1), body + "junk", text, std::string()})
      EXPECT_EQ(gateway::decompress_request(encoding, damaged, 2 * text.size()).outcome, Decompression::unreadable);
  }
}

TEST(FixCompressed, ARequestIsRepairedAndDiagnosedLikeAPlainOne) {
  for (const std::string encoding : {"gzip", "zstd"}) {
    FakeServer server(http_answer(answer(assistant({call()}))));
    const Served gateway(server.url(), {"--fix"});
    const auto send = [&](const std::string& body) {
      return ask(gateway.url(), http_post(kChatPath, body, "content-encoding: " + encoding + "\r\n")).status();
    };
    const std::string opening = user(std::string(2000, 'a'));
    const std::string first = compressed_as(encoding, request({opening}));
    send(first);
    EXPECT_EQ(server.requests().back().body, first);
    EXPECT_THAT(server.requests().back().head, HasSubstr("content-encoding: " + encoding));
    send(compressed_as(encoding, request({opening, assistant({call()}, ""), result()})));
    EXPECT_THAT(server.requests().back().body, HasSubstr("Look first."));
    EXPECT_THAT(server.requests().back().head, testing::Not(HasSubstr("content-encoding")));
    EXPECT_THAT(run({"diagnose", "--store", gateway.store()}).out, HasSubstr("restored it in 1 turn"));
    send("not compressed");
    EXPECT_EQ(server.requests().back().body, "not compressed");
    EXPECT_EQ(send(compressed_as(encoding, std::string((std::size_t{64} << 20U) + 1, ' '))), 413);
  }
}

}  // namespace
}  // namespace tooltrace::kit
