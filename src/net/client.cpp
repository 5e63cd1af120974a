#include "net/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "net/keep_alive.hpp"
#include "net/libcurl.hpp"
#include "net/socket_watcher.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::net {
namespace {

using CurlLong = long;  // NOLINT(google-runtime-int): libcurl's options are of this type.

constexpr CurlLong kConnectTimeoutSeconds = 30;
constexpr CurlLong kReceiveBuffer = CurlLong{128} << 10U;
constexpr CurlLong kSmallestUploadBuffer = CurlLong{64} << 10U;
constexpr CurlLong kLargestUploadBuffer = CurlLong{512} << 10U;
constexpr std::size_t kSpareChannels = 256;

}  // namespace

/// A libcurl handle, kept from one transfer to the next with the options that they share, and with a connection of its
/// own. libcurl's common pool has one limit on idle time, in whole seconds, which its releases round differently.
class Channel {
 public:
  Channel(Pool& pool, Loop& loop, const ClientOptions& options);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    curl_easy_cleanup(easy_);
    curl_share_cleanup(connection_);
  }

  void open(const Outgoing& request, Incoming& incoming, std::function<void()> on_progress);
  void set_paused(bool paused);
  void conclude(CURLcode code);
  void report();
  void close();

  [[nodiscard]] CURL* handle() const { return easy_; }
  [[nodiscard]] Pool& pool() const { return pool_; }
  [[nodiscard]] bool is_reusable() const { return Clock::now() < reusable_until_; }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_, option, value);
  }
  void renew_connection();
  void set_headers(const Headers& headers);
  void on_header_line(std::string_view line);
  void note_progress();
  void time_out();

  Pool& pool_;
  CURL* easy_ = curl_easy_init();
  CURLSH* connection_ = nullptr;
  std::chrono::milliseconds reuse_period_{};
  Clock::time_point reusable_until_;
  Clock::time_point paused_at_;
  Clock::duration time_paused_{};
  std::chrono::seconds idle_timeout_;
  Timer idle_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::string header_text_;
  std::vector<curl_slist> header_list_;
  Incoming* incoming_ = nullptr;
  std::function<void()> on_progress_;
  int attempts_ = 0;
  bool uses_tls_ = false;
  bool paused_ = false;
  bool has_news_ = false;
};

class Pool {
 public:
  Pool(Loop& loop, ClientOptions options)
      : loop_(loop),
        options_(std::move(options)),
        sockets_(loop, [this](int descriptor,
                              bool writable) { act(descriptor, writable ? CURL_CSELECT_OUT : CURL_CSELECT_IN); }),
        timer_(loop, [this] { act(CURL_SOCKET_TIMEOUT, 0); }) {
    static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = kStarted == CURLE_OK ? curl_multi_init() : nullptr;
    if (multi_ == nullptr) throw Error("libcurl cannot start");
    if (options_.ca_file.empty()) options_.ca_file = environment_variable("SSL_CERT_FILE");
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timeout_change);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    // Pausing one HTTP/2 stream does not stop its bytes while others share the connection.
    curl_multi_setopt(multi_, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
  }

  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {
    spare_.clear();
    curl_multi_cleanup(multi_);
  }

  Channel* open(const Outgoing& request, Incoming& incoming, std::function<void()> on_progress) {
    while (spare_.size() > 1 && !spare_.front()->is_reusable()) spare_.pop_front();
    if (spare_.empty()) spare_.push_back(std::make_unique<Channel>(*this, loop_, options_));
    Channel* const channel = spare_.back().release();
    spare_.pop_back();
    channel->open(request, incoming, std::move(on_progress));
    curl_multi_add_handle(multi_, channel->handle());
    act_soon();
    return channel;
  }

  void release(Channel* channel) {
    std::unique_ptr<Channel> owned(channel);
    curl_multi_remove_handle(multi_, channel->handle());
    channel->close();
    std::erase(with_news_, channel);
    if (spare_.size() >= kSpareChannels) return;
    spare_.insert(channel->is_reusable() ? spare_.end() : spare_.begin(), std::move(owned));
  }

  void add_news(Channel* channel) { with_news_.push_back(channel); }

  /// One turn of libcurl serves all the requests that came in together.
  void act_soon() {
    if (std::exchange(acts_soon_, true)) return;
    loop_.post([this, alive = std::weak_ptr(alive_)] {
      if (alive.expired()) return;
      acts_soon_ = false;
      act(CURL_SOCKET_TIMEOUT, 0);
    });
  }

