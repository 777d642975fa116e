#include "brokers/proxy/task.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace sbx::proxy {

Event::Event(const Executor& executor, Clock::time_point latest) : timer_(executor, latest) {}

void Event::announce() { timer_.expires_at(Clock::time_point()); }

Task<> Event::wait() {
  boost::system::error_code cancelled;
  if (timer_.expiry() > Clock::now()) co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
}

void start(const Executor& executor, Task<> task, std::function<void(std::exception_ptr)> ended) {
  asio::co_spawn(executor, std::move(task), std::move(ended));
}

Task<> together(Executor executor, Task<> first, Task<> second) {
  Event first_ended(executor);
  std::exception_ptr error;
  start(executor, std::move(first), [&](std::exception_ptr thrown) {
    if (!error) error = std::move(thrown);
    first_ended.announce();
  });
  try {
    co_await std::move(second);
  } catch (const std::exception&) {
    if (!error) error = std::current_exception();
  }
  co_await first_ended.wait();
  if (error) std::rethrow_exception(error);
}

}  // namespace sbx::proxy
