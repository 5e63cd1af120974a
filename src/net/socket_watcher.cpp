#include "net/socket_watcher.hpp"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

namespace tooltrace::net {

namespace asio = boost::asio;

class SocketWatcher::Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(SocketWatcher& owner, int descriptor)
      : owner_(owner), socket_(owner.loop_.context().get_executor(), descriptor) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { release(); }

  void want(bool reading, bool writing) {
    directions_[0].wanted = reading;
    directions_[1].wanted = writing;
    arm(false);
    arm(true);
  }

  void release() {
    directions_[0].wanted = directions_[1].wanted = false;
    if (socket_.is_open()) socket_.release();
  }

 private:
  using Descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

  struct Direction {
    bool wanted = false;
    bool armed = false;
  };

  void arm(bool writing) {
    Direction& direction = directions_.at(writing ? 1 : 0);
    if (!direction.wanted || direction.armed) return;
    direction.armed = true;
    socket_.async_wait(writing ? Descriptor::wait_write : Descriptor::wait_read,
                       [self = shared_from_this(), &direction, writing](const boost::system::error_code& /*error*/) {
                         if (direction.wanted) self->owner_.on_ready_(self->socket_.native_handle(), writing);
                         direction.armed = false;
                         self->arm(writing);
                       });
  }

  SocketWatcher& owner_;
  Descriptor socket_;
  std::array<Direction, 2> directions_;
};

void SocketWatcher::watch(int descriptor, bool reading, bool writing) {
  std::shared_ptr<Watch>& watch = watches_[descriptor];
  if (!watch) watch = std::make_shared<Watch>(*this, descriptor);
  watch->want(reading, writing);
}

void SocketWatcher::forget(int descriptor) {
  if (const auto node = watches_.extract(descriptor)) node.mapped()->release();
}

}  // namespace tooltrace::net