 private:
  static int on_socket(CURL* /*easy*/, curl_socket_t descriptor, int what, void* self, void* /*socket_data*/) {
    SocketWatcher& sockets = static_cast<Pool*>(self)->sockets_;
    if (what == CURL_POLL_REMOVE) {
      sockets.forget(descriptor);
    } else {
      sockets.watch(descriptor, what == CURL_POLL_IN || what == CURL_POLL_INOUT,
                    what == CURL_POLL_OUT || what == CURL_POLL_INOUT);
    }
    return 0;
  }

  static int on_timeout_change(CURLM* /*multi*/, CurlLong milliseconds, void* self) {
    Pool& pool = *static_cast<Pool*>(self);
    if (milliseconds == 0) pool.act_soon();
    if (milliseconds > 0) pool.timer_.expire_after(std::chrono::milliseconds(milliseconds));
    return 0;
  }

  void act(curl_socket_t descriptor, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, descriptor, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      Channel* channel = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &channel);
      channel->conclude(message->data.result);
    }
    while (!with_news_.empty()) {
      Channel* const channel = with_news_.back();
      with_news_.pop_back();
      channel->report();
    }
  }

  Loop& loop_;
  ClientOptions options_;
  SocketWatcher sockets_;
  Timer timer_;
  CURLM* multi_ = nullptr;
  /// The one that was used last is at the back.
  std::deque<std::unique_ptr<Channel>> spare_;
  std::vector<Channel*> with_news_;
  bool acts_soon_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

Channel::Channel(Pool& pool, Loop& loop, const ClientOptions& options)
    : pool_(pool), idle_timeout_(options.idle_timeout), idle_(loop, [this] { time_out(); }) {
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_ACCEPT_ENCODING, "identity");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  set(CURLOPT_BUFFERSIZE, kReceiveBuffer);
  if (!options.ca_file.empty()) set(CURLOPT_CAINFO, options.ca_file.c_str());
  if (options.bypass_proxy) set(CURLOPT_PROXY, "");
  for (const CURLoption option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA}) set(option, this);
  set(
      CURLOPT_HEADERFUNCTION, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
        static_cast<Channel*>(self)->on_header_line(trim({bytes, size}));
        return size;
      });
  set(
      CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
        static_cast<Channel*>(self)->incoming_->body.append(bytes, size);
        static_cast<Channel*>(self)->note_progress();
        return size;
      });
  // libcurl sends a request again if a pooled connection dies without an answer, but the server may have acted on it.
  set(
      CURLOPT_PREREQFUNCTION, +[](void* self, char* /*ip*/, char* /*local_ip*/, int /*port*/, int /*local_port*/) {
        return ++static_cast<Channel*>(self)->attempts_ == 1 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
      });
}

