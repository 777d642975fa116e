#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <exception>
#include <functional>

// The proxy is coroutines on one thread. Only name lookups run elsewhere.
namespace sbx::proxy {

namespace asio = boost::asio;

template <class T = void>
using Task = asio::awaitable<T>;
using Executor = Task<>::executor_type;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

// Happens once, and any number of tasks can wait for it.
class Event {
 public:
  // It counts as having happened at `latest`.
  explicit Event(const Executor& executor, Clock::time_point latest = Clock::time_point::max());
  void announce();
  Task<> wait();

 private:
  asio::steady_timer timer_;
};

void start(const Executor& executor, Task<> task, std::function<void(std::exception_ptr)> ended);

// Runs both to their ends, so each must see to it that the other has one. Then throws what either threw.
Task<> together(Executor executor, Task<> first, Task<> second);

}  // namespace sbx::proxy