/// Closes the connection. libcurl keeps its TLS session, so the next handshake is a short one.
void Channel::renew_connection() {
  CURLSH* const old = std::exchange(connection_, curl_share_init());
  curl_share_setopt(connection_, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
  set(CURLOPT_SHARE, connection_);
  if (old != nullptr) curl_share_cleanup(old);
}

void Channel::set_headers(const Headers& headers) {
  header_text_.clear();
  for (const Header& field : headers) {
    header_text_.append(field.name).append(field.value.empty() ? ";" : ": ").append(field.value) += '\0';
  }
  // A name with no value stops libcurl from adding a header of its own.
  for (const std::string_view name : {"accept", "content-type", "expect"}) {
    if (std::ranges::find(headers, name, &Header::name) == headers.end()) header_text_.append(name).append(":") += '\0';
  }
  header_list_.clear();
  for (std::size_t at = 0; at < header_text_.size(); at = header_text_.find('\0', at) + 1) {
    header_list_.push_back({&header_text_[at], nullptr});
  }
  for (std::size_t index = 1; index < header_list_.size(); ++index) header_list_[index - 1].next = &header_list_[index];
  set(CURLOPT_HTTPHEADER, header_list_.data());
}

void Channel::open(const Outgoing& request, Incoming& incoming, std::function<void()> on_progress) {
  incoming_ = &incoming;
  on_progress_ = std::move(on_progress);
  attempts_ = 0;
  if (!is_reusable()) renew_connection();
  reusable_until_ = {};
  time_paused_ = {};
  uses_tls_ = request.url.starts_with("https:");
  set(CURLOPT_URL, std::string(request.url).c_str());
  set_headers(request.headers);
  set(CURLOPT_HTTPGET, 1L);
  if (request.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (!request.body.empty() || request.method.starts_with('P')) {
    const auto size = static_cast<CurlLong>(request.body.size());
    set(CURLOPT_POSTFIELDSIZE, size);
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    if (size > kSmallestUploadBuffer)
      set(CURLOPT_UPLOAD_BUFFERSIZE, std::min(size + kSmallestUploadBuffer, kLargestUploadBuffer));
  }
  set(CURLOPT_CUSTOMREQUEST, request.method == "POST" ? nullptr : std::string(request.method).c_str());
  idle_.expire_after(idle_timeout_);
}

void Channel::on_header_line(std::string_view line) {
  constexpr std::size_t kUsualHeaders = 12;
  if (incoming_->status) return;  // A trailer.
  const std::size_t colon = line.find(':');
  if (line.starts_with("HTTP/")) {
    incoming_->headers.clear();
    incoming_->headers.reserve(kUsualHeaders);
  } else if (colon != std::string_view::npos) {
    incoming_->headers.push_back({lower(line.substr(0, colon)), std::string(trim(line.substr(colon + 1)))});
  } else if (line.empty()) {
    CurlLong status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200) incoming_->status = static_cast<int>(status);
    reuse_period_ = reuse_period(incoming_->headers, uses_tls_);
    // uvicorn closes the connection, without saying so, after an error that came from an uncaught exception.
    if (status >= 400 && header(incoming_->headers, "server") == "uvicorn") reuse_period_ = {};
    note_progress();
  }
}

void Channel::note_progress() {
  if (!std::exchange(has_news_, true)) pool_.add_news(this);
}

void Channel::conclude(CURLcode code) {
  incoming_->state = code == CURLE_OK ? Incoming::State::complete : Incoming::State::failed;
  // After a pause, the answer's end may have lain unread while the server's clock ran.
  if (code == CURLE_OK) reusable_until_ = Clock::now() + reuse_period_ - time_paused_;
  if (attempts_ > 1) {
    incoming_->error = "the server closed the connection without an answer";
  } else if (code != CURLE_OK) {
    incoming_->error = error_[0] != '\0' ? error_.data() : curl_easy_strerror(code);
    CurlLong system_error = 0;
    curl_easy_getinfo(easy_, CURLINFO_OS_ERRNO, &system_error);
    if (code == CURLE_COULDNT_CONNECT && system_error != 0) {
      incoming_->error += fmt::format(" ({})", std::system_category().message(static_cast<int>(system_error)));
    }
  }
  note_progress();
}

void Channel::time_out() {
  incoming_->state = Incoming::State::timed_out;
  incoming_->error = fmt::format("the server was silent for {} s", idle_timeout_.count());
  report();
}

void Channel::report() {
  has_news_ = false;
  if (incoming_->state != Incoming::State::open) {
    idle_.disarm();
  } else if (!paused_) {
    idle_.expire_after(idle_timeout_);
  }
  const std::function<void()> on_progress = on_progress_;  // The call may release this channel.
  on_progress();
}

void Channel::set_paused(bool paused) {
  if (std::exchange(paused_, paused) == paused || incoming_->state != Incoming::State::open) return;
  curl_easy_pause(easy_, paused ? CURLPAUSE_RECV : CURLPAUSE_CONT);
  if (paused) {
    paused_at_ = Clock::now();
    idle_.disarm();
  } else {
    time_paused_ += Clock::now() - paused_at_;
    idle_.expire_after(idle_timeout_);
    pool_.act_soon();
  }
}

void Channel::close() {
  idle_.disarm();
  on_progress_ = nullptr;
  incoming_ = nullptr;
  paused_ = has_news_ = false;
}

void Transfer::set_paused(bool paused) {
  if (channel_) channel_->set_paused(paused);
}

void Transfer::Release::operator()(Channel* channel) const { channel->pool().release(channel); }

Client::Client(Loop& loop, ClientOptions options) : pool_(std::make_unique<Pool>(loop, std::move(options))) {}

Client::~Client() = default;

Transfer Client::send(const Outgoing& request, Incoming& incoming, std::function<void()> on_progress) {
  return Transfer(pool_->open(request, incoming, std::move(on_progress)));
}

Incoming fetch(const Outgoing& request, const ClientOptions& options) {
  Loop loop;
  Client client(loop, options);
  Incoming incoming;
  const Transfer transfer = client.send(request, incoming, [&] {
    if (incoming.state != Incoming::State::open) loop.stop();
  });
  loop.run();
  return incoming;
}

}  // namespace tooltrace::net
